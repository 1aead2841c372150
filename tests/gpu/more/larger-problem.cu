#include "case.cuh"
constexpr unsigned kCount = (AFTER ? 3 : 1) << 24;

__global__ void smooth(float* x) { x[thread_index()] = 0.5f * x[thread_index()] + 1.f; }

int main() {
  auto* x = random_array<float>(kCount);
  timed(500, [&](int) { smooth<<<kCount / 256, 256>>>(x); });
}
