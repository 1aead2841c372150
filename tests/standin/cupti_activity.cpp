// CUPTI's activity API. A buffer goes back to its owner once it is full, or flushed, and all its records are
// complete. A forced flush also returns incomplete records, without their times.
#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "standin/cupti_driver.h"
#include "standin/machine.h"

namespace standin {
namespace {

// Each record follows its size.
using RecordSize = uint64_t;

struct Buffer {
  uint8_t* data = nullptr;
  size_t size = 0, used = 0;
  std::vector<std::pair<CUpti_Activity*, uint64_t>> records;  // with the moment at which each is complete
  uint64_t done = 0;
};

int64_t offset_to_real_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - now();
}

struct Activity {
  std::mutex mutex;
  std::array<bool, CUPTI_ACTIVITY_KIND_COUNT> enabled{};
  bool paging_configured = false, loses_next = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::list<Buffer> buffers;  // the last is being filled
  std::atomic<size_t> dropped = 0;
  std::atomic<int64_t> clock_offset = offset_to_real_time();
};

Activity& activity() {
  static auto* const state = new Activity;
  return *state;
}

template <class Change>
void change_times(CUpti_Activity* record, Change change) {
  const auto as = [&]<class Record>() {
    auto* typed = reinterpret_cast<Record*>(record);
    typed->start = change(typed->start);
    typed->end = change(typed->end);
  };
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return as.template operator()<CUpti_ActivityKernel10>();
    case CUPTI_ACTIVITY_KIND_MEMCPY: return as.template operator()<CUpti_ActivityMemcpy6>();
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return as.template operator()<CUpti_ActivityMemcpyPtoP4>();
    case CUPTI_ACTIVITY_KIND_MEMSET: return as.template operator()<CUpti_ActivityMemset4>();
    case CUPTI_ACTIVITY_KIND_JIT: return as.template operator()<CUpti_ActivityJit2>();
    case CUPTI_ACTIVITY_KIND_OVERHEAD: return as.template operator()<CUpti_ActivityOverhead3>();
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return as.template operator()<CUpti_ActivityUnifiedMemoryCounter3>();
    default: return;
  }
}

// Whether it is the record of a kernel with this in its name.
bool is_named(const CUpti_Activity* record, const char* part) {
  return part != nullptr && record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
         std::strstr(reinterpret_cast<const CUpti_ActivityKernel10*>(record)->name, part) != nullptr;
}

// The caller holds the mutex.
void return_buffers(Activity& state, bool forced) {
  static const char* const untimed = std::getenv("STANDIN_UNTIMED");
  const uint64_t moment = now();
  state.buffers.remove_if([&](const Buffer& buffer) {
    if (buffer.done > moment && !forced) return false;
    for (const auto& [record, done] : buffer.records) {
      const bool complete = done <= moment && !is_named(record, untimed);
      change_times(record, [&](uint64_t time) -> uint64_t { return complete ? time + state.clock_offset : 0; });
    }
    state.complete(nullptr, 0, buffer.data, buffer.size, buffer.used);
    return true;
  });
}

Buffer* buffer_with_room(Activity& state, size_t bytes) {
  if (!state.buffers.empty() && state.buffers.back().used + bytes <= state.buffers.back().size) {
    return &state.buffers.back();
  }
  return_buffers(state, false);
  Buffer fresh;
  size_t most_records = 0;
  state.request(&fresh.data, &fresh.size, &most_records);
  return fresh.data != nullptr && fresh.size >= bytes ? &state.buffers.emplace_back(std::move(fresh)) : nullptr;
}

CUptiResult set_enabled(CUpti_ActivityKind kind, bool enabled) {
  if (attached_driver() == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  const std::lock_guard lock(activity().mutex);
  if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !activity().paging_configured) return CUPTI_ERROR_NOT_READY;
  activity().enabled.at(kind) = enabled;
  return CUPTI_SUCCESS;
}

}  // namespace

void reset_activity() {
  Activity& state = activity();
  const std::lock_guard lock(state.mutex);
  state.enabled = {};
  state.request = nullptr;
  state.complete = nullptr;
  state.buffers.clear();
  state.loses_next = std::getenv("STANDIN_LOSE_AFTER_FINALIZE") != nullptr;
  state.clock_offset = offset_to_real_time();
}

void store_activity(const CUpti_Activity* record, size_t size, uint64_t done) {
  static const char* const dropped = std::getenv("STANDIN_LOSE");
  static const char* const unrecorded = std::getenv("STANDIN_UNRECORDED");
  static const char* const fatal = std::getenv("STANDIN_FATAL");
  if (is_named(record, fatal)) fail_fatally();
  Activity& state = activity();
  const std::lock_guard lock(state.mutex);
  if (!state.enabled.at(record->kind) || state.request == nullptr || is_named(record, unrecorded)) return;
  const bool lost = is_named(record, dropped) || std::exchange(state.loses_next, false);
  Buffer* buffer = lost ? nullptr : buffer_with_room(state, sizeof(RecordSize) + size);
  if (buffer == nullptr) {
    ++state.dropped;
    return;
  }
  auto* header = reinterpret_cast<RecordSize*>(buffer->data + buffer->used);
  *header = size;
  buffer->records.emplace_back(static_cast<CUpti_Activity*>(std::memcpy(header + 1, record, size)), done);
  buffer->used += sizeof(RecordSize) + size;
  buffer->done = std::max(buffer->done, done);
}

}  // namespace standin

using namespace standin;

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return set_enabled(kind, true); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return set_enabled(kind, false); }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  const std::lock_guard lock(activity().mutex);
  activity().request = funcBufferRequested;
  activity().complete = funcBufferCompleted;
  return CUPTI_SUCCESS;
}

// Times are by CLOCK_REALTIME otherwise. Of many readings, the closest pair gives the offset between the clocks.
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp) {
  if (setting("timestamp_callback", 1) == 0) return CUPTI_ERROR_NOT_SUPPORTED;
  const std::lock_guard lock(activity().mutex);
  int64_t offset = INT64_MAX;
  for (int reading = 0; reading < 100; ++reading) {
    const uint64_t own = now();
    offset = std::min(offset, static_cast<int64_t>(funcTimestamp() - own));
  }
  activity().clock_offset = offset;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = now() + activity().clock_offset;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig* config,
                                                       uint32_t count) {
  const Tracing* driver = attached_driver();
  if (driver == nullptr || !driver->initialised) return CUPTI_ERROR_NOT_INITIALIZED;
  if (config == nullptr || count == 0) return CUPTI_ERROR_INVALID_PARAMETER;
  if (driver->has_context) return CUPTI_ERROR_INVALID_OPERATION;
  if (setting("paging_counters", 1) == 0) return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
  const std::lock_guard lock(activity().mutex);
  activity().paging_configured = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes, CUpti_Activity** record) {
  uint8_t* next = buffer;
  if (*record != nullptr) next = reinterpret_cast<uint8_t*>(*record) + reinterpret_cast<RecordSize*>(*record)[-1];
  if (next >= buffer + validBufferSizeBytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next + sizeof(RecordSize));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*streamId*/, size_t* dropped) {
  *dropped = activity().dropped.exchange(0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const std::lock_guard lock(activity().mutex);
  if (activity().complete == nullptr) return CUPTI_SUCCESS;  // as NVIDIA's does
  return_buffers(activity(), (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
  return CUPTI_SUCCESS;
}
