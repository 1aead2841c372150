// Lets clang-tidy parse CUDA sources: the declarations that nvcc supplies by itself. It is never compiled.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#include <cuda_runtime.h>

#include <cmath>

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = nullptr);
extern "C" cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
__device__ void __syncthreads();
__device__ void __trap();
__device__ unsigned __umulhi(unsigned, unsigned);
extern "C" __device__ int printf(const char*, ...);
template <class T, class U>
__device__ T atomicAdd(T*, U);
template <class T>
__device__ T __shfl_down_sync(unsigned, T, unsigned);
__device__ float sinf(float), logf(float), tanhf(float), fminf(float, float), fmaxf(float, float);
__device__ float sqrtf(float), expf(float), __expf(float), __sinf(float), __fdividef(float, float);
__device__ float fmaf(float, float, float), rsqrtf(float);
__device__ double sin(double);
__device__ int abs(int);
__device__ unsigned max(unsigned, unsigned);
__device__ long long clock64();
__device__ void* memcpy(void*, const void*, size_t);
struct __half;
__device__ float __half2float(__half);
__device__ __half __float2half(float);
__device__ void __assert_fail(const char*, const char*, unsigned, const char*);

// Thrust's host back end has the same interface, and needs only these.
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
size_t __cvta_generic_to_shared(const void*), __cvta_generic_to_global(const void*);
void *__cvta_shared_to_generic(size_t), *__cvta_global_to_generic(size_t);
