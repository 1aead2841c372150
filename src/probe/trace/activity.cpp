// Each record is read as the oldest struct that has the needed fields. Later CUPTI versions only append to them.
#include "probe/trace/activity.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "base/blind_spots.h"
#include "probe/core/cupti_library.h"
#include "probe/core/log.h"
#include "probe/core/probe.h"

namespace cuwhy::probe {
namespace {

// While the GPU is behind the host, CUPTI hands back only full buffers. So each is a quarter of all before it, within
// these bounds, and the log never lags far. When all are in use CUPTI drops records, and counts them.
constexpr size_t kLeastActivityBufferBytes = 16 << 10, kMostActivityBufferBytes = 1 << 20;
constexpr int kMostActivityBuffers = 96;
std::array<std::atomic<uint8_t*>, kMostActivityBuffers> lent_buffers{};

std::atomic<bool> clock_given_up = false;
std::atomic<bool> context_destroyed = false;
// Where CUPTI refuses cuwhy's clock, as it may under WSL, its own times are moved by this much.
std::atomic<bool> clock_refused = false;
std::atomic<int64_t> clock_shift = 0;

// The two clocks drift apart, so this is repeated. The quickest of a few readings is the most exact.
CUptiResult compare_clocks() {
  constexpr int kReadings = 5;
  int64_t quickest = INT64_MAX;
  for (int i = 0; clock_refused && i < kReadings; ++i) {
    uint64_t theirs = 0;
    const int64_t start = now();
    if (const CUptiResult result = cupti().timestamp(&theirs); result != CUPTI_SUCCESS) return result;
    const int64_t taken = now() - start;
    if (taken < quickest) clock_shift = start + taken / 2 - static_cast<int64_t>(theirs);
    quickest = std::min(quickest, taken);
  }
  return CUPTI_SUCCESS;
}

// Zero stands for "not known".
int64_t own_time(uint64_t time) {
  return time != 0 ? static_cast<int64_t>(time) + clock_shift.load(std::memory_order_relaxed) : 0;
}

wire::Memory memory_of(int kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return wire::Memory::pageable;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: return wire::Memory::pinned;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY: return wire::Memory::device;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: return wire::Memory::managed;
    default: return wire::Memory::unknown;
  }
}

wire::Copy::Kind direction_of(int kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return wire::Copy::to_device;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return wire::Copy::to_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return wire::Copy::on_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return wire::Copy::to_peer;
    default: return wire::Copy::on_device;
  }
}

void log_if_abandoned(uint64_t end) {
  if (end != 0 || !context_destroyed) return;
  static std::atomic<bool> said = false;
  if (!said.exchange(true)) log_problem(kWorkAbandoned);
  log(wire::Lost{.records = 1});
}

void log_kernel(const CUpti_ActivityKernel9& kernel, LogBatch& batch, NameCache& names) {
  log_if_abandoned(kernel.end);

  const auto triple = [](uint32_t x, uint32_t y, uint32_t z) { return std::array{x, y, z}; };
  batch.add(wire::Kernel{
      .start = own_time(kernel.start),
      .end = own_time(kernel.end),
      .node = kernel.graphNodeId,
      .name = names.id(kernel.name),
      .correlation = kernel.correlationId,
      .device = kernel.deviceId,
      .context = kernel.contextId,
      .stream = kernel.streamId,
      .in_graph = kernel.graphId != 0,
      .grid = triple(kernel.gridX, kernel.gridY, kernel.gridZ),
      .block = triple(kernel.blockX, kernel.blockY, kernel.blockZ),
      .cluster = triple(kernel.clusterX, kernel.clusterY, kernel.clusterZ),
      .registers = kernel.registersPerThread,
      .static_shared = static_cast<uint32_t>(kernel.staticSharedMemory),
      .dynamic_shared = static_cast<uint32_t>(kernel.dynamicSharedMemory),
      .local_bytes = kernel.localMemoryPerThread,
      .carveout = kernel.isSharedMemoryCarveoutRequested != 0 ? kernel.sharedMemoryCarveoutRequested : -1,
  });
}

template <class Record>
void log_transfer(const Record& record, wire::Copy::Kind kind, int source, int target, LogBatch& batch) {
  log_if_abandoned(record.end);
  batch.add(wire::Copy{
      .start = own_time(record.start),
      .end = own_time(record.end),
      .bytes = record.bytes,
      .node = record.graphNodeId,
      .correlation = record.correlationId,
      .device = record.deviceId,
      .context = record.contextId,
      .stream = record.streamId,
      .kind = kind,
      .source = memory_of(source),
      .target = memory_of(target),
      .in_graph = record.graphId != 0,
  });
}

template <class Record>
void log_copy(const Record& copy, LogBatch& batch) {
  log_transfer(copy, direction_of(copy.copyKind), copy.srcKind, copy.dstKind, batch);
}

void log_memset(const CUpti_ActivityMemset4& memset, LogBatch& batch) {
  log_transfer(memset, wire::Copy::memset, CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN, memset.memoryKind, batch);
}

void log_allocation(const CUpti_ActivityMemory3& memory) {
  if (memory.memoryOperationType != CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION) return;
  if (memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC) return;  // a module's variables
  log(wire::Allocation{memory.bytes, memory.correlationId, memory_of(memory.memoryKind)});
}

template <class Record>
void log_interval(wire::Interval::Kind kind, const Record& record) {
  log(wire::Interval{kind, own_time(record.start), own_time(record.end)});
}

void log_jit(const CUpti_ActivityJit& jit) {
  const bool compiled = jit.jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE;
  log_interval(compiled ? wire::Interval::compile : wire::Interval::compile_cache, jit);
}

void log_overhead(const CUpti_ActivityOverhead& overhead) {
  switch (overhead.overheadKind) {
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING: log_interval(wire::Interval::module_load, overhead); break;
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
    case CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST: log_interval(wire::Interval::tracing, overhead); break;
    default: break;  // flushes run beside the program, and a full command buffer is the program's own wait
  }
}

void log_paging(const CUpti_ActivityUnifiedMemoryCounter2& counter) {
  const int64_t start = own_time(counter.start);
  const int64_t end = own_time(counter.end);
  switch (counter.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
      return log(wire::Paging{wire::Paging::gpu_faults, start, end, counter.value});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:  // its value is an address; it has no end
      return log(wire::Paging{wire::Paging::cpu_fault, start, start, 1});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      return log(wire::Paging{wire::Paging::to_device, start, end, counter.value});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      return log(wire::Paging{wire::Paging::to_host, start, end, counter.value});
    default: return;
  }
}

template <class Record>
const Record& as(const CUpti_Activity* record) {
  return *reinterpret_cast<const Record*>(record);
}

void log_activity(const CUpti_Activity* record, LogBatch& batch, NameCache& names) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return log_kernel(as<CUpti_ActivityKernel9>(record), batch, names);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return log_copy(as<CUpti_ActivityMemcpy5>(record), batch);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return log_copy(as<CUpti_ActivityMemcpyPtoP4>(record), batch);
    case CUPTI_ACTIVITY_KIND_MEMSET: return log_memset(as<CUpti_ActivityMemset4>(record), batch);
    case CUPTI_ACTIVITY_KIND_MEMORY2: return log_allocation(as<CUpti_ActivityMemory3>(record));
    case CUPTI_ACTIVITY_KIND_JIT: return log_jit(as<CUpti_ActivityJit>(record));
    case CUPTI_ACTIVITY_KIND_OVERHEAD: return log_overhead(as<CUpti_ActivityOverhead>(record));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return log_paging(as<CUpti_ActivityUnifiedMemoryCounter2>(record));
    default: return;
  }
}

void log_dropped_records() {
  size_t dropped = 0;
  if (cupti().dropped_records(nullptr, 0, &dropped) == CUPTI_SUCCESS && dropped > 0) log(wire::Lost{dropped});
}

bool replace_lent_buffer(uint8_t* old, uint8_t* fresh) {
  for (std::atomic<uint8_t*>& place : lent_buffers) {
    if (uint8_t* expected = old; place.compare_exchange_strong(expected, fresh)) return true;
  }
  return false;
}

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  static std::atomic<size_t> so_far = 0;
  const size_t bytes = std::clamp(std::bit_floor(so_far / 4), kLeastActivityBufferBytes, kMostActivityBufferBytes);
  so_far += bytes;
  *buffer = static_cast<uint8_t*>(std::malloc(bytes));
  if (!replace_lent_buffer(nullptr, *buffer)) std::free(std::exchange(*buffer, nullptr));
  *size = *buffer != nullptr ? bytes : 0;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  if (buffer == nullptr) return;
  guarded([&] {
    LogBatch batch;
    NameCache names;
    CUpti_Activity* record = nullptr;
    while (used > 0 && cupti().next_record(buffer, used, &record) == CUPTI_SUCCESS) log_activity(record, batch, names);
    log_dropped_records();
  });
  if (replace_lent_buffer(buffer, nullptr)) std::free(buffer);  // or the program lent it, before the probe came
}

uint64_t CUPTIAPI activity_clock() {
  return clock_given_up ? std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() : now();
}

}  // namespace

bool start_activity() {
  const auto enable = [](CUpti_ActivityKind kind, const std::string& what, bool fatal) {
    return cupti_did("trace " + what, cupti().enable_activity(kind), fatal);
  };
  clock_given_up = false;
  clock_refused = cupti().register_clock(activity_clock) != CUPTI_SUCCESS;
  if (!cupti_did("tell the time", compare_clocks(), true) ||
      !cupti_did("take cuwhy's buffers", cupti().register_buffers(lend_buffer, take_buffer), true)) {
    return false;
  }
  enable(CUPTI_ACTIVITY_KIND_JIT, "run-time compilation", false);
  if (pass() == Pass::detail) {
    enable(CUPTI_ACTIVITY_KIND_MEMORY2, "allocations", false);
    enable(CUPTI_ACTIVITY_KIND_OVERHEAD, "module loading", false);
  }
  return !traces_gpu() || (enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels", true) &&
                           enable(CUPTI_ACTIVITY_KIND_MEMCPY, "copies", true) &&
                           enable(CUPTI_ACTIVITY_KIND_MEMCPY2, "peer copies", true) &&
                           enable(CUPTI_ACTIVITY_KIND_MEMSET, "memsets", true));
}

void start_paging_records() {
  const auto counter = [](CUpti_ActivityUnifiedMemoryCounterKind kind) {
    return CUpti_ActivityUnifiedMemoryCounterConfig{
        .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, .kind = kind, .enable = 1};
  };
  std::array counters{counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH)};
  // Many machines refuse this. That matters only to a program with managed memory, so it is a mark and no Problem.
  if (cupti().configure_paging(counters.data(), counters.size()) == CUPTI_SUCCESS &&
      cupti().enable_activity(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) == CUPTI_SUCCESS) {
    log_mark(wire::Mark::paging_watched);
  }
}

void stop_activity() {
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_JIT,
        CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER})
    cupti().disable_activity(kind);
}

bool awaits_records() {
  return std::ranges::any_of(lent_buffers, [](const std::atomic<uint8_t*>& buffer) { return buffer != nullptr; });
}

void note_context_destroyed() { context_destroyed = true; }

void give_up_clock() { clock_given_up = true; }

void flush_activity(bool last) {
  compare_clocks();
  if (!last) {
    cupti().flush(0);
    return;
  }
  cupti().flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  log_dropped_records();
}

}  // namespace cuwhy::probe
