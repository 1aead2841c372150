#include "case.cuh"
constexpr unsigned kCount = 1 << 22;

__global__ void soft_plus(const float* in, float* out) {
  const float x = in[thread_index()];
  out[thread_index()] = AFTER ? __expf(x) / (1.f + __expf(x)) : 1.f / (1.f + __expf(-x));
}

int main() {
  auto* in = random_array<float>(kCount, 1000, 0.09f);
  auto* out = zero_array<float>(kCount);
  timed(1500, [&](int) { soft_plus<<<kCount / 256, 256>>>(in, out); });
}
