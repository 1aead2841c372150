#include "case.cuh"
constexpr unsigned kCount = 1 << 22, kBlocks = kCount / 256;

__device__ float block_sum(float value) {
  __shared__ float of_warp[8];
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_down_sync(~0u, value, lanes);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  float sum = 0;
  for (const float part : of_warp) sum += part;
  return sum;
}

__global__ void find_direction(const float* residual, const float* source, float* direction) {
  const unsigned i = thread_index();
  direction[i] = 0.5f * residual[(i + 1) % kCount] - source[i];
}

__global__ void update(float* residual, const float* direction) {
  residual[thread_index()] -= 0.125f * direction[thread_index()];
}

__global__ void square(const float* residual, float* squares) {
  squares[thread_index()] = residual[thread_index()] * residual[thread_index()];
}

__global__ void sum_blocks(const float* values, unsigned count, float* sums) {
  float sum = 0;
  for (unsigned i = thread_index(); i < count; i += gridDim.x * blockDim.x) sum += values[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void update_and_measure(float* norm, const float* direction, float* residual) {
  const float value = residual[thread_index()] -= 0.125f * direction[thread_index()];
  const float sum = block_sum(value * value);
  if (threadIdx.x == 0) atomicAdd(norm, sum);
}

__global__ void normalize(float* residual, const float* norm) { residual[thread_index()] *= rsqrtf(*norm / kCount); }

int main() {
  auto* residual = random_array<float>(kCount, 1000, 1e-3f);
  auto* source = random_array<float>(kCount, 777, 1e-3f);
  auto* squares = AFTER ? nullptr : zero_array<float>(kCount);
  auto* sums = AFTER ? nullptr : zero_array<float>(kBlocks);
  auto *direction = zero_array<float>(kCount), *norm = zero_array<float>(1);
  timed(1000, [&](int) {
    find_direction<<<kBlocks, 256>>>(residual, source, direction);
    if (AFTER) {
      CHECK(cudaMemsetAsync(norm, 0, sizeof(float)));
      update_and_measure<<<kBlocks, 256>>>(norm, direction, residual);
    } else {
      update<<<kBlocks, 256>>>(residual, direction);
      square<<<kBlocks, 256>>>(residual, squares);
      sum_blocks<<<kBlocks, 256>>>(squares, kCount, sums);
      sum_blocks<<<1, 256>>>(sums, kBlocks, norm);
    }
    normalize<<<kBlocks, 256>>>(residual, norm);
  });
  std::printf("mean square %.3f\n", download(norm, 1)[0] / kCount);
}
