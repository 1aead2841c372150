#include "case.cuh"
constexpr unsigned kCount = 1 << 20, kTaps = 32;

__global__ void filter(float* x, int rounds, [[maybe_unused]] unsigned zero) {
  float history[kTaps];
#pragma unroll
  for (unsigned k = 0; k < kTaps; ++k) history[k] = x[thread_index()] + k;
  for (int round = 0; round < rounds; ++round)
#pragma unroll
    for (unsigned k = 0; k < kTaps; ++k) history[k] = 0.5f * history[(k + 1 + (AFTER ? zero : 0)) % kTaps] + 1.f;
  float sum = 0;
#pragma unroll
  for (const float value : history) sum += value;
  x[thread_index()] = sum;
}

int main() {
  auto* x = random_array<float>(kCount);
  timed(100, [&](int) { filter<<<kCount / 256, 256>>>(x, 20, 0); });
}
