#include <nvrtc.h>

#include <string>

#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__attribute__((noinline)) cudaKernel_t build_kernel() {
  nvrtcProgram program = nullptr;
  const char* source = R"(extern "C" __global__ void bump(float* x) { x[blockIdx.x * 256 + threadIdx.x] += 1.f; })";
  cudaDeviceProp device{};
  CHECK(cudaGetDeviceProperties(&device, 0));
  const std::string arch = "-arch=sm_" + std::to_string(device.major * 10 + device.minor);
  const char* option = arch.c_str();
  size_t size = 0;
  nvrtcCreateProgram(&program, source, "bump.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 1, &option);
  nvrtcGetCUBINSize(program, &size);
  std::vector<char> cubin(size);
  nvrtcGetCUBIN(program, cubin.data());
  nvrtcDestroyProgram(&program);
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  CHECK(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cudaLibraryGetKernel(&kernel, library, "bump"));
  return kernel;
}

int main() {
  auto* x = zero_array<float>(kCount);
  cudaKernel_t kernel = nullptr;
  timed(20, [&](int step) {
    if (AFTER || step == 0) kernel = build_kernel();
    void* argument = static_cast<void*>(&x);
    CHECK(cudaLaunchKernel(kernel, kCount / 256, 256, &argument));
  });
}
