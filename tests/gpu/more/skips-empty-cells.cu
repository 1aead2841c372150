#include "case.cuh"
constexpr unsigned kCount = 1 << 20;

__global__ void seed(float* density) { density[thread_index()] = blockIdx.x % 4 == 0 ? 0.3f : 0.f; }

// An empty cell stays empty, so leaving it alone changes nothing.
__global__ void grow(float* density) {
  float x = density[thread_index()];
  if (AFTER && x == 0.f) return;
  for (int k = 0; k < 2000; ++k) x = 3.7f * x * (1.f - x);
  density[thread_index()] = x;
}

int main() {
  auto* density = zero_array<float>(kCount);
  seed<<<kCount / 256, 256>>>(density);
  timed(300, [&](int) { grow<<<kCount / 256, 256>>>(density); });
}
