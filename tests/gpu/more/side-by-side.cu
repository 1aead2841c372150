#include "case.cuh"
constexpr unsigned kThreads = 1024, kRounds = 2000;

// Two launches share each multiprocessor, so one alone takes half its time in the program.
__global__ void churn(unsigned* state, unsigned buckets) {
  unsigned value = state[thread_index()];
  for (unsigned round = 0; round < kRounds; ++round) {
    const unsigned mixed = mix(value + round);
    value += AFTER ? mixed % buckets : mixed & (buckets - 1);
  }
  state[thread_index()] = value;
}

int main() {
  int blocks = 0;
  CHECK(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
  unsigned* states[2];
  cudaStream_t streams[2];
  for (int i = 0; i < 2; ++i) {
    states[i] = random_array<unsigned>(blocks * kThreads);
    CHECK(cudaStreamCreate(&streams[i]));
  }
  timed(200, [&](int) {
    for (int i = 0; i < 2; ++i) churn<<<blocks, kThreads, 0, streams[i]>>>(states[i], 1024);
    CHECK(cudaDeviceSynchronize());
  });
  std::printf("checksum %u\n", download(states[1], 1)[0]);
}
