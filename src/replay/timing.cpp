// Times kernels as the timeline pass does, by CUPTI's records, so that a replay compares with the program.
#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/process.h"
#include "replay/steps.h"

namespace cuwhy::replay {
namespace {

constexpr size_t kFewestRounds = 3, kMostRounds = 15;
constexpr int64_t kEnoughTiming = 400'000'000;
// A shorter kernel is timed after a launch that warms the caches, as its neighbours do in the program.
constexpr double kColdIsNegligible = 20e6;

std::mutex kernel_records_mutex;
std::map<uint64_t, double> kernel_records;  // durations, by start

void CUPTIAPI lend_records(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void CUPTIAPI take_records(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  const std::lock_guard lock(kernel_records_mutex);
  CUpti_Activity* record = nullptr;
  while (used > 0 && CUPTI_TRY(cuptiActivityGetNextRecord, buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    if (kernel.end > kernel.start) kernel_records[kernel.start] = kernel.end - kernel.start;
  }
  std::free(buffer);
}

// Reading and writing twice its size leaves L2 as a program's other kernels would: full, and partly dirty.
void flush_cache() {
  static const auto [memory, bytes] = [] {
    int size = 0;
    CUdeviceptr address = 0;
    CU(cuDeviceGetAttribute, &size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, gpu().device);
    CU(cuMemAlloc, &address, size_t{2} * size);
    return std::pair<CUdeviceptr, size_t>(address, size);
  }();
  CU(cuMemcpyAsync, memory, memory + bytes, bytes, nullptr);
}

double time_last_of(Stage& stage, size_t launches, bool in_place, bool cold) {
  for (size_t i = 0; i < launches; ++i) {
    if (!in_place) stage.restore();  // which evicts the kernel's data from the cache
    if (cold) flush_cache();
    stage.launch();
  }
  stage.wait(launches);
  CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::lock_guard lock(kernel_records_mutex);
  const auto records = std::exchange(kernel_records, {});
  if (records.size() < launches) fail("CUPTI recorded {} of {} launches", records.size(), launches);
  return records.rbegin()->second;
}

void start_kernel_records() {
  CUPTI(cuptiActivityRegisterCallbacks, lend_records, take_records);
  CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void time_in_turns(Stage& stage, const Swaps& swaps, bool cold, const Put& put) {
  std::map<Swap, bool> in_place;
  for (const Swap swap : swaps) in_place[swap] = stage.repeats_in_place(swap);
  start_kernel_records();
  stage.unload_code();
  std::vector<std::vector<double>> times(swaps.size());
  const int64_t started = now_ns();
  for (size_t round = 0; round < kFewestRounds || (round < kMostRounds && now_ns() - started < kEnoughTiming);
       ++round) {
    for (size_t i = 0; i < swaps.size(); ++i) {
      stage.set(swaps[i]);
      times[i].push_back(
          time_last_of(stage, round > 0 && times[i][0] > kColdIsNegligible ? 1 : 3, in_place[swaps[i]], cold));
    }
  }
  CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  for (size_t i = 0; i < swaps.size(); ++i) put("/timings/-", {{"swap", swaps[i]}, {"times", times[i]}});
}

}  // namespace

void attach_cupti() {
  start_kernel_records();
  CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void time_swaps(Stage& stage, const Swaps& swaps, const Put& put) { time_in_turns(stage, swaps, false, put); }

void time_swaps_cold(Stage& stage, const Swaps& swaps, const Put& put) { time_in_turns(stage, swaps, true, put); }

}  // namespace cuwhy::replay
