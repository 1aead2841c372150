// The runtime: it starts the driver before its first callback, makes the context inside the first call that needs
// one, and does its work through driver calls.
#include <cuda_runtime_api.h>

#include <map>
#include <utility>

#include "standin/api_call.h"
#include "standin/simulation.h"

#define STANDIN_RUNTIME_API(name, version) \
  standin::Api { CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name }

namespace standin {
namespace {

thread_local int wanted_device = 0;
thread_local int bound_device = -1;
thread_local cudaError_t last_error = cudaSuccess;

std::map<const void*, CUfunction>& kernels() {
  static auto* const by_stub = new std::map<const void*, CUfunction>;
  return *by_stub;
}

CUresult start_driver_once() {
  static const CUresult status = cuInit(0);
  return status;
}

CUresult bind_context() {
  if (bound_device == wanted_device) return CUDA_SUCCESS;
  CUcontext context = nullptr;
  if (const CUresult status = cuDevicePrimaryCtxRetain(&context, wanted_device)) return status;
  bound_device = wanted_device;
  return cuCtxSetCurrent(context);
}

// The two layers number their common errors alike.
template <class Parameters, class Body>
cudaError_t runtime_call(const Api& api, const Parameters& parameters, Body body) {
  const CUresult started = start_driver_once();
  return api_call(api, parameters, [&] {
    const CUresult status = started != CUDA_SUCCESS ? started : bind_context();
    const auto result = status != CUDA_SUCCESS ? static_cast<cudaError_t>(status) : static_cast<cudaError_t>(body());
    if (result != cudaSuccess) last_error = result;
    return result;
  });
}

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace
}  // namespace standin

using namespace standin;

void standinRegisterKernel(const void* host_stub, CUfunction function) { kernels()[host_stub] = function; }

cudaError_t cudaSetDevice(int device) {
  wanted_device = device;
  return runtime_call(STANDIN_RUNTIME_API(cudaSetDevice, v3020), cudaSetDevice_v3020_params{device},
                      [] { return cudaSuccess; });
}

cudaError_t cudaGetDevice(int* device) {
  *device = wanted_device;
  return runtime_call(STANDIN_RUNTIME_API(cudaGetDevice, v3020), cudaGetDevice_v3020_params{device},
                      [] { return cudaSuccess; });
}

cudaError_t cudaGetLastError() {
  return api_call(STANDIN_RUNTIME_API(cudaGetLastError, v3020), 0,
                  [] { return std::exchange(last_error, cudaSuccess); });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return runtime_call(STANDIN_RUNTIME_API(cudaSetDeviceFlags, v3020), cudaSetDeviceFlags_v3020_params{flags},
                      [] { return cudaSuccess; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return runtime_call(STANDIN_RUNTIME_API(cudaDeviceSetLimit, v3020), cudaDeviceSetLimit_v3020_params{limit, value},
                      [&] { return cuCtxSetLimit(static_cast<CUlimit>(limit), value); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cacheConfig) {
  return runtime_call(STANDIN_RUNTIME_API(cudaDeviceSetCacheConfig, v3020),
                      cudaDeviceSetCacheConfig_v3020_params{cacheConfig}, [] { return cudaSuccess; });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(STANDIN_RUNTIME_API(cudaDeviceSynchronize, v3020), 0, cuCtxSynchronize);
}

cudaError_t cudaDeviceReset() {
  return runtime_call(STANDIN_RUNTIME_API(cudaDeviceReset, v3020), 0, [] {
    bound_device = -1;
    return cuDevicePrimaryCtxReset(wanted_device);
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return runtime_call(STANDIN_RUNTIME_API(cudaStreamQuery, v3020), cudaStreamQuery_v3020_params{stream},
                      [&] { return cuStreamQuery(stream); });
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return runtime_call(STANDIN_RUNTIME_API(cudaMalloc, v3020), cudaMalloc_v3020_params{devPtr, size},
                      [&] { return cuMemAlloc(reinterpret_cast<CUdeviceptr*>(devPtr), size); });
}

cudaError_t cudaMallocManaged(void** devPtr, size_t size, unsigned flags) {
  return runtime_call(STANDIN_RUNTIME_API(cudaMallocManaged, v6000),
                      cudaMallocManaged_v6000_params{devPtr, size, flags},
                      [&] { return cuMemAllocManaged(reinterpret_cast<CUdeviceptr*>(devPtr), size, flags); });
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned flags) {
  return runtime_call(STANDIN_RUNTIME_API(cudaHostAlloc, v3020), cudaHostAlloc_v3020_params{pHost, size, flags},
                      [&] { return cuMemHostAlloc(pHost, size, flags); });
}

cudaError_t cudaFree(void* devPtr) {
  return runtime_call(STANDIN_RUNTIME_API(cudaFree, v3020), cudaFree_v3020_params{devPtr},
                      [&] { return cuMemFree(address_of(devPtr)); });
}

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return runtime_call(STANDIN_RUNTIME_API(cudaMemcpy, v3020), cudaMemcpy_v3020_params{dst, src, count, kind},
                      [&] { return cuMemcpy(address_of(dst), address_of(src), count); });
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return runtime_call(STANDIN_RUNTIME_API(cudaMemset, v3020), cudaMemset_v3020_params{devPtr, value, count},
                      [&] { return cuMemsetD8(address_of(devPtr), value, count); });
}

// A kernel with no code for the GPU fails here alone, and its callbacks carry no name.
cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  CUfunction function = kernels().at(func);
  Api api = STANDIN_RUNTIME_API(cudaLaunchKernel, v7000);
  if (function->has_code) api.symbol = function->symbol.c_str();
  return runtime_call(api, cudaLaunchKernel_v7000_params{func, gridDim, blockDim, args, sharedMem, stream}, [&] {
    if (!function->has_code) return cudaErrorNoKernelImageForDevice;
    const CUresult status = cuLaunchKernel(function, gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y,
                                           blockDim.z, sharedMem, stream, args, nullptr);
    return status == CUDA_ERROR_INVALID_VALUE ? cudaErrorInvalidConfiguration : static_cast<cudaError_t>(status);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return runtime_call(STANDIN_RUNTIME_API(cudaGraphLaunch, v10000), cudaGraphLaunch_v10000_params{graphExec, stream},
                      [&] { return cuGraphLaunch(graphExec, stream); });
}
