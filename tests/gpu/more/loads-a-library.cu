#include <curand.h>

#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void age(float* x) { x[thread_index()] += 1.f; }

// A load is forced for each of the library's modules, though the program needs none of them.
int main() {
  if (AFTER) setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  auto* x = zero_array<float>(kCount);
  curandGenerator_t generator = nullptr;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  curandGenerateUniform(generator, x, 1024);
  timed(200, [&](int) { age<<<kCount / 256, 256>>>(x); });
}
