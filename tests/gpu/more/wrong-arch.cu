#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void brighten(float* x) { x[thread_index()] += 1.f; }

int main() {
  auto* x = zero_array<float>(kCount);
  timed(500, [&](int) { brighten<<<kCount / 256, 256>>>(x); });
}
