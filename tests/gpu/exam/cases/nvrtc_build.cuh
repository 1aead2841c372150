#pragma once
#include <nvrtc.h>

#include <string>

#include "case.cuh"

// Compiles `source`, and returns its kernel called bump.
__attribute__((noinline)) inline cudaKernel_t build_kernel(const char* source) {
  nvrtcProgram program = nullptr;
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
