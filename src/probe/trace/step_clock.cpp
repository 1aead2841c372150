#include "probe/trace/step_clock.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "probe/capture/handles.h"
#include "probe/core/control.h"
#include "probe/core/cupti_library.h"
#include "probe/core/log.h"
#include "probe/core/probe.h"
#include "wire/control.h"
#include "wire/late_binding.h"

// Drivers before 570 have only the first version, which takes the same arguments.
#undef cuEventElapsedTime
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

namespace cuwhy::probe {
namespace {

// The marks then lie twice as far apart, so a million steps leave a few thousand.
constexpr size_t kMarksAtOneStride = 512;
constexpr size_t kMostPendingMarks = 4096;

// Each is followed by its form for a per-thread default stream.
constexpr std::array<CUpti_CallbackId, 8> kLaunchIds{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                                     CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
                                                     CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                                                     CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
                                                     CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
                                                     CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
                                                     CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                                     CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
constexpr std::array<CUpti_CallbackId, 5> kContextEndIds{
    CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2,
    CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2,
    CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2};

template <size_t kSize>
bool is_among(CUpti_CallbackId id, const std::array<CUpti_CallbackId, kSize>& ids) {
  return std::ranges::find(ids, id) != ids.end();
}

struct LaunchTarget {
  CUfunction function = nullptr;  // null for a graph
  CUstream stream = nullptr;
};

LaunchTarget target_of(CUpti_CallbackId id, const void* arguments) {
  const size_t index = std::ranges::find(kLaunchIds, id) - kLaunchIds.begin();
  LaunchTarget target;
  if (index / 2 == 0) {
    const auto& given = *static_cast<const cuLaunchKernel_params*>(arguments);
    target = {given.f, given.hStream};
  } else if (index / 2 == 1) {
    const auto& given = *static_cast<const cuLaunchKernelEx_params*>(arguments);
    target = {given.f, given.config->hStream};
  } else if (index / 2 == 2) {
    const auto& given = *static_cast<const cuLaunchCooperativeKernel_params*>(arguments);
    target = {given.f, given.hStream};
  } else {
    target.stream = static_cast<const cuGraphLaunch_params*>(arguments)->hStream;
  }
  if (target.stream == nullptr && index % 2 == 1) target.stream = CU_STREAM_PER_THREAD;
  return target;
}

bool is_marker(const LaunchTarget& target, const char* symbol, const std::string& marker) {
  if (target.function == nullptr) return marker == wire::kAnyGraph;
  return symbol != nullptr ? marker == symbol : marker == KernelHandle(target.function).symbol();
}

// While another thread captures a graph, a look at an event would spoil that capture, unless it is made in this mode.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() { CU_TRY(cuThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the constructor has found the function
  ~RelaxedCaptureMode() { CU_TRY(cuThreadExchangeStreamCaptureMode, &mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

class StepClock {
 public:
  std::atomic<uint64_t> launches = 0, marker_launches = 0;
  std::atomic<uint64_t> due = 1;  // the launch of the marker that gets the next mark

  // Times of two contexts do not compare, so only the first is marked.
  void mark(uint64_t launch, CUcontext context, CUstream stream) {
    const std::lock_guard lock(mutex_);
    if (launch < due || context_.value_or(context) != context) return;
    const RelaxedCaptureMode relaxed;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (CU_TRY(cuStreamIsCapturing, stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE) return;
    context_ = context;
    due = launch + (plan().stride << made_++ / kMarksAtOneStride);
    if (CUevent event = nullptr; spare_.empty() && pending_.size() < kMostPendingMarks &&
                                 CU_TRY(cuEventCreate, &event, CU_EVENT_DEFAULT) == CUDA_SUCCESS)
      spare_.push_back(event);
    if (const int64_t issued = now(); !spare_.empty() && CU_TRY(cuEventRecord, spare_.back(), stream) == CUDA_SUCCESS) {
      pending_.push_back({spare_.back(), launch, issued});
      spare_.pop_back();
    }
    log_reached();
  }

  void settle() {
    const std::lock_guard lock(mutex_);
    if (pending_.empty()) return;
    const RelaxedCaptureMode relaxed;
    log_reached();
  }

  void forget(CUcontext destroyed) {
    const std::lock_guard lock(mutex_);
    if (context_ != destroyed) return;
    pending_.clear();
    due = UINT64_MAX;
  }

 private:
  struct Pending {
    CUevent event;
    uint64_t launch;
    int64_t issued;
  };

  // The driver gives milliseconds as a float, which is exact enough only between neighbours.
  void log_reached() {
    for (float milliseconds = 0; !pending_.empty(); pending_.pop_front()) {
      const Pending& next = pending_.front();
      if (CU_TRY(cuEventElapsedTime, &milliseconds, reached_ != nullptr ? reached_ : next.event, next.event) !=
          CUDA_SUCCESS)
        return;
      elapsed_ += std::llround(1e6 * milliseconds);
      log(wire::StepMark{next.launch, next.issued, elapsed_});
      if (reached_ != nullptr) spare_.push_back(reached_);
      reached_ = next.event;
    }
  }

  std::mutex mutex_;
  std::optional<CUcontext> context_;
  std::deque<Pending> pending_;
  std::vector<CUevent> spare_;
  CUevent reached_ = nullptr;
  int64_t elapsed_ = 0;
  size_t made_ = 0;
};

}  // namespace

bool watch_launches(CUpti_SubscriberHandle subscriber, bool alone) {
  cupti().enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
  for (const CUpti_CallbackId id : kContextEndIds)
    cupti().enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (CUpti_CallbackId id = 1; alone && id < kMostCallbackIds; ++id) {
    if (!is_among(id, kLaunchIds) && !is_among(id, kContextEndIds))
      cupti().enable_callback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  return std::ranges::all_of(kLaunchIds, [&](CUpti_CallbackId id) {
    return cupti_did("count launches", cupti().enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  });
}

bool ends_launch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) noexcept {
  return domain == CUPTI_CB_DOMAIN_DRIVER_API && call.callbackSite == CUPTI_API_EXIT && is_among(id, kLaunchIds);
}

void on_launch(CUpti_CallbackId id, const CUpti_CallbackData& call, bool may_mark) {
  if (call.functionReturnValue == nullptr || *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS)
    return;
  auto& clock = immortal<StepClock>();
  clock.launches.fetch_add(1, std::memory_order_relaxed);
  const std::string& marker = plan().marker;
  if (marker.empty()) return;
  const LaunchTarget target = target_of(id, call.functionParams);
  if (!is_marker(target, call.symbolName, marker)) return;
  const uint64_t launch = ++clock.marker_launches;
  if (may_mark && launch >= clock.due) clock.mark(launch, call.context, target.stream);
}

bool may_end_context(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) noexcept {
  return call.callbackSite == CUPTI_API_ENTER &&
         (domain == CUPTI_CB_DOMAIN_DRIVER_API ? is_among(id, kContextEndIds)
                                               : id == CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
}

uint64_t marker_launches() { return immortal<StepClock>().marker_launches; }

void mark_from(uint64_t launch) { immortal<StepClock>().due = launch; }

void settle_marks() { immortal<StepClock>().settle(); }

void log_steps() {
  auto& clock = immortal<StepClock>();
  clock.settle();
  log(wire::Tally{clock.launches, clock.marker_launches});
}

void forget_marks_in(CUcontext destroyed) { immortal<StepClock>().forget(destroyed); }

}  // namespace cuwhy::probe
