#include <cuda.h>
#include <nvrtc.h>

#include <array>

#include "case.cuh"
constexpr unsigned kCount = 1 << 22;
constexpr const char* kSource =
    R"(extern "C" __global__ void tick(float* x) { x[blockIdx.x * 256 + threadIdx.x] += 1; })";

std::vector<char> compile() {
  cudaDeviceProp device{};
  CHECK(cudaGetDeviceProperties(&device, 0));
  std::array<char, 32> arch{};
  std::snprintf(arch.data(), arch.size(), "-arch=sm_%d%d", device.major, device.minor);
  const char* option = arch.data();
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, kSource, "tick.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 1, &option);
  size_t size = 0;
  nvrtcGetCUBINSize(program, &size);
  std::vector<char> cubin(size);
  nvrtcGetCUBIN(program, cubin.data());
  return cubin;
}

int main() {
  const std::vector<char> cubin = compile();
  auto* x = zero_array<float>(kCount);
  std::array<void*, 1> arguments{static_cast<void*>(&x)};
  CUfunction tick = nullptr;
  timed(1000, [&](int step) {
    CUmodule module = nullptr;
    if ((AFTER || step == 0) && (cuModuleLoadData(&module, cubin.data()) || cuModuleGetFunction(&tick, module, "tick")))
      std::exit(1);
    cuLaunchKernel(tick, kCount / 256, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr);
  });
}
