#include "case.cuh"
constexpr unsigned kCount = 1 << 20;
constexpr size_t kPiece = AFTER ? kCount / 128 : kCount;

__global__ void consume(float* x) { x[thread_index()] += 1.f; }

int main() {
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, kCount * sizeof(float)));
  auto* x = zero_array<float>(kCount);
  timed(100, [&](int) {
    for (size_t at = 0; at < kCount; at += kPiece)
      CHECK(cudaMemcpy(x + at, host + at, kPiece * sizeof(float), cudaMemcpyHostToDevice));
    consume<<<kCount / 256, 256>>>(x);
  });
}
