#include "nvrtc_build.cuh"
constexpr unsigned kCount = 1 << 22;

int main() {
  const std::string source = std::string("using Real = ") + (AFTER ? "double" : "float") + R"(;
    extern "C" __global__ void bump(float* x) {
      float value = x[blockIdx.x * 256 + threadIdx.x];
      for (int i = 0; i < 100; ++i) value = Real(0.7) * value + Real(0.1);
      x[blockIdx.x * 256 + threadIdx.x] = value;
    })";
  auto* x = zero_array<float>(kCount);
  cudaKernel_t kernel = build_kernel(source.c_str());
  void* argument = static_cast<void*>(&x);
  timed(1000, [&](int) { CHECK(cudaLaunchKernel(kernel, kCount / 256, 256, &argument)); });
}
