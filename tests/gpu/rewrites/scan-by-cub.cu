#ifdef __NVCC__  // clang-tidy cannot parse CUB
#include <cub/device/device_scan.cuh>
#endif

#include "case.cuh"
constexpr unsigned kTile = 1024, kCount = kTile * kTile;

__global__ void count_children(const unsigned* cells, unsigned* counts, unsigned step) {
  counts[thread_index()] = mix(cells[thread_index()] + step) % 4;
}

__global__ void scan_tiles(const unsigned* in, unsigned* out, unsigned* totals) {
  __shared__ unsigned tile[kTile];
  const unsigned own = tile[threadIdx.x] = in[thread_index()];
  for (unsigned reach = 1; reach < kTile; reach *= 2) {
    __syncthreads();
    const unsigned earlier = threadIdx.x >= reach ? tile[threadIdx.x - reach] : 0;
    __syncthreads();
    tile[threadIdx.x] += earlier;
  }
  out[thread_index()] = tile[threadIdx.x] - own;
  if (totals != nullptr && threadIdx.x == kTile - 1) totals[blockIdx.x] = tile[threadIdx.x];
}

__global__ void add_starts(unsigned* offsets, const unsigned* starts) { offsets[thread_index()] += starts[blockIdx.x]; }

__global__ void link_children(unsigned* cells, const unsigned* offsets) {
  cells[thread_index()] = 3 * cells[thread_index()] + offsets[thread_index()];
}

int main() {
  auto *cells = random_array<unsigned>(kCount), *counts = zero_array<unsigned>(kCount);
  auto* offsets = AFTER ? counts : zero_array<unsigned>(kCount);
  [[maybe_unused]] auto* totals = AFTER ? nullptr : zero_array<unsigned>(kTile);
  unsigned long long keep_all = ~0ull;
  cudaMemPool_t pool;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  timed(2000, [&](int step) {
    count_children<<<kTile, kTile>>>(cells, counts, step);
#if AFTER && defined(__NVCC__)
    size_t bytes = 0;
    void* scratch = nullptr;
    CHECK(cub::DeviceScan::ExclusiveSum(scratch, bytes, counts, kCount));
    CHECK(cudaMallocAsync(&scratch, bytes, nullptr));
    CHECK(cub::DeviceScan::ExclusiveSum(scratch, bytes, counts, kCount));
    CHECK(cudaFreeAsync(scratch, nullptr));
#else
    scan_tiles<<<kTile, kTile>>>(counts, offsets, totals);
    scan_tiles<<<1, kTile>>>(totals, totals, nullptr);
    add_starts<<<kTile, kTile>>>(offsets, totals);
#endif
    link_children<<<kTile, kTile>>>(cells, offsets);
  });
  std::printf("last cell %u\n", download(cells, kCount).back());
}
