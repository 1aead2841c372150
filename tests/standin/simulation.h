// What stands in for device code. The program hands these to the driver where it would hand over the real thing.
#pragma once

#include <cuda.h>
#include <vector_types.h>

#include <cstdint>
#include <string>
#include <vector>

// A CUfunction points to one of these.
struct CUfunc_st {
  std::string symbol;
  bool has_code = true;       // for this GPU
  CUmodule module = nullptr;  // if it is one of kernels.cu or links.cu
  std::vector<std::pair<size_t, size_t>> parameters;
};

// A CUmodule points to one of these.
struct CUmod_st {
  float* gain;
  bool slow, flawed, gained;  // the builds of links.cu
};

namespace standin {

// A stream's handle is its number times this, which leaves room for CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
constexpr uintptr_t kStreamSpacing = 16;

// A kernel's only argument: what it does.
struct Behaviour {
  uint64_t ns = 0;
  bool faults = false;
  uint64_t page_faults = 0, page_fault_ns = 0;  // the time comes on top of `ns`
};

struct Launch {
  CUfunction function = nullptr;
  dim3 grid, block;
  unsigned shared_bytes = 0;
  Behaviour behaviour;
  std::string arguments;            // of a module's kernel, in place of that
  CUDA_HOST_NODE_PARAMS on_host{};  // for a graph's node with no function
  uint64_t node = 0;                // in a graph, its id for CUPTI
  CUaccessPolicyWindow window{};
  unsigned preferred_cluster = 0;
};

// What cuLibraryLoadData loads.
struct Image {
  uint64_t compile_ns = 0;  // PTX, if not zero
  std::string cubin;
};

}  // namespace standin

// A CUgraphNode points to one of these.
struct CUgraphNode_st {
  standin::Launch launch;
  CUgraphNode original = nullptr;
  std::vector<void*> parameters;
};

// A CUgraphExec points to one of these: kernels that run in turn.
struct CUgraphExec_st {
  std::vector<standin::Launch> nodes;
};

// The runtime's counterpart of __cudaRegisterFunction.
extern "C" void standinRegisterKernel(const void* host_stub, CUfunction function);
