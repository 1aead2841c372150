#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void scale_and_shift(float* x) { x[thread_index()] = 0.5f * x[thread_index()] + 1.f; }
__global__ void scale(float* x) { x[thread_index()] *= 0.5f; }
__global__ void shift(float* x) { x[thread_index()] += 1.f; }

int main() {
  auto* x = random_array<float>(kCount);
  timed(600, [&](int) {
    if (!AFTER) return scale_and_shift<<<kCount / 256, 256>>>(x);
    scale<<<kCount / 256, 256>>>(x);
    shift<<<kCount / 256, 256>>>(x);
  });
}
