#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void advance(float* x) { x[thread_index()] += 1.f; }

int main() {
  auto* x = zero_array<float>(kCount);
  unsigned threads = AFTER ? 4096 : 1024;
  for (;; threads /= 2) {
    advance<<<kCount / threads, threads>>>(x);
    if (cudaGetLastError() == cudaSuccess) break;
  }
  timed(2000, [&](int) { advance<<<kCount / threads, threads>>>(x); });
}
