#include "kernels.h"

__constant__ float shade_gain;

struct GpuThread {
  __device__ unsigned index() const { return blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ float gain() const { return shade_gain; }
  __device__ void dawdle() const {
    for (int i = 0; i < 500; ++i) asm volatile("pmevent 0;");
  }
  template <class T>
  __device__ T& at(T* pointer) const {
    return *pointer;
  }
};

#define DEFINE_KERNEL(variant)                                                              \
  extern "C" __global__ void shade_##variant(const float* in, float* out, unsigned count) { \
    GpuThread thread;                                                                       \
    standin::shade_one<standin::Variant::variant>(thread, {in, out, count});                \
  }
STANDIN_VARIANTS(DEFINE_KERNEL)

extern "C" __global__ void shade_packed(standin::Arguments given) {
  GpuThread thread;
  standin::shade_one<standin::Variant::plain>(thread, given);
}
