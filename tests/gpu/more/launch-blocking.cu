#include "case.cuh"
constexpr unsigned kCount = 1 << 21;

__global__ void tick(float* x) { x[thread_index()] += 1.f; }

int main() {
  if (AFTER) setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  auto* x = zero_array<float>(kCount);
  timed(6000, [&](int) { tick<<<kCount / 256, 256>>>(x); });
}
