// Steps that call CUDA. Like many programs, they ignore errors: only `sync,check` does not.
#include <cuda_runtime_api.h>

#include <array>
#include <fstream>
#include <sstream>

#include "standin/machine.h"
#include "standin/script.h"
#include "standin/simulation.h"

// As nvcc arranges it, each kernel has a host stub of the same name, and the stub makes the launch.
#define STANDIN_KERNEL(name)                                                                                      \
  void name(standin::Launch* launch, cudaStream_t stream) {                                                       \
    void* argument = &launch->behaviour;                                                                          \
    cudaLaunchKernel(reinterpret_cast<void*>(name), launch->grid, launch->block, &argument, launch->shared_bytes, \
                     stream);                                                                                     \
  }
STANDIN_KERNEL(scale)
STANDIN_KERNEL(reduce)
STANDIN_KERNEL(foreign)

namespace standin {
namespace {

struct Kernel {
  void (*stub)(Launch*, cudaStream_t);
  CUfunc_st function;
};

Kernel& kernel_named(const std::string& name) {
  static auto* const kernels = [] {
    auto* all = new std::map<std::string, Kernel>{{"scale", {scale}}, {"reduce", {reduce}}, {"foreign", {foreign}}};
    for (auto& [each, kernel] : *all) {
      kernel.function = {"_Z" + std::to_string(each.size()) + each + "PN7standin6LaunchEP11CUstream_st",
                         each != "foreign"};
      standinRegisterKernel(reinterpret_cast<void*>(kernel.stub), &kernel.function);
    }
    return all;
  }();
  return kernels->at(name);
}

cudaStream_t stream_of(const Step& step) {
  return reinterpret_cast<cudaStream_t>(step.number("stream", 0) * kStreamSpacing);
}

Launch launch_of(const Step& step) {
  return {.function = &kernel_named(step.subject).function,
          .grid = dim3(step.number("grid", 264)),
          .block = dim3(step.number("block", 256)),
          .shared_bytes = static_cast<unsigned>(step.number("shared", 0)),
          .behaviour = {.ns = static_cast<uint64_t>(1000 * step.number("us", 10)),
                        .faults = step.has("fault"),
                        .page_faults = static_cast<uint64_t>(step.number("page_faults", 0)),
                        .page_fault_ns = static_cast<uint64_t>(1000 * step.number("paging_us", 0))}};
}

void launch_kernel(const Step& step) {
  Launch launch = launch_of(step);
  kernel_named(step.subject).stub(&launch, stream_of(step));  // site: launch
}

void launch_through_driver(const Step& step) {
  Launch launch = launch_of(step);
  CUfunc_st* function = step.has("symbol") ? new CUfunc_st{step.options.at("symbol")} : launch.function;
  void* argument = &launch.behaviour;
  cuLaunchKernel(function, launch.grid.x, 1, 1, launch.block.x, 1, 1, 0, stream_of(step), &argument, nullptr);
}

void launch_graph(const Step& step) {
  CUgraphExec_st graph{std::vector(step.number("nodes", 1), launch_of(step))};
  cudaGraphLaunch(&graph, stream_of(step));
}

CUgraphExec captured_graph = nullptr;

void end_capture(const Step& step) {
  CUgraph graph = nullptr;
  cuStreamEndCapture(stream_of(step), &graph);
  if (step.has("clone")) cuGraphClone(&graph, graph);
  cuGraphInstantiateWithFlags(&captured_graph, graph, 0);
}

void* allocate_memory(const std::string& kind, size_t bytes) {
  static char pageable = 0;
  void* pointer = &pageable;
  if (kind == "device") cudaMalloc(&pointer, bytes);
  if (kind == "pinned") cudaHostAlloc(&pointer, bytes, 0);
  if (kind == "managed") cudaMallocManaged(&pointer, bytes, cudaMemAttachGlobal);
  if (kind == "peer") {
    cudaSetDevice(1);
    cudaMalloc(&pointer, bytes);
    cudaSetDevice(0);
  }
  return pointer;
}

void copy_memory(const Step& step) {
  const size_t bytes = step.number();
  const void* from = allocate_memory(step.options.at("from"), bytes);
  cudaMemcpy(allocate_memory(step.options.at("to"), bytes), from, bytes, cudaMemcpyDefault);
}

void synchronise(const Step& step) {
  const cudaError_t status = cudaDeviceSynchronize();
  require(status == cudaSuccess || !step.has("check"), "CUDA error " + std::to_string(status));
}

void load_image(const Image& image) {
  CUlibrary library = nullptr;
  cuLibraryLoadData(&library, &image, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

void load_cubin(const Step& step) {
  std::ostringstream bytes;
  bytes << std::ifstream(step.subject).rdbuf();
  load_image({.cubin = bytes.str()});
}

const Verbs kCudaVerbs{
    {"init", [](const Step&) { cuInit(0); }},
    {"context", [](const Step&) { cudaFree(nullptr); }},
    {"device", [](const Step& step) { cudaSetDevice(static_cast<int>(step.number())); }},
    {"launch", launch_kernel},
    {"driver_launch", launch_through_driver},
    {"graph", launch_graph},
    {"begin_capture", [](const Step& step) { cuStreamBeginCapture(stream_of(step), CU_STREAM_CAPTURE_MODE_GLOBAL); }},
    {"end_capture", end_capture},
    {"update_first_node",
     [](const Step& step) { captured_graph->nodes.at(0).function = &kernel_named(step.subject).function; }},
    {"launch_captured", [](const Step& step) { cudaGraphLaunch(captured_graph, stream_of(step)); }},
    {"allocate", [](const Step& step) { cudaFree(allocate_memory(step.subject, step.number("bytes", 1024))); }},
    {"copy", copy_memory},
    {"memset", [](const Step& step) { cudaMemset(allocate_memory("device", step.number()), 0, step.number()); }},
    {"sync", synchronise},
    {"query", [](const Step& step) { cudaStreamQuery(stream_of(step)); }},
    {"which_device",
     [](const Step&) {
       int device = 0;
       cudaGetDevice(&device);
     }},
    {"last_error", [](const Step&) { cudaGetLastError(); }},
    {"compile", [](const Step& step) { load_image({.compile_ns = static_cast<uint64_t>(1'000'000 * step.number())}); }},
    {"cubin", load_cubin},
    {"blocking_sync", [](const Step&) { cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync); }},
    {"stack_limit", [](const Step& step) { cudaDeviceSetLimit(cudaLimitStackSize, step.number()); }},
    {"prefer_shared", [](const Step&) { cudaDeviceSetCacheConfig(cudaFuncCachePreferShared); }},
    {"reset", [](const Step&) { cudaDeviceReset(); }},
    {"machine", [](const Step& step) { change_setting(machine_folder(), step.subject, step.options.at("to")); }},
};

}  // namespace
}  // namespace standin
