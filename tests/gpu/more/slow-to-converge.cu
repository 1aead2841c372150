#include "case.cuh"
constexpr unsigned kCount = 1 << 20;

__global__ void converge(const float* rate, int* steps) {
  const float keep = 1.f - rate[blockIdx.x];
  int step = 0;
  for (float error = 1.f; error > 1e-4f; error *= keep) ++step;
  steps[thread_index()] = step;
}

int main() {
  const std::vector<float> rates(kCount / 256, AFTER ? 0.01f : 0.04f);
  auto* rate = zero_array<float>(rates.size());
  CHECK(cudaMemcpy(rate, rates.data(), rates.size() * sizeof(float), cudaMemcpyHostToDevice));
  auto* steps = zero_array<int>(kCount);
  timed(400, [&](int) { converge<<<kCount / 256, 256>>>(rate, steps); });
}
