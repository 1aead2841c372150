#include "case.cuh"
constexpr unsigned kCount = 1 << 20;

__global__ void assign(unsigned* material, bool sorted) {
  material[thread_index()] = sorted ? thread_index() / (kCount / 2) : mix(thread_index()) % 2;
}

__global__ void bounce(const unsigned* material, float* light) {
  float x = light[thread_index()];
  if (material[thread_index()] == 0) {
    for (int k = 0; k < 1500; ++k) x = x * 0.99f + 0.01f;
  } else {
    for (int k = 0; k < 750; ++k) x = 2.5f * x * (1.f - x);
  }
  light[thread_index()] = x;
}

int main() {
  auto* material = zero_array<unsigned>(kCount);
  auto* light = random_array<float>(kCount, 1000, 1e-3f);
  assign<<<kCount / 256, 256>>>(material, !AFTER);
  timed(400, [&](int) { bounce<<<kCount / 256, 256>>>(material, light); });
}
