#include "case.cuh"
constexpr unsigned kSide = 2048, kTile = 32, kRows = 4;

__global__ void multiply(const float* a, const float* b, float* c) {
  const unsigned column = blockIdx.x * kTile + threadIdx.x, top = blockIdx.y * kTile + threadIdx.y * kRows;
  if (AFTER) {
    for (unsigned row = top; row < top + kRows; ++row) {
      float sum = 0;
      for (unsigned k = 0; k < kSide; ++k) sum += a[row * kSide + k] * b[k * kSide + column];
      c[row * kSide + column] = sum;
    }
    return;
  }
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  float sums[kRows] = {};
  for (unsigned start = 0; start < kSide; start += kTile) {
    for (unsigned r = 0; r < kRows; ++r) {
      left[threadIdx.y * kRows + r][threadIdx.x] = a[(top + r) * kSide + start + threadIdx.x];
      right[threadIdx.y * kRows + r][threadIdx.x] = b[(start + threadIdx.y * kRows + r) * kSide + column];
    }
    __syncthreads();
    for (unsigned k = 0; k < kTile; ++k) {
      for (unsigned r = 0; r < kRows; ++r) sums[r] += left[threadIdx.y * kRows + r][k] * right[k][threadIdx.x];
    }
    __syncthreads();
  }
  for (unsigned r = 0; r < kRows; ++r) c[(top + r) * kSide + column] = sums[r];
}

int main() {
  auto* a = random_array<float>(kSide * kSide, 7);
  auto* b = random_array<float>(kSide * kSide, 5);
  auto* c = zero_array<float>(kSide * kSide);
  timed(30, [&](int) { multiply<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kTile / kRows)>>>(a, b, c); });
}
