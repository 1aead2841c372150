#include "probe/capture/capture.h"

#include <atomic>
#include <mutex>

#include "probe/capture/graphs.h"
#include "probe/capture/launch.h"
#include "probe/capture/requests.h"
#include "probe/capture/stretches.h"
#include "probe/core/driver_calls.h"
#include "probe/core/probe.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

// From the start of a captured call to its end, other threads wait at their next call, so that memory holds still.
struct Capturing {
  std::unique_lock<std::mutex> alone;
  std::unique_ptr<LaunchCapture> launch;
  std::unique_ptr<GraphCapture> graph;
  bool in_stretch = false;
  std::string_view function;
};
thread_local Capturing* capturing = nullptr;

struct Turn : std::mutex {};

// While any stream records a graph, the context must not be synchronised.
std::atomic<int> recording_streams = 0;

// Such a launch runs nothing. It becomes a node, and counts when its graph is launched.
bool is_only_recorded(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CU_TRY(cuStreamIsCapturing, stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// A launch that has no access-policy window of its own takes its stream's.
LaunchCall with_stream_window(LaunchCall call, CUstream stream) {
  CUlaunchAttribute window{.id = CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW};
  if (call.shape.window.bytes == 0 && CU_TRY(cuStreamGetAttribute, stream, window.id, &window.value) == CUDA_SUCCESS)
    call.apply(window);
  return call;
}

bool begins_recording(std::string_view name) {
  return name.starts_with("cuStreamBeginCapture") || name.starts_with("cuStreamBeginRecapture");
}

void before_launch(const StreamLaunch& launch, const char* name, Capturing& state) {
  const std::string symbol = name != nullptr ? name : KernelHandle(launch.call.function).symbol();
  const bool wanted = is_wanted(symbol);
  if ((!wanted && stretches_are_closed()) || is_only_recorded(launch.stream)) return;
  const LaunchCall call = with_stream_window(launch.call, launch.stream);
  if (recording_streams <= 0) state.in_stretch = offer_to_stretches(symbol, call);
  if (const auto claim = wanted ? count_launch(symbol, recording_streams <= 0) : std::nullopt)
    state.launch = std::make_unique<LaunchCapture>(*claim, symbol, call);
}

void before_driver_call(const CUpti_CallbackData& call) {
  Capturing state{.alone = std::unique_lock<std::mutex>(immortal<Turn>()), .function = call.functionName};
  const DriverName name(call.functionName);
  if (begins_recording(name.stem)) ++recording_streams;
  if (recording_streams > 0 || name.stem == "cuGraphLaunch") interrupt_stretches();
  if (name.stem == "cuGraphLaunch") {
    auto& given = arguments_of<cuGraphLaunch_params>(call);
    if (is_only_recorded(name.resolved(given.hStream))) return;
    state.graph = begin_graph_capture(given.hGraph, name.resolved(given.hStream), recording_streams <= 0);
  } else if (const auto launch = launch_in(name, call); launch && launch->call.function != nullptr) {
    before_launch(*launch, call.symbolName, state);
  } else if (const auto copy = copy_in(name, call); copy && !stretches_are_closed() && is_on_device(copy->source)) {
    state.in_stretch = offer_to_stretches({copy->target, copy->source, copy->bytes, !is_on_device(copy->target)});
  }
  if (state.graph || state.launch || state.in_stretch) capturing = new Capturing(std::move(state));
}

void after_driver_call(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  const CUresult result = result_of(call);
  if (capturing != nullptr && name == capturing->function) {
    const std::unique_ptr<Capturing> state(std::exchange(capturing, nullptr));
    if (state->launch) state->launch->finish(result);
    if (state->graph) state->graph->finish(result);
    if (state->in_stretch) finish_stretch_call(result);
  }
  // A recording that went wrong ends too.
  const bool ended = name.starts_with("cuStreamEndCapture") &&
                     (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                      result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  if (ended || (begins_recording(name) && result != CUDA_SUCCESS)) --recording_streams;
  if (result != CUDA_SUCCESS) return;
  note_handles(call);
  note_graphs(call);
}

}  // namespace

bool capture_is_over() {
  const std::lock_guard no_capture_under_way(immortal<Turn>());
  return all_claimed() && stretches_are_closed();
}

void on_capture_call(const CUpti_CallbackData& call) {
  if (call.functionName == nullptr) return;
  if (call.callbackSite == CUPTI_API_EXIT) {
    after_driver_call(call);
  } else if (capturing == nullptr) {
    before_driver_call(call);
  }
}

}  // namespace cuwhy::probe
