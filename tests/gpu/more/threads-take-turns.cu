#include <thread>

#include "case.cuh"
constexpr unsigned kCount = 1 << 16;

__global__ void churn(float* x) {
  float value = x[thread_index()];
  for (int i = 0; i < 4000; ++i) value = 3.7f * value * (1.f - value);
  x[thread_index()] = value;
}

void work() {
  cudaStream_t stream = nullptr;
  float* x = nullptr;
  if (!AFTER) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaMalloc(&x, kCount * sizeof(float)));
  cudaLaunchConfig_t launch{};
  launch.gridDim = 8;
  launch.blockDim = 128;
  launch.stream = stream;
  for (int step = 0; step < 500; ++step) CHECK(cudaLaunchKernelEx(&launch, churn, x));
  CHECK(cudaStreamSynchronize(stream));
}

// All the threads race to start CUDA.
int main() {
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
}
