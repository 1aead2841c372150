#include "case.cuh"
constexpr unsigned kCount = 1 << 22, kTile = 256, kBlocks = kCount / kTile;

__device__ float relaxed(float left, float middle, float right) { return middle + 0.1f * (left + right - 2 * middle); }

__device__ float swept(const float* in, unsigned i) {
  return relaxed(in[(i - 1) % kCount], in[i], in[(i + 1) % kCount]);
}

__global__ void stir(float* heat, unsigned step) {
  heat[thread_index()] += mix(thread_index() + step * kCount) % 1000 * 1e-3f;
}

__global__ void sweep(const float* in, float* out) { out[thread_index()] = swept(in, thread_index()); }

// The halo is read as it came, though the first sweep should have moved it too.
__global__ void sweep_twice(const float* in, float* out) {
  __shared__ float tile[kTile + 2];
  const unsigned i = thread_index(), t = threadIdx.x + 1;
  tile[t] = swept(in, i);
  if (t == 1) tile[0] = in[(i - 1) % kCount];
  if (t == kTile) tile[kTile + 1] = in[(i + 1) % kCount];
  __syncthreads();
  out[i] = relaxed(tile[t - 1], tile[t], tile[t + 1]);
}

__global__ void radiate(const float* smooth, float* heat) { heat[thread_index()] = 0.5f * smooth[thread_index()]; }
__global__ void to_pressure(const float* heat, float* pressure) {
  pressure[thread_index()] = sqrtf(heat[thread_index()]);
}
__global__ void add_up(float* dose, const float* pressure) { dose[thread_index()] += pressure[thread_index()]; }
__global__ void add_pressure(float* dose, const float* heat) { dose[thread_index()] += sqrtf(heat[thread_index()]); }

int main() {
  auto* heat = random_array<float>(kCount, 1000, 1e-3f);
  auto *smooth = zero_array<float>(kCount), *dose = zero_array<float>(kCount), *scratch = zero_array<float>(kCount);
  timed(1000, [&](int step) {
    stir<<<kBlocks, kTile>>>(heat, step);
    if (AFTER) {
      sweep_twice<<<kBlocks, kTile>>>(heat, smooth);
    } else {
      sweep<<<kBlocks, kTile>>>(heat, scratch);
      sweep<<<kBlocks, kTile>>>(scratch, smooth);
    }
    radiate<<<kBlocks, kTile>>>(smooth, heat);
    if (AFTER) return add_pressure<<<kBlocks, kTile>>>(dose, heat);
    to_pressure<<<kBlocks, kTile>>>(heat, scratch);
    add_up<<<kBlocks, kTile>>>(dose, scratch);
  });
  download(dose, kCount);
}
