// Start-up, injection, devices and contexts.
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <utility>
#include <vector>

#include "standin/driver.h"
#include "standin/machine.h"

namespace standin {
namespace {

constexpr int kMostGpus = 8;

struct Devices {
  pid_t owner = 0;
  std::vector<int> visible;  // the machine's GPUs, by ordinal
  std::array<Context, kMostGpus> contexts;
};

Devices& devices() {
  static auto* const all = new Devices;  // exit handlers still call the driver
  return *all;
}

thread_local Context* thread_context = nullptr;

void start_driver() {
  Devices& all = devices();
  all.owner = ::getpid();
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream list(chosen != nullptr ? chosen : "0,1,2,3,4,5,6,7");
  for (std::string word; std::getline(list, word, ',');) {
    int gpu = -1;
    if (word.starts_with("GPU-")) {
      gpu = std::stoi(word.substr(4, 2), nullptr, 16) - uuid_byte(0);
    } else if (!(std::istringstream(word) >> gpu)) {
      break;
    }
    if (gpu < 0 || gpu >= gpu_count()) break;
    all.visible.push_back(gpu);
    if (setting("lists_without_context", 0) != 0)
      change_setting(machine_folder(), context_prefix(gpu) + std::to_string(::getpid()), "");
  }
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
    void* library = ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? ::dlsym(library, "InitializeInjection") : nullptr;
    if (entry != nullptr) reinterpret_cast<int (*)()>(entry)();
  }
  standinTracing()->initialised = true;
}

CUresult device_status(CUdevice device) {
  if (!standinTracing()->initialised || devices().owner != ::getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  return device >= 0 && device < std::ssize(devices().visible) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

template <class Parameters, class Body>
CUresult call_on_device(const Api& api, const Parameters& parameters, Body body) {
  return api_call(api, parameters, [&] {
    const CUresult status = device_status(parameters.dev);
    if (status == CUDA_SUCCESS) body(devices().visible[parameters.dev]);
    return status;
  });
}

int attribute_of(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 132;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return 233472;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 49152;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 232448;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 1 << 20;
    default: return 0;
  }
}

}  // namespace

Correlation& correlation() {
  thread_local Correlation current;
  return current;
}

uint32_t next_correlation_id() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

CUcontext calling_context() { return thread_context; }
Context* current_context() { return thread_context; }

CUresult context_status() {
  if (const CUresult status = device_status(0); status != CUDA_SUCCESS) return status;
  if (thread_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const std::lock_guard lock(thread_context->mutex);
  return now() >= thread_context->fault_at ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

}  // namespace standin

using namespace standin;

Tracing* standinTracing() {
  static Tracing tracing;
  return &tracing;
}

// A subscriber that is injected here sees this call's exit, but not its entry.
CUresult cuInit(unsigned Flags) {
  return api_call(STANDIN_DRIVER_API(cuInit), cuInit_params{Flags}, [] {
    static std::once_flag once;
    std::call_once(once, start_driver);
    return devices().visible.empty() ? CUDA_ERROR_NO_DEVICE : device_status(0);
  });
}

CUresult cuDriverGetVersion(int* driverVersion) {
  return api_call(STANDIN_DRIVER_API(cuDriverGetVersion), cuDriverGetVersion_params{driverVersion}, [&] {
    *driverVersion = cuda_version();
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  return call_on_device(STANDIN_DRIVER_API(cuDeviceGetName), cuDeviceGetName_params{name, len, dev},
                        [&](int gpu) { std::snprintf(name, len, "%s", gpu_name(gpu).c_str()); });
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return call_on_device(STANDIN_DRIVER_API(cuDeviceGetAttribute), cuDeviceGetAttribute_params{pi, attrib, dev},
                        [&](int) { *pi = attribute_of(attrib); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice dev) {
  return call_on_device(STANDIN_DRIVER_API(cuDeviceGetUuid_v2), cuDeviceGetUuid_v2_params{uuid, dev},
                        [&](int gpu) { std::memset(uuid, uuid_byte(gpu), sizeof *uuid); });
}

#undef cuDeviceGetUuid  // the driver keeps exporting a function's older versions
extern "C" CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice dev) { return cuDeviceGetUuid_v2(uuid, dev); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  const cuDevicePrimaryCtxRetain_params parameters{pctx, dev};
  return call_on_device(STANDIN_DRIVER_API(cuDevicePrimaryCtxRetain), parameters, [&](int gpu) {
    Context& context = devices().contexts.at(dev);
    *pctx = &context;
    const std::lock_guard lock(context.creating);
    if (std::exchange(context.active, true)) return;
    context.device = dev;
    standinTracing()->has_context = true;
    change_setting(machine_folder(), context_prefix(gpu) + std::to_string(::getpid()), "");
    const CUpti_ResourceData resource{.context = &context};
    announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &resource);
  });
}

// The next context has another id, and none of this one's work or faults.
CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev) {
  return call_on_device(STANDIN_DRIVER_API(cuDevicePrimaryCtxReset_v2), cuDevicePrimaryCtxReset_v2_params{dev},
                        [&](int) {
                          Context& context = devices().contexts.at(dev);
                          const CUpti_ResourceData resource{.context = &context};
                          announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &resource);
                          const std::scoped_lock lock(context.creating, context.mutex, context.taking_effect);
                          context.active = false;
                          context.busy_until.clear();
                          context.effects.clear();
                          context.fault_at = kNever;
                          ++context.resets;
                        });
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  return api_call(STANDIN_DRIVER_API(cuCtxSetCurrent), cuCtxSetCurrent_params{ctx}, [&] {
    thread_context = static_cast<Context*>(ctx);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  *pctx = thread_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return call_in_context(STANDIN_DRIVER_API(cuCtxSetLimit), cuCtxSetLimit_params{limit, value},
                         [] { return CUDA_SUCCESS; });
}

CUresult cuCtxGetLimit(size_t* pvalue, CUlimit /*limit*/) {
  *pvalue = 1024;
  return context_status();
}

CUresult cuCtxGetDevice(CUdevice* device) {
  if (thread_context != nullptr) *device = static_cast<CUdevice>(thread_context->device);
  return context_status();
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(devices().visible.size());
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned* flags, int* active) {
  if (const CUresult status = device_status(dev); status != CUDA_SUCCESS) return status;
  *flags = 0;
  *active = devices().contexts.at(dev).active ? 1 : 0;
  return CUDA_SUCCESS;
}

// The runtime holds its context to the end.
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev) { return device_status(dev); }

CUresult cuDeviceCanAccessPeer(int* canAccessPeer, CUdevice /*dev*/, CUdevice peerDev) {
  *canAccessPeer = 1;
  return device_status(peerDev);
}

CUresult cuGetErrorName(CUresult error, const char** pStr) {
  *pStr = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
          : error == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE"
                                              : nullptr;
  return *pStr != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
