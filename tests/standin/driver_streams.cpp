// Streams as clocks: an operation starts when its stream is free, and a wait sleeps until then.
#include <algorithm>
#include <thread>

#include "standin/launching.h"

namespace standin {
namespace {

constexpr uint32_t kDefaultStreamId = 7, kPerThreadStreamId = 6;

uint32_t stream_id(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) return kPerThreadStreamId;
  return kDefaultStreamId + reinterpret_cast<uintptr_t>(stream) / kStreamSpacing;
}

uint64_t idle_at(CUstream stream) {
  const std::lock_guard lock(current_context()->mutex);
  return current_context()->busy_until[stream_id(stream)];
}

}  // namespace

uint64_t all_idle_at() {
  const std::lock_guard lock(current_context()->mutex);
  uint64_t last = 0;
  for (const auto& [stream, moment] : current_context()->busy_until) last = std::max(last, moment);
  return last;
}

void take_effect_at(const Slot& slot, Effect effect) {
  const std::lock_guard lock(current_context()->taking_effect);
  if (slot.done != kNever) current_context()->effects.emplace(slot.done, std::move(effect));
}

void take_effects_until(uint64_t moment) {
  Context& context = *current_context();
  const std::scoped_lock lock(context.mutex, context.taking_effect);
  while (!context.effects.empty() && context.effects.begin()->first <= std::min(moment, context.fault_at))
    context.effects.extract(context.effects.begin()).mapped()();
}

Slot enqueue(CUstream stream, uint64_t ns, bool faults) {
  take_effects_until(now());
  Context& context = *current_context();
  const std::lock_guard lock(context.mutex);
  uint64_t& busy_until = context.busy_until[stream_id(stream)];
  const uint64_t start = std::max(now(), busy_until);
  if (start >= context.fault_at) return {start, kNever, stream_id(stream)};
  busy_until = start + ns;
  if (faults) context.fault_at = busy_until;
  return {start, faults ? kNever : busy_until, stream_id(stream)};
}

CUresult wait_until(uint64_t moment) {
  std::unique_lock lock(current_context()->mutex);
  moment = std::min(moment, current_context()->fault_at);
  lock.unlock();
  std::this_thread::sleep_until(std::chrono::steady_clock::time_point(std::chrono::nanoseconds(moment)));
  take_effects_until(now());
  return context_status();
}

}  // namespace standin

using namespace standin;

CUresult cuCtxSynchronize() {
  if (any_stream_records()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return call_in_context(STANDIN_DRIVER_API(cuCtxSynchronize), 0, [] { return wait_until(all_idle_at()); });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  cuStreamSynchronize_params given{hStream};
  return call_in_context(STANDIN_DRIVER_API(cuStreamSynchronize), given,
                         [&] { return wait_until(idle_at(given.hStream)); });
}

CUresult cuStreamQuery(CUstream hStream) {
  return call_in_context(STANDIN_DRIVER_API(cuStreamQuery), cuStreamQuery_params{hStream},
                         [&] { return now() < idle_at(hStream) ? CUDA_ERROR_NOT_READY : wait_until(0); });
}

// An event is the moment at which its stream reaches it.
CUresult cuEventCreate(CUevent* phEvent, unsigned /*Flags*/) {
  *phEvent = reinterpret_cast<CUevent>(new uint64_t);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  *reinterpret_cast<uint64_t*>(hEvent) = enqueue(hStream, 0).done;
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent) { return wait_until(*reinterpret_cast<uint64_t*>(hEvent)); }

CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart, CUevent hEnd) {
  const uint64_t start = *reinterpret_cast<uint64_t*>(hStart), end = *reinterpret_cast<uint64_t*>(hEnd);
  if (now() < std::max(start, end)) return CUDA_ERROR_NOT_READY;
  *pMilliseconds = static_cast<float>(static_cast<int64_t>(end - start)) * 1e-6F;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::swap(*mode, current);
  return CUDA_SUCCESS;
}

// As the driver does, it keeps the name that cuda.h had before 12.8.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart, CUevent hEnd) {
  return cuEventElapsedTime_v2(pMilliseconds, hStart, hEnd);
}
#endif
