#include "case.cuh"
constexpr unsigned kCount = 1 << 24, kThreads = AFTER ? 32 : 256;

__global__ void shade(float* x) { x[thread_index()] += 1.f; }

int main() {
  auto* x = zero_array<float>(kCount);
  timed(300, [&](int) { shade<<<kCount / kThreads, kThreads>>>(x); });
}
