#include "case.cuh"
constexpr unsigned kStream = 1 << 26, kThreads = 1 << 15, kReads = 64, kTable = kThreads * kReads;

// Passes over far more memory than L2 holds, so the table is gone from it when `look_up` starts.
__global__ void age(float4* particles) { particles[thread_index()].x += 1.f; }

// Few warps, so each waits for its loads: in turn where the loop is not unrolled.
__global__ void look_up(const float* table, float* out) {
  float sum = 0;
#if AFTER
#pragma unroll 1
#else
#pragma unroll
#endif
  for (unsigned read = 0; read < kReads; ++read) sum += table[read * kThreads + thread_index()];
  out[thread_index()] = sum;
}

int main() {
  auto* particles = zero_array<float4>(kStream / 4);
  auto *table = random_array<float>(kTable), *out = zero_array<float>(kThreads);
  timed(1000, [&](int) {
    age<<<kStream / 4 / 256, 256>>>(particles);
    look_up<<<kThreads / 256, 256>>>(table, out);
  });
}
