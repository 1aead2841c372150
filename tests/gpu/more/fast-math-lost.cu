#include "case.cuh"
constexpr unsigned kCount = 1 << 22;

__global__ void swing(float* angle, int steps) {
  float x = angle[thread_index()];
  for (int step = 0; step < steps; ++step) x = sinf(x) + 1.f / (2.f + x * x);
  angle[thread_index()] = x;
}

int main() {
  auto* angle = random_array<float>(kCount, 1000, 1e-3f);
  timed(100, [&](int) { swing<<<kCount / 256, 256>>>(angle, 60); });
}
