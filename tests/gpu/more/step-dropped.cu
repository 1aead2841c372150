#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void diffuse(float* x) { x[thread_index()] = 0.9f * x[thread_index()] + 1.f; }
__global__ void clamp_values(float* x) { x[thread_index()] = fminf(x[thread_index()], 5.f); }

int main() {
  auto* x = random_array<float>(kCount);
  timed(500, [&](int) {
    diffuse<<<kCount / 256, 256>>>(x);
    if (!AFTER) clamp_values<<<kCount / 256, 256>>>(x);
  });
}
