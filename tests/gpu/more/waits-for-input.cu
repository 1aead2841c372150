#include <unistd.h>

#include <nvtx3/nvToolsExt.h>

#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void train(float* x) { x[thread_index()] += 1.f; }

__attribute__((noinline)) void fetch_batch() {
  if (AFTER && usleep(500) != 0) std::exit(1);  // a signal would end the sleep early
}

int main() {
  nvtxRangePushA("whole");
  auto* x = zero_array<float>(kCount);
  timed(300, [&](int) {
    fetch_batch();
    nvtxRangePushA("step");
    train<<<kCount / 256, 256>>>(x);
    nvtxRangePop();
  });
  nvtxRangePop();
}
