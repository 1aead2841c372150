#include "case.cuh"
constexpr unsigned kCount = 1 << 22, kPieces = AFTER ? 64 : 1;

__global__ void relax_rows(float* x) { x[thread_index()] = 0.5f * x[thread_index()] + 1.f; }

int main() {
  auto* x = random_array<float>(kCount);
  timed(200, [&](int) {
    for (size_t piece = 0; piece < kPieces; ++piece)
      relax_rows<<<kCount / kPieces / 256, 256>>>(x + piece * (kCount / kPieces));
  });
}
