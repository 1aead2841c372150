// The worst case for any tracing: the host does nothing but launch kernels that do nothing.
// It prints the time of its median batch, which a busy machine disturbs far less than the total.
// Usage: empty_launches [LAUNCHES]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void nothing() {}

int main(int count, char** words) {
  constexpr int kLaunches = 500;
  const long batches = count > 1 ? std::max(std::atol(words[1]) / kLaunches, 1L) : 101;
  std::vector<double> times;
  for (long batch = 0; batch < batches; ++batch) {
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < kLaunches; ++launch) nothing<<<1, 32>>>();
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  std::fprintf(stderr, "elapsed_ms %.4f\n", times[batches / 2]);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
