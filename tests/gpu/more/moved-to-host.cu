#include <cmath>

#include "case.cuh"
constexpr unsigned kCount = 1 << 20;

__global__ void drift(float* x) { x[thread_index()] += 0.25f; }
__global__ void soften(float* x) { x[thread_index()] = tanhf(x[thread_index()]); }

__attribute__((noinline)) void soften_on_host(float* x) {
  std::vector<float> host = download(x, kCount);
  for (float& value : host) value = std::tanh(value);
  CHECK(cudaMemcpy(x, host.data(), kCount * sizeof(float), cudaMemcpyHostToDevice));
}

int main() {
  auto* x = random_array<float>(kCount, 1000, 1e-3f);
  timed(20, [&](int) {
    drift<<<kCount / 256, 256>>>(x);
    if (AFTER) return soften_on_host(x);
    soften<<<kCount / 256, 256>>>(x);
  });
}
