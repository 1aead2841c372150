#include <cublas_v2.h>

#include "case.cuh"
constexpr unsigned kSites = 2048;

// Diffusion, and a drift of one part in fifty towards later sites.
__global__ void make_coupling(float* matrix) {
  const int row = thread_index() / kSites, column = thread_index() % kSites;
  matrix[thread_index()] = expf(-0.5f * abs(row - column)) * (column < row ? 1.02f : 1.f) / 5;
}

__global__ void multiply(const float* matrix, const float* level, float* product) {
  const unsigned row = thread_index() / 32;
  float sum = 0;
  for (unsigned column = threadIdx.x % 32; column < kSites; column += 32)
    sum += matrix[row * kSites + column] * level[column];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) product[row] = sum;
}

__global__ void add_product(float* inflow, const float* product) { inflow[thread_index()] += product[thread_index()]; }

__global__ void rain(float* inflow, unsigned step) {
  inflow[thread_index()] = mix(thread_index() + step * kSites) % 1000 * 1e-3f;
}

__global__ void saturate_level(const float* inflow, float* level) {
  level[thread_index()] = inflow[thread_index()] / (1 + 0.1f * inflow[thread_index()]);
}

int main() {
  auto *matrix = zero_array<float>(kSites * kSites), *level = random_array<float>(kSites, 1000, 1e-3f);
  auto *inflow = zero_array<float>(kSites), *product = zero_array<float>(kSites);
  make_coupling<<<kSites * kSites / 256, 256>>>(matrix);
  cublasHandle_t blas;
  if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) return 1;
  timed(3000, [&](int step) {
    rain<<<kSites / 256, 256>>>(inflow, step);
    if (AFTER) {
      const float one = 1;
      cublasSgemv(blas, CUBLAS_OP_N, kSites, kSites, &one, matrix, kSites, level, 1, &one, inflow, 1);
    } else {
      multiply<<<kSites * 32 / 256, 256>>>(matrix, level, product);
      add_product<<<kSites / 256, 256>>>(inflow, product);
    }
    saturate_level<<<kSites / 256, 256>>>(inflow, level);
  });
  download(level, kSites);
}
