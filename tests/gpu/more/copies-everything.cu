#include "case.cuh"
constexpr unsigned kCount = 1 << 22;

__global__ void evolve(float* x) { x[thread_index()] += 1.f; }

int main() {
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, kCount * sizeof(float)));
  auto* x = zero_array<float>(kCount);
  timed(200, [&](int) {
    evolve<<<kCount / 256, 256>>>(x);
    CHECK(cudaMemcpy(host, x, (AFTER ? kCount : kCount / 16) * sizeof(float), cudaMemcpyDeviceToHost));
  });
}
