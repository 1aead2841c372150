// Allocations and copies. By default an allocation is a range of addresses with no memory behind it.
#include <cstring>

#include "standin/real_memory.h"

namespace standin {
namespace {

constexpr uint64_t kBytesPerNs = 10;
constexpr uint64_t kMostAllocatedBytes = uint64_t{80} << 30;

// An address tells its own kind and device, in bits that no address of the host has set.
constexpr int kKindShift = 56, kDeviceShift = 48;

CUpti_ActivityMemoryKind kind_at(CUdeviceptr address) {
  if (const auto real = mapping_at(address)) return real->kind;
  const auto kind = static_cast<CUpti_ActivityMemoryKind>(address >> kKindShift);
  return kind == CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : kind;
}

uint32_t device_at(CUdeviceptr address) { return address >> kDeviceShift & 0xff; }

bool is_on_host(CUdeviceptr address) {
  return kind_at(address) == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
         kind_at(address) == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

void emit_memory(CUpti_ActivityMemoryOperationType operation, CUdeviceptr address, size_t bytes) {
  emit(CUpti_ActivityMemory4{.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                             .memoryOperationType = operation,
                             .memoryKind = kind_at(address),
                             .correlationId = correlation().id,
                             .address = address,
                             .bytes = bytes,
                             .timestamp = now()});
}

CUresult allocate(CUdeviceptr* address, size_t bytes, CUpti_ActivityMemoryKind kind) {
  static std::atomic<uint64_t> used = 0;
  if (bytes > kMostAllocatedBytes) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = uint64_t{kind} << kKindShift | uint64_t{current_context()->device} << kDeviceShift | used.fetch_add(bytes);
  if (has_real_memory()) *address = allocate_real(bytes, kind);
  emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, *address, bytes);
  return CUDA_SUCCESS;
}

CUpti_ActivityMemcpyKind direction(CUdeviceptr to, CUdeviceptr from) {
  if (is_on_host(from)) return is_on_host(to) ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  if (is_on_host(to)) return CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  return device_at(to) == device_at(from) ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
}

template <class Record>
void emit_copy(CUpti_ActivityKind kind, const cuMemcpy_params& copy, const Slot& slot) {
  emit_in_slot(Record{.kind = kind,
                      .copyKind = static_cast<uint8_t>(direction(copy.dst, copy.src)),
                      .srcKind = static_cast<uint8_t>(kind_at(copy.src)),
                      .dstKind = static_cast<uint8_t>(kind_at(copy.dst)),
                      .bytes = copy.ByteCount},
               slot);
}

}  // namespace
}  // namespace standin

using namespace standin;

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return call_in_context(STANDIN_DRIVER_API(cuMemAlloc_v2), cuMemAlloc_v2_params{dptr, bytesize},
                         [&] { return allocate(dptr, bytesize, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE); });
}

CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned flags) {
  return call_in_context(STANDIN_DRIVER_API(cuMemAllocManaged), cuMemAllocManaged_params{dptr, bytesize, flags},
                         [&] { return allocate(dptr, bytesize, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED); });
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  return call_in_context(STANDIN_DRIVER_API(cuMemHostAlloc), cuMemHostAlloc_params{pp, bytesize, Flags}, [&] {
    return allocate(reinterpret_cast<CUdeviceptr*>(pp), bytesize, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
  });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return call_in_context(STANDIN_DRIVER_API(cuMemFree_v2), cuMemFree_v2_params{dptr}, [&] {
    if (dptr != 0) emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, dptr, 0);
    free_real(dptr);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
  const cuMemcpy_params copy{dst, src, ByteCount};
  return call_in_context(STANDIN_DRIVER_API(cuMemcpy), copy, [&] {
    if (has_real_memory()) std::memcpy(reinterpret_cast<void*>(dst), reinterpret_cast<void*>(src), ByteCount);
    cache_is_cold = true;
    const Slot slot = enqueue(nullptr, ByteCount / kBytesPerNs + 1);
    if (direction(dst, src) == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
      emit_copy<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, copy, slot);
    } else {
      emit_copy<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, copy, slot);
    }
    return wait_until(slot.done);
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream /*hStream*/) {
  return cuMemAlloc(dptr, bytesize);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream /*hStream*/) {
  return cuMemcpy(dst, src, ByteCount);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return cuMemcpy(dstDevice, reinterpret_cast<CUdeviceptr>(srcHost), ByteCount);
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return cuMemcpy(reinterpret_cast<CUdeviceptr>(dstHost), srcDevice, ByteCount);
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
  return call_in_context(STANDIN_DRIVER_API(cuMemsetD8_v2), cuMemsetD8_v2_params{dstDevice, uc, N}, [&] {
    emit_in_slot(CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                       .value = uc,
                                       .bytes = N,
                                       .memoryKind = static_cast<uint16_t>(kind_at(dstDevice))},
                 enqueue(nullptr, N / kBytesPerNs + 1));
    return CUDA_SUCCESS;
  });
}
