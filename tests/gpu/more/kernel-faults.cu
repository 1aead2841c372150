#include "case.cuh"
constexpr unsigned kCount = 1 << 22;

__global__ void prepare(float* x) { x[thread_index()] += 1.f; }
__global__ void scatter(const float* in, float* out, size_t stride) {
  out[thread_index() * stride] = in[thread_index()];
}
__global__ void finish(float* x) { x[thread_index()] *= 0.5f; }

int main() {
  auto* in = random_array<float>(kCount);
  auto* out = zero_array<float>(kCount);
  timed(200, [&](int step) {
    prepare<<<kCount / 256, 256>>>(in);
    scatter<<<kCount / 256, 256>>>(in, out, AFTER && step == 100 ? 4096 : 1);
    finish<<<kCount / 256, 256>>>(out);
  });
}
