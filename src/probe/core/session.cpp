// For `cuwhy.compare`, which loads the probe into a process that is under way, and traces a few calls at a time.
//
// This is the detail pass without its sampler. It starts no thread, handles no signal and patches nothing, and
// afterwards CUPTI is free and PyTorch has no callback. The caller waits for the GPU before each of these functions.
#include <dlfcn.h>

#include <atomic>

#include "probe/core/cupti_library.h"
#include "probe/core/log.h"
#include "probe/core/probe.h"
#include "probe/core/surroundings.h"
#include "probe/stacks/operators.h"
#include "probe/trace/activity.h"
#include "probe/trace/calls.h"

namespace cuwhy::probe {
namespace {

std::atomic<bool> in_session = false;
thread_local bool ending_session = false;
CUpti_SubscriberHandle session_subscriber = nullptr;

// The only safe place for this is the end of an API call.
void leave_cupti() {
  if (!in_session.exchange(false)) return;
  cupti().finalize();
  give_up_clock();
}

void CUPTIAPI on_session_call(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (ending_session && call.callbackSite == CUPTI_API_EXIT) return leave_cupti();
  if (inside_probe || !log_is_open() || took_routine_call(domain, id, call)) return;
  guarded([&] { on_api_call(domain, id, call); });
}

bool attach_late(const char* cupti_path) {
  choose_pass(Pass::detail);
  if (!load_cupti(cupti_path)) return false;
  const CUptiResult result = cupti().subscribe(&session_subscriber, on_session_call, nullptr);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    log_problem("A profiler holds CUPTI in this process, as torch.profiler does once it has run.", true);
    return false;
  }
  in_session = cupti_did("attach to the process", result, true);
  if (!in_session) return false;
  resume_operators();
  return start_activity() && watch_calls(session_subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) &&
         watch_calls(session_subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}

void complete_trace() {
  log_mark(wire::Mark::exit_started);
  log_new_modules();
  log_new_devices();
  log_environment();
  if (in_session) flush_activity(true);
  log_mark(wire::Mark::log_complete);
  close_log();
}

void end_trace() {
  if (!in_session) return;
  pause_operators();
  complete_trace();
  ending_session = true;
  cupti().enable_domain(1, session_subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  void* entry = ::dlsym(::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuDriverGetVersion");
  if (int version = 0; entry != nullptr) reinterpret_cast<decltype(&cuDriverGetVersion)>(entry)(&version);
  ending_session = false;
  leave_cupti();  // if that call made no callback
}

bool begin_trace(const char* folder, const char* cupti_path, uint64_t devices) {
  if (log_is_open() && !in_session) return false;  // `cuwhy run` is watching this process
  if (in_session) complete_trace();
  if (!open_log_in(folder)) return false;
  if (!in_session && !attach_late(cupti_path)) {
    end_trace();
    close_log();
    return false;
  }
  for (uint32_t ordinal = 0; ordinal < 64; ++ordinal) {
    if ((devices >> ordinal & 1) != 0) note_device(ordinal);
  }
  log_mark(wire::Mark::context_created);
  return true;
}

}  // namespace
}  // namespace cuwhy::probe

// Completes the trace that is under way, if any, and begins a log in `folder`. `devices` has a bit for each ordinal
// with a context. If it returns 0, the log says why.
extern "C" __attribute__((visibility("default"))) int CuwhyBeginTrace(const char* folder, const char* cupti,
                                                                      uint64_t devices) {
  bool begun = false;
  cuwhy::probe::guarded([&] { begun = cuwhy::probe::begin_trace(folder, cupti, devices); });
  return begun ? 1 : 0;
}

extern "C" __attribute__((visibility("default"))) void CuwhyEndTrace() {
  cuwhy::probe::guarded(cuwhy::probe::end_trace);
}
