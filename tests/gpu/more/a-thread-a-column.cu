#include "case.cuh"
constexpr unsigned kRows = 8192, kColumns = 2048, kParts = AFTER ? 1 : 32;

__global__ void column_maxima(const unsigned* in, unsigned* out) {
  __shared__ unsigned parts[kParts][32];
  const unsigned column = blockIdx.x * 32 + threadIdx.x;
  unsigned most = 0;
  for (unsigned row = threadIdx.y; row < kRows; row += kParts) most = max(most, in[row * kColumns + column]);
  parts[threadIdx.y][threadIdx.x] = most;
  __syncthreads();
  if (threadIdx.y != 0) return;
  for (unsigned part = 1; part < kParts; ++part) most = max(most, parts[part][threadIdx.x]);
  out[column] = most;
}

int main() {
  auto* in = random_array<unsigned>(kRows * kColumns, 1 << 30);
  auto* out = zero_array<unsigned>(kColumns);
  timed(300, [&](int) { column_maxima<<<kColumns / 32, dim3(32, kParts)>>>(in, out); });
}
