#include "case.cuh"
constexpr unsigned kCount = 1 << 20, kThreads = 256;

// Odd and even items take different paths. Before, each warp gets items of one kind.
__global__ void shade_items(float* items) {
  const unsigned t = threadIdx.x;
  const unsigned i = blockIdx.x * kThreads + (AFTER ? t : t % (kThreads / 2) * 2 + t / (kThreads / 2));
  float x = items[i];
  if (i % 2 == 0) {
    for (int k = 0; k < 1500; ++k) x = x * 0.99f + 0.01f;
  } else {
    for (int k = 0; k < 750; ++k) x = 2.5f * x * (1.f - x);
  }
  items[i] = x;
}

int main() {
  auto* items = random_array<float>(kCount, 1000, 1e-3f);
  timed(400, [&](int) { shade_items<<<kCount / kThreads, kThreads>>>(items); });
}
