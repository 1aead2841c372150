// What the driver's files share.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "standin/api_call.h"

#define STANDIN_DRIVER_API(name) \
  standin::Api { CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name }

namespace standin {

// What an operation does to real memory.
using Effect = std::function<void()>;

struct Context : CUctx_st {
  std::mutex creating;
  bool active = false;
  std::mutex mutex;
  std::map<uint32_t, uint64_t> busy_until;  // by stream
  uint64_t fault_at = kNever;               // from then on every call fails
  std::mutex taking_effect;
  std::multimap<uint64_t, Effect> effects;  // by the moment at which they are due
};

Context* current_context();

// Why the calling thread cannot use its context, or success.
CUresult context_status();

template <class Parameters, class Body>
CUresult call_in_context(const Api& api, const Parameters& parameters, Body body) {
  return api_call(api, parameters, [&]() -> CUresult {
    const CUresult status = context_status();
    return status != CUDA_SUCCESS ? status : body();
  });
}

// The place of one operation on the GPU. `done` is kNever if it comes after a fault.
struct Slot {
  uint64_t start, done;
  uint32_t stream;
};
Slot enqueue(CUstream stream, uint64_t ns, bool faults = false);
CUresult wait_until(uint64_t moment);
uint64_t all_idle_at();

// An operation reads and writes all at its end, or as much later as the program cannot tell: in its next call that
// queues work or waits. So a missing wait shows in the results.
void take_effect_at(const Slot& slot, Effect effect);
void take_effects_until(uint64_t moment);

template <class Record>
void emit_in_slot(Record record, const Slot& slot) {
  record.start = slot.start;
  record.end = slot.done;
  record.deviceId = current_context()->device;
  record.contextId = current_context()->id();
  record.streamId = slot.stream;
  record.correlationId = correlation().id;
  emit(record, slot.done);
}

}  // namespace standin
