#include "nvrtc_build.cuh"
constexpr unsigned kCount = 1 << 24;
constexpr const char* kSource =
    R"(extern "C" __global__ void bump(float* x) { x[blockIdx.x * 256 + threadIdx.x] += 1.f; })";

int main() {
  auto* x = zero_array<float>(kCount);
  cudaKernel_t kernel = nullptr;
  timed(20, [&](int step) {
    if (AFTER || step == 0) kernel = build_kernel(kSource);
    void* argument = static_cast<void*>(&x);
    CHECK(cudaLaunchKernel(kernel, kCount / 256, 256, &argument));
  });
}
