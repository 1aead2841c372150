// Loading code, and launching it alone or in a graph.
#include <cstdlib>
#include <thread>

#include "standin/driver.h"
#include "standin/simulation.h"

namespace standin {
namespace {

constexpr unsigned kMostBlockThreads = 1024;
constexpr uint64_t kPageBytes = 64 << 10;

void emit_page_faults(const Behaviour& behaviour, uint64_t start) {
  const uint64_t end = start + behaviour.page_fault_ns;
  const auto count = [&](CUpti_ActivityUnifiedMemoryCounterKind kind, uint64_t value) {
    emit(CUpti_ActivityUnifiedMemoryCounter3{CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, kind, value, start, end}, end);
  };
  count(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, behaviour.page_faults);
  count(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, behaviour.page_faults * kPageBytes);
}

bool launches_block() {
  static const char* const value = std::getenv("CUDA_LAUNCH_BLOCKING");
  return value != nullptr && *value == '1';
}

CUresult run_kernel(const Launch& launch, CUstream stream, uint32_t graph) {
  const Behaviour& behaviour = launch.behaviour;
  const Slot slot = enqueue(stream, behaviour.ns + behaviour.page_fault_ns, behaviour.faults);
  if (behaviour.page_faults > 0) emit_page_faults(behaviour, slot.start);
  emit_in_slot(CUpti_ActivityKernel10{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                      .registersPerThread = 32,
                                      .gridX = static_cast<int32_t>(launch.grid.x),
                                      .gridY = static_cast<int32_t>(launch.grid.y),
                                      .gridZ = static_cast<int32_t>(launch.grid.z),
                                      .blockX = static_cast<int32_t>(launch.block.x),
                                      .blockY = static_cast<int32_t>(launch.block.y),
                                      .blockZ = static_cast<int32_t>(launch.block.z),
                                      .dynamicSharedMemory = static_cast<int32_t>(launch.shared_bytes),
                                      .name = launch.function->symbol.c_str(),
                                      .graphId = graph},
               slot);
  return launches_block() ? wait_until(slot.done) : CUDA_SUCCESS;
}

void compile(uint64_t ns) {
  const uint64_t start = now();
  std::this_thread::sleep_for(std::chrono::nanoseconds(ns));
  emit(CUpti_ActivityJit2{.kind = CUPTI_ACTIVITY_KIND_JIT,
                          .jitEntryType = CUPTI_ACTIVITY_JIT_ENTRY_PTX_TO_CUBIN,
                          .jitOperationType = CUPTI_ACTIVITY_JIT_OPERATION_COMPILE,
                          .start = start,
                          .end = now(),
                          .correlationId = correlation().id});
}

void load_module(const std::string& cubin) {
  const uint64_t start = now();
  CUpti_ModuleResourceData module{.moduleId = 1, .cubinSize = cubin.size(), .pCubin = cubin.data()};
  const CUpti_ResourceData resource{.context = current_context(), .resourceDescriptor = &module};
  announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
  emit(CUpti_ActivityOverhead3{.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                               .overheadKind = CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING,
                               .start = start,
                               .end = now()});
}

}  // namespace
}  // namespace standin

using namespace standin;

// Needs no context, so it may compile before the first one exists.
CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* /*jitOptions*/,
                           void** /*jitOptionsValues*/, unsigned /*numJitOptions*/, CUlibraryOption* /*libraryOptions*/,
                           void** /*libraryOptionValues*/, unsigned /*numLibraryOptions*/) {
  return api_call(STANDIN_DRIVER_API(cuLibraryLoadData), cuLibraryLoadData_params{library, code}, [&] {
    if (!standinTracing()->initialised) return CUDA_ERROR_NOT_INITIALIZED;
    const auto& image = *static_cast<const Image*>(code);
    if (image.compile_ns > 0) compile(image.compile_ns);
    if (!image.cubin.empty()) load_module(image.cubin);
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void** kernelParams, void** extra) {
  Api api = STANDIN_DRIVER_API(cuLaunchKernel);
  api.symbol = f->symbol.c_str();
  const cuLaunchKernel_params parameters{f,         gridDimX,       gridDimY, gridDimZ,     blockDimX, blockDimY,
                                         blockDimZ, sharedMemBytes, hStream,  kernelParams, extra};
  return call_in_context(api, parameters, [&] {
    if (blockDimX * blockDimY * blockDimZ > kMostBlockThreads) return CUDA_ERROR_INVALID_VALUE;
    return run_kernel({f, dim3(gridDimX, gridDimY, gridDimZ), dim3(blockDimX, blockDimY, blockDimZ), sharedMemBytes,
                       *static_cast<const Behaviour*>(kernelParams[0])},
                      hStream, 0);
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return call_in_context(STANDIN_DRIVER_API(cuGraphLaunch), cuGraphLaunch_params{hGraphExec, hStream}, [&] {
    for (const Launch& node : hGraphExec->nodes) run_kernel(node, hStream, 1);
    return launches_block() ? context_status() : CUDA_SUCCESS;
  });
}
