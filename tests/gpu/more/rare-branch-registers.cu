#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void transport(const float* in, float* out, [[maybe_unused]] int repairs) {
  float x = in[thread_index()];
#if AFTER
  if (x < 0) {  // never
    constexpr int kTerms = 100;
    float term[kTerms];
#pragma unroll
    for (int k = 0; k < kTerms; ++k) term[k] = in[k];
    for (int round = 0; round < repairs; ++round)
#pragma unroll
      for (int k = 0; k < kTerms; ++k) term[k] += term[(k + 7) % kTerms] * x;
#pragma unroll
    for (const float value : term) x += value;
  }
#endif
  out[thread_index()] = x + 1.f;
}

int main() {
  auto* in = random_array<float>(kCount);
  auto* out = zero_array<float>(kCount);
  timed(500, [&](int) { transport<<<kCount / 256, 256>>>(in, out, 3); });
}
