#include "case.cuh"
constexpr unsigned kWidth = 2048, kCount = kWidth * kWidth;

__global__ void diffuse(const float* in, float* out) {
  const unsigned i = thread_index();
  if (i < kWidth || i >= kCount - kWidth) return;
  const float below = AFTER ? in[i + 1] : in[i + kWidth];
  out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - kWidth] + below);
}

int main() {
  auto* in = random_array<float>(kCount, 1000, 1e-3f);
  auto* out = zero_array<float>(kCount);
  timed(1500, [&](int) { diffuse<<<kCount / 256, 256>>>(in, out); });
}
