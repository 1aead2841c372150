#pragma once

#include <cupti.h>

#include <string>

namespace cuwhy::probe {

constexpr CUpti_CallbackId kMostCallbackIds = 2048;  // CUDA 13 has under 1,000 in each domain

// CUPTI is bound at run time, because a program that brings its own copy must share it: two copies collide.
struct Cupti {
  void* library;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiEnableCallback) enable_callback;
  decltype(&cuptiEnableDomain) enable_domain;
  decltype(&cuptiGetCallbackName) callback_name;
  decltype(&cuptiGetResultString) result_string;
  decltype(&cuptiGetDeviceId) device_id;
  decltype(&cuptiGetGraphNodeId) graph_node_id;
  decltype(&cuptiActivityEnable) enable_activity;
  decltype(&cuptiActivityDisable) disable_activity;
  decltype(&cuptiFinalize) finalize;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers;
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock;
  decltype(&cuptiGetTimestamp) timestamp;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records;
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityConfigureUnifiedMemoryCounter) configure_paging;
};

// Takes the program's copy, or else the given one. Logs a fatal problem and returns false if none is usable.
bool load_cupti(const char* given);
const Cupti& cupti();

// True for success. Otherwise it logs "CUPTI could not <action>".
bool cupti_did(const std::string& action, CUptiResult result, bool fatal = false);

}  // namespace cuwhy::probe
