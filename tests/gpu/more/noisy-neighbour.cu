#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "case.cuh"
constexpr unsigned kCount = 1 << 20;

__global__ void grind(float* x) {
  float value = x[thread_index()];
  for (int k = 0; k < 10000; ++k) value = value * 0.99f + 0.01f;
  x[thread_index()] = value;
}

// Somebody else's job, which the probe is not in. It keeps the GPU busy from the return until it is killed.
pid_t start_neighbour() {
  std::array<int, 2> ready{};
  if (pipe(ready.data()) != 0) std::exit(1);
  const pid_t neighbour = fork();
  char byte = 0;
  if (neighbour != 0) return read(ready[0], &byte, 1) == 1 ? neighbour : 0;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  unsetenv("CUDA_INJECTION64_PATH");
  auto* x = zero_array<float>(kCount);
  for (bool told = false; told || write(ready[1], &byte, 1) == 1; told = true) {
    for (int i = 0; i < 10; ++i) grind<<<kCount / 256, 256>>>(x);
    CHECK(cudaDeviceSynchronize());
  }
  std::exit(1);
}

int main() {
  static const pid_t kNeighbour = AFTER ? start_neighbour() : 0;
  std::atexit([] {
    if (kNeighbour > 0 && kill(kNeighbour, SIGKILL) == 0) waitpid(kNeighbour, nullptr, 0);
  });
  auto* x = zero_array<float>(kCount);
  timed(400, [&](int) { grind<<<kCount / 256, 256>>>(x); });
}
