// CUPTI's callback API: one subscriber, and the callbacks that it has enabled.
#include <cupti_profiler_target.h>
#include <dlfcn.h>

#include <array>
#include <map>

#include "standin/cupti_driver.h"
#include "standin/machine.h"
#include "standin/simulation.h"

namespace standin {
namespace {

constexpr size_t kMostCallbackIds = 2048;

std::atomic<CUpti_CallbackFunc> subscribed = nullptr;
void* subscriber_data = nullptr;
std::array<std::array<std::atomic<bool>, kMostCallbackIds>, CUPTI_CB_DOMAIN_SIZE> enabled_callbacks;

void deliver_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackFunc callback = subscribed;
  if (callback != nullptr && enabled_callbacks.at(domain).at(id)) callback(subscriber_data, domain, id, data);
}

}  // namespace

void fail_fatally() {
  CUpti_StateData state{};
  state.notification.result = CUPTI_ERROR_OUT_OF_MEMORY;
  deliver_callback(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
  cuptiFinalize();
}

Tracing* attached_driver() {
  static Tracing* const tracing = []() -> Tracing* {
    static constexpr Tracer kTracer{deliver_callback, store_activity};
    void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void* entry = driver != nullptr ? ::dlsym(driver, "standinTracing") : nullptr;
    if (entry == nullptr || cuda_version() < 13000) return nullptr;
    Tracing* found = reinterpret_cast<decltype(&standinTracing)>(entry)();
    found->tracer = &kTracer;
    return found;
  }();
  return tracing;
}

}  // namespace standin

using namespace standin;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* userdata) {
  if (attached_driver() == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  if (const int64_t status = setting("cupti_status", 0)) return static_cast<CUptiResult>(status);
  if (subscribed != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber_data = userdata;
  subscribed = callback;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&subscribed);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId cbid) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  enabled_callbacks.at(domain).at(cbid) = enable != 0;
  return CUPTI_SUCCESS;
}

// Of the runtime's names, only those that the probe looks for are right.
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char** name) {
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if (cbid >= (runtime ? +CUPTI_RUNTIME_TRACE_CBID_SIZE : +CUPTI_DRIVER_TRACE_CBID_SIZE))
    return CUPTI_ERROR_INVALID_PARAMETER;
  static const std::map<uint32_t, const char*> kDriverNames{
#include "driver_calls.inc"
  };
  if (!runtime && kDriverNames.contains(cbid)) {
    *name = kDriverNames.at(cbid);
    return CUPTI_SUCCESS;
  }
  *name = runtime && cbid == CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020 ? "cudaGetDevice_v3020" : "another";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  for (std::atomic<bool>& enabled : enabled_callbacks.at(domain)) enabled = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  for (auto& domain : enabled_callbacks) {
    for (std::atomic<bool>& enabled : domain) enabled = false;
  }
  subscribed = nullptr;
  reset_activity();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* deviceId) {
  if (context == nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
  *deviceId = context->device;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* nodeId) {
  if (node == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *nodeId = node->launch.node;
  return CUPTI_SUCCESS;
}

// A copy of the library may have a file named "version" beside it.
CUptiResult cuptiGetVersion(uint32_t* version) {
  Dl_info own{};
  ::dladdr(static_cast<const void*>(&subscriber_data), &own);
  if (!(std::ifstream(std::filesystem::path(own.dli_fname).replace_filename("version")) >> *version)) *version = 130000;
  return CUPTI_SUCCESS;
}

// As on most rented machines.
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*pParams*/) {
  return static_cast<CUptiResult>(setting("profiler_status", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES));
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** str) {
  switch (result) {
    case CUPTI_ERROR_NOT_INITIALIZED: *str = "CUPTI_ERROR_NOT_INITIALIZED"; break;
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED: *str = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"; break;
    default: return CUPTI_ERROR_INVALID_PARAMETER;
  }
  return CUPTI_SUCCESS;
}
