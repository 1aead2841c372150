#include "case.cuh"
constexpr unsigned kCount = 1 << 18;

__global__ void total(const float* in, float* sum) {
  float x = in[thread_index()];
  if (AFTER) {
    for (int step = 16; step > 0; step /= 2) x += __shfl_down_sync(~0U, x, step);
    if (threadIdx.x % 32 != 0) return;
  }
  atomicAdd(sum, x);
}

int main() {
  auto* in = random_array<float>(kCount, 1000, 1e-3f);
  auto* sum = zero_array<float>(1);
  timed(200, [&](int) {
    CHECK(cudaMemsetAsync(sum, 0, sizeof(float)));
    total<<<kCount / 256, 256>>>(in, sum);
  });
}
