#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

struct Ascending {
  __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

int main() {
  auto* input = random_array<unsigned>(kCount, 1U << 30);
  auto* keys = zero_array<unsigned>(kCount);
  timed(40, [&](int) {
    CHECK(cudaMemcpyAsync(keys, input, kCount * sizeof(unsigned), cudaMemcpyDeviceToDevice));
#if AFTER
    thrust::sort(thrust::device, keys, keys + kCount, Ascending());
#else
    thrust::sort(thrust::device, keys, keys + kCount);
#endif
  });
}
