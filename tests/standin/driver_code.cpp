// Loading code, and launching it alone or in a graph.
#include <cstdlib>
#include <cstring>
#include <span>
#include <thread>

#include "standin/launching.h"
#include "standin/machine.h"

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
  if (launch.function == nullptr) {
    launch.on_host.fn(launch.on_host.userData);
    return CUDA_SUCCESS;
  }
  const bool in_module = launch.function->module != nullptr, link = in_module && is_link(launch.function->symbol);
  const Behaviour behaviour = link ? cost_of_link(launch, stream) : in_module ? execute(launch) : launch.behaviour;
  const Slot slot = enqueue(stream, behaviour.ns + behaviour.page_fault_ns, behaviour.faults);
  if (link) take_effect_at(slot, effect_of_link(launch));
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
                                      .graphNodeId = launch.node,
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

std::map<CUstream, CUaccessPolicyWindow> stream_windows;

CUresult start_launch(Launch launch, CUstream stream, void** parameters, void** extra) {
  if (launch.block.x * launch.block.y * launch.block.z > kMostBlockThreads) return CUDA_ERROR_INVALID_VALUE;
  if (launch.function->module == nullptr) launch.behaviour = *static_cast<const Behaviour*>(parameters[0]);
  if (launch.window.num_bytes == 0 && stream_windows.contains(stream)) launch.window = stream_windows.at(stream);
  for (size_t i = 0; const auto& [offset, size] : launch.function->parameters) {
    launch.arguments.resize(offset + size);
    std::memcpy(&launch.arguments[offset],
                parameters != nullptr ? parameters[i++] : static_cast<char*>(extra[1]) + offset, size);
  }
  return recorded_in_graph(launch, stream) ? CUDA_SUCCESS : run_kernel(launch, stream, 0);
}

}  // namespace

void announce_module(const std::string& cubin) {
  const uint64_t start = now();
  CUpti_ModuleResourceData module{.moduleId = 1, .cubinSize = cubin.size(), .pCubin = cubin.data()};
  const CUpti_ResourceData resource{.context = current_context(), .resourceDescriptor = &module};
  announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
  emit(CUpti_ActivityOverhead3{.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                               .overheadKind = CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING,
                               .start = start,
                               .end = now()});
}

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
    if (!image.cubin.empty()) announce_module(image.cubin);
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void** kernelParams, void** extra) {
  Api api = STANDIN_DRIVER_API(cuLaunchKernel);
  api.symbol = f->symbol.c_str();
  cuLaunchKernel_params parameters{f,         gridDimX,       gridDimY, gridDimZ,     blockDimX, blockDimY,
                                   blockDimZ, sharedMemBytes, hStream,  kernelParams, extra};
  return call_in_context(api, parameters, [&] {
    return start_launch(
        {parameters.f, dim3(gridDimX, gridDimY, gridDimZ), dim3(blockDimX, blockDimY, blockDimZ), sharedMemBytes},
        hStream, kernelParams, extra);
  });
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                                   CUstream hStream, void** kernelParams) {
  cuLaunchCooperativeKernel_params given{f,         gridDimX,  gridDimY,       gridDimZ, blockDimX,
                                         blockDimY, blockDimZ, sharedMemBytes, hStream,  kernelParams};
  return call_in_context(STANDIN_DRIVER_API(cuLaunchCooperativeKernel), given, [&] {
    return start_launch({given.f, dim3(given.gridDimX), dim3(given.blockDimX), sharedMemBytes}, hStream, kernelParams,
                        nullptr);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  cuLaunchKernelEx_params parameters{config, f, kernelParams, extra};
  return call_in_context(STANDIN_DRIVER_API(cuLaunchKernelEx), parameters, [&] {
    Launch launch{parameters.f, dim3(config->gridDimX), dim3(config->blockDimX), config->sharedMemBytes};
    for (const CUlaunchAttribute& given : std::span(config->attrs, config->numAttrs)) {
      if (given.id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) launch.window = given.value.accessPolicyWindow;
      if (given.id == kPreferredCluster) launch.preferred_cluster = given.value.clusterDim.x;
    }
    return start_launch(launch, config->hStream, kernelParams, extra);
  });
}

// The access-policy window is the only attribute that they know.
CUresult cuStreamSetAttribute(CUstream hStream, CUstreamAttrID /*attr*/, const CUstreamAttrValue* value) {
  stream_windows[hStream] = value->accessPolicyWindow;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetAttribute(CUstream hStream, CUstreamAttrID /*attr*/, CUstreamAttrValue* value_out) {
  value_out->accessPolicyWindow =
      stream_windows.contains(hStream) ? stream_windows.at(hStream) : CUaccessPolicyWindow{};
  return CUDA_SUCCESS;
}

CUresult cuCtxResetPersistingL2Cache() { return CUDA_SUCCESS; }

// It takes its arguments as a callback left them, unless the setting says otherwise.
CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  static const bool mutable_arguments = setting("mutable_arguments", 1) != 0;
  cuGraphLaunch_params given{hGraphExec, hStream};
  return call_in_context(STANDIN_DRIVER_API(cuGraphLaunch), given, [&] {
    const bool nested = correlation().depth > 1;  // in a callback, or in the runtime
    if (nested && setting("nested_graph_launches", 1) == 0) return CUDA_ERROR_OUT_OF_MEMORY;
    for (const Launch& node : (mutable_arguments ? given.hGraph : hGraphExec)->nodes) run_kernel(node, hStream, 1);
    return launches_block() ? context_status() : CUDA_SUCCESS;
  });
}
