// From the moment the driver loads the probe until the process exits.
#include "probe/core/lifetime.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>

#include "base/blind_spots.h"
#include "probe/capture/capture.h"
#include "probe/capture/handles.h"
#include "probe/core/control.h"
#include "probe/core/cupti_claims.h"
#include "probe/core/cupti_library.h"
#include "probe/core/loaded_files.h"
#include "probe/core/log.h"
#include "probe/core/probe.h"
#include "probe/core/rank.h"
#include "probe/core/surroundings.h"
#include "probe/intervene/intervene.h"
#include "probe/stacks/operators.h"
#include "probe/stacks/python.h"
#include "probe/stacks/sampler.h"
#include "probe/trace/activity.h"
#include "probe/trace/calls.h"
#include "probe/trace/graph_nodes.h"
#include "probe/trace/step_clock.h"
#include "wire/control.h"

namespace cuwhy::probe {
namespace {

// What a killed program loses, at most, beyond the activity buffers that were not yet full.
constexpr int64_t kFlushPeriod = 250'000'000;

// How often the probe looks for orders, and then how many times for the last records before a stop.
constexpr int64_t kOrderPeriod = 25'000'000;
constexpr int kLooksForLastRecords = 40;

std::atomic<bool> cuda_started = false;
std::atomic<bool> cupti_running = false;
std::atomic<bool> forked_from_cuda = false;
std::atomic<bool> exit_marked = false;
std::atomic<bool> span_begun = false;
std::atomic<bool> capture_over = false;
std::atomic<bool> cupti_detached = false;  // or on its way
std::atomic<bool> detach_ended = false;
thread_local bool handing_over = false;
CUpti_SubscriberHandle subscriber = nullptr;

void mark_exit() {
  guarded([] {
    if (!exit_marked.exchange(true)) log_mark(wire::Mark::exit_started);
  });
}

void log_last_facts() {
  if (pass() == Pass::detail) {
    stop_sampler();
    log_new_modules();
    list_native_files();
  }
  if (pass() != Pass::timeline && !cupti_detached) log_steps();
  if (pass() == Pass::intervene) log_interventions();
  log_new_devices();
  log_environment();
}

// A process that goes on afterwards may do this again.
void complete_log() {
  if (!log_is_open()) return;
  mark_exit();
  guarded([] {
    if (cupti_running) {
      stop_background();
      log_last_facts();
      if (!cupti_detached) flush_activity(true);
    }
    log_mark(wire::Mark::log_complete);
  });
}

// Exit handlers run newest first. One that is registered now runs before those of the CUDA runtime and of every
// static object made so far, so their clean-up stays outside the span.
void complete_log_at_exit() {
  const auto once = [] {
    static std::atomic<bool> done = false;
    if (!done.exchange(true)) complete_log();
  };
  if (std::atexit(once) != 0) log_problem("The program's exit could not be watched.");
}

// These two are called with Python's lock.
void on_python_shutdown() {
  mark_exit();
  stop_watching_operators();
  if (pass() == Pass::detail) guarded(list_python_files);
}

void on_python_worker_end() {
  on_python_shutdown();
  complete_log();
}

void begin_span() {
  log_environment();
  complete_log_at_exit();
  at_python_exit(on_python_shutdown, on_python_worker_end);
  if (pass() == Pass::detail) list_python_files_soon();
  log_mark(wire::Mark::context_created);
}

void on_new_context(CUcontext context) {
  if (uint32_t ordinal = 0; cupti().device_id(context, &ordinal) == CUPTI_SUCCESS) note_device(ordinal);
  if (!span_begun.exchange(true)) begin_span();
}

// The only safe place for this is the end of an API call.
void detach_cupti() {
  if (cupti_detached.exchange(true)) return;
  const int64_t start = now();
  flush_activity(true);
  const CUptiResult result = cupti().finalize();
  give_up_clock();
  detach_ended = true;
  detach_ended.notify_all();
  cupti_did("detach from the program", result);
  log(wire::Interval{wire::Interval::tracing, start, now()});
  flush_log();
}

// Without CUPTI no context is seen, so a span that has not begun begins now.
void log_cupti_taken() {
  if (exit_marked) return;
  if (pass() == Pass::clock && span_begun) return;  // its span holds, and without a tally it has no steps
  log(wire::Lost{.records = 1});
  log_problem(kCuptiTaken);
  if (span_begun.exchange(true)) return;
  log_problem(kSpanHoldsContext);
  begin_span();
}

// Leaves CUPTI as the program would find it alone. A driver call of the probe's own gives the place to detach in.
void hand_cupti_over() {
  stop_background();
  if (pass() == Pass::detail) stop_sampler();
  log_new_devices();  // the program's callbacks are not to see these calls
  if (!cupti_detached) {
    log_cupti_taken();
    handing_over = true;
    cupti().enable_domain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    void* entry = ::dlsym(::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuDriverGetVersion");
    if (int version = 0; entry != nullptr) reinterpret_cast<decltype(&cuDriverGetVersion)>(entry)(&version);
    handing_over = false;
    detach_cupti();  // if that call made no callback
  }
  detach_ended.wait(false);
}

void on_cupti_claimed() {
  if (inside_probe || !cupti_running || !log_is_open()) return;
  guarded([] {
    static std::once_flag once;
    std::call_once(once, hand_cupti_over);
  });
}

// CUPTI then detaches by itself, and counts nothing as dropped.
void on_cupti_failed(const CUpti_StateData& state) {
  if (cupti_detached.exchange(true)) return;
  give_up_clock();
  detach_ended = true;
  detach_ended.notify_all();
  if (traces_gpu()) log(wire::Lost{.records = 1});
  const CUptiResult result = state.notification.result;
  cupti_did("go on tracing", result != CUPTI_SUCCESS ? result : CUPTI_ERROR_UNKNOWN, !span_begun);
}

void on_new_module(const CUpti_ModuleResourceData& module) {
  if (module.pCubin == nullptr) return;
  const int64_t start = now();
  const std::string_view cubin(module.pCubin, module.cubinSize);
  if (pass() == Pass::capture) return note_cubin(cubin);
  if (pass() == Pass::intervene) return note_code_for_interventions(cubin);
  save_beside_log(std::to_string(std::hash<std::string_view>()(cubin)) + wire::kCubinSuffix, cubin);
  log_own_time(start, now());
}

__attribute__((noinline)) void handle_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  // The capture pass's own calls may load code.
  const bool loads_code = domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED;
  if ((inside_probe && !loads_code && !handing_over) || !log_is_open()) return;
  guarded([&] {
    if (domain != CUPTI_CB_DOMAIN_RESOURCE) {
      const auto& call = *static_cast<const CUpti_CallbackData*>(data);
      if (handing_over) {
        if (call.callbackSite == CUPTI_API_EXIT) detach_cupti();
      } else if (pass() == Pass::capture && !capture_over) {
        on_capture_call(call);
      } else if (pass() == Pass::detail) {
        on_api_call(domain, id, call);
      } else if (pass() == Pass::intervene && domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        on_intervened_call(id, call);
      }
      return;
    }
    const auto& resource = *static_cast<const CUpti_ResourceData*>(data);
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) on_new_context(resource.context);

    on_graph_resource(id, resource);
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
      note_context_destroyed();
      forget_marks_in(resource.context);
      if (pass() == Pass::intervene) forget_context_in_interventions(resource.context);
    }
    if (loads_code) {
      on_new_module(*static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor));
    }
  });
}

// A start that has made its captures goes on as a timed one.
void count_launch_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (pass() == Pass::capture && !capture_over && !plan().marker.empty() && capture_is_over() &&
      !capture_over.exchange(true))
    watch_launches(subscriber, true);
  on_launch(id, call, pass() == Pass::clock || pass() == Pass::intervene || capture_over);
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_STATE)
    return guarded([&] { on_cupti_failed(*static_cast<const CUpti_StateData*>(data)); });
  const bool by_program = domain != CUPTI_CB_DOMAIN_RESOURCE && !inside_probe;
  if (!by_program) return handle_callback(domain, id, data);
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (pass() != Pass::clock && !took_routine_call(domain, id, call)) handle_callback(domain, id, data);
  if (!log_is_open()) return;
  if (ends_launch(domain, id, call)) guarded([&] { count_launch_call(id, call); });
  if (may_end_context(domain, id, call)) guarded(settle_marks);
}

bool start_callbacks() {
  const auto resource = [&](CUpti_CallbackId id) {
    return cupti().enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  };
  const auto domain = [&](CUpti_CallbackDomain which) { return cupti().enable_domain(1, subscriber, which); };
  if (!cupti_did("watch contexts", resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED), true)) return false;
  cupti().enable_callback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);  // the oldest lack it
  cupti_did("watch resets", resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
  if (pass() == Pass::clock) watch_launches(subscriber, false);
  if (pass() == Pass::clock || pass() == Pass::timeline) return true;
  if (pass() == Pass::detail) start_sampler();
  cupti_did("watch loaded code", resource(CUPTI_CBID_RESOURCE_MODULE_LOADED));
  if (pass() == Pass::capture) return cupti_did("watch driver calls", domain(CUPTI_CB_DOMAIN_DRIVER_API), true);
  if (pass() == Pass::intervene) {
    mark_from(first_intervened_launch());
    return watch_for_interventions(subscriber);
  }
  watch_graph_nodes(subscriber);
  return watch_calls(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) && watch_calls(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}

// False if CUPTI is unusable, or the program's already.
bool subscribe_to_cupti() {
  // CUPTI does not tell whether somebody has registered buffer callbacks, and ours would silently replace them.
  const char* take = std::getenv("CUWHY_TAKE_CUPTI");
  if (watch_for_claims(cupti().library, on_cupti_claimed) && (take == nullptr || std::string_view(take) != "1")) {
    log_cupti_taken();
    log_problem(kCuptiLinked);
    return false;
  }
  const CUptiResult result = cupti().subscribe(&subscriber, on_callback, nullptr);
  if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return cupti_did("attach to the program", result, true);
  log_cupti_taken();
  return false;
}

// Each order is answered once.
void obey_orders() {
  static bool closed = false, stopped = false;
  static int looks = 0;

  const bool stops = !stopped && is_ordered(wire::kStopOrder);
  if (!closed && traces_gpu() && !cupti_detached && (stops || is_ordered(wire::kCloseOrder))) {
    closed = true;
    log_mark(wire::Mark::trace_closed);

    if (stops && pass() == Pass::detail && !exit_marked) list_python_files_soon();
    log_only_failed_calls();
    stop_sampler();
    stop_watching_operators();
    stop_activity();
  }
  if (stops && !cupti_detached) flush_activity(false);
  if (stops && (!closed || !awaits_records() || ++looks == kLooksForLastRecords)) {
    stopped = true;
    log_last_facts();
    log_mark(wire::Mark::stopped);
  }
  flush_log();
}

void start_cuda() {
  if (!watch_process() || cuda_started.exchange(true)) return;
  log(place_in_job());
  log_mark(wire::Mark::cuda_started);
  if (!load_cupti(std::getenv(wire::kCuptiVariable)) || !subscribe_to_cupti() || !start_callbacks() ||
      !start_activity())
    return;
  cupti_running = true;
  complete_log_at_exit();
  if (plan().takes_orders) repeat_in_background(kOrderPeriod, obey_orders);
  if (!traces_gpu()) return;
  repeat_in_background(kFlushPeriod, [] {
    if (!cupti_detached) flush_activity(false);
    log_new_devices();
    flush_log();
  });
}

}  // namespace

bool watch_process() {
  if (forked_from_cuda || !open_log()) return false;
  static std::once_flag once;
  std::call_once(once, [] {
    complete_log_at_exit();
    // CUDA is unusable in a child that was forked after it started. A child forked earlier gets a log of its own.
    ::pthread_atfork(nullptr, nullptr, [] {
      forked_from_cuda = cuda_started.load();
      abandon_log();
    });
  });
  return true;
}

}  // namespace cuwhy::probe

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  cuwhy::probe::guarded(cuwhy::probe::start_cuda);
  return 1;
}
