#include "probe/intervene/roles.h"

namespace cuwhy::probe {

CallRole role_of_driver_call(std::string_view stem) {
  using enum CallRole;
  const auto is = [&](auto... names) { return ((stem == names) || ...); };
  const auto begins = [&](auto... prefixes) { return (stem.starts_with(prefixes) || ...); };
  if (is("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel")) return launch;
  if (is("cuMemcpy", "cuMemcpyAsync") || begins("cuMemcpyHtoD", "cuMemcpyDtoH", "cuMemcpyDtoD")) return copy;
  if (begins("cuMemsetD8", "cuMemsetD16", "cuMemsetD32")) return memset;
  if (begins("cuEventRecord")) return record_event;
  if (is("cuStreamSynchronize")) return wait_for_stream;
  if (is("cuCtxSynchronize")) return wait_for_context;
  if (is("cuMemAlloc")) return allocate;
  if (is("cuMemFree")) return free;
  if (is("cuMemHostAlloc", "cuMemAllocHost")) return allocate_host;
  if (is("cuMemFreeHost")) return free_host;
  if (is("cuMemHostRegister")) return register_host;
  if (is("cuMemAllocManaged", "cuLibraryGetManaged", "cuMemHostGetDevicePointer")) return maps_memory;
  // GPUDirect RDMA asks for CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, or for a dma-buf.
  if (begins("cuIpc", "cuMemExport", "cuMemImport", "cuMemPoolExport", "cuMemPoolImport", "cuImportExternal",
             "cuGraphics", "cuPointerSetAttribute", "cuMemGetHandleForAddressRange", "cuCtxEnablePeerAccess"))
    return shares_memory;
  if (begins("cuLaunchHostFunc", "cuStreamAddCallback")) return host_callback;
  if (begins("cuStreamWait", "cuStreamWrite", "cuStreamBatchMemOp")) return unknown_work;
  if (is("cuGraphLaunch")) return graph_launch;
  if (begins("cuCtxGet", "cuCtxSetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent", "cuDeviceGet",
             "cuDevicePrimaryCtxGetState", "cuDriverGetVersion", "cuFuncGet", "cuFuncSetAttribute", "cuKernelGet",
             "cuKernelSetAttribute", "cuGetError", "cuGetProcAddress", "cuOccupancy", "cuStreamIsCapturing",
             "cuStreamGet", "cuTensorMap"))
    return harmless;
  return stem.ends_with("Async") || begins("cuLaunch", "cuMemcpy", "cuMemset") ? unknown_anywhere : other;
}

}  // namespace cuwhy::probe
