// Allocations and copies. By default an allocation is a range of addresses with no memory behind it.
#include <cstring>
#include <thread>

#include "standin/machine.h"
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

void spend_allocation_time() {
  static const std::chrono::nanoseconds time(setting("allocation_ns", 0));
  std::this_thread::sleep_for(time);
}

CUresult allocate(CUdeviceptr* address, size_t bytes, CUpti_ActivityMemoryKind kind) {
  static std::atomic<uint64_t> used = 0;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > kMostAllocatedBytes) return CUDA_ERROR_OUT_OF_MEMORY;
  spend_allocation_time();
  *address = uint64_t{kind} << kKindShift | uint64_t{current_context()->device} << kDeviceShift | used.fetch_add(bytes);
  if (has_real_memory()) *address = allocate_real(bytes, kind);
  emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, *address, bytes);
  return CUDA_SUCCESS;
}

// It waits for all streams.
CUresult release(CUdeviceptr address) {
  if (address == 0) return CUDA_SUCCESS;
  const CUresult status = wait_until(all_idle_at());
  spend_allocation_time();
  emit_memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, address, 0);
  free_real(address);
  return status;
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

// A copy of pageable memory blocks, as if the driver staged it.
CUresult start_copy(const cuMemcpy_params& copy, CUstream stream, bool blocks) {
  static const uint64_t staging_ns = setting("pageable_ns", 0);
  const bool pageable = kind_at(copy.src) == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                        kind_at(copy.dst) == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  cache_is_cold = true;
  const Slot slot = enqueue(stream, copy.ByteCount / kBytesPerNs + 1 + (pageable ? staging_ns : 0));
  if (has_real_memory()) {
    take_effect_at(slot, [copy] {
      std::memcpy(reinterpret_cast<void*>(copy.dst), reinterpret_cast<void*>(copy.src), copy.ByteCount);
    });
  }
  if (direction(copy.dst, copy.src) == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
    emit_copy<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, copy, slot);
  } else {
    emit_copy<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, copy, slot);
  }
  return blocks || pageable ? wait_until(slot.done) : CUDA_SUCCESS;
}

CUresult start_memset(const cuMemsetD8Async_params& set) {
  const Slot slot = enqueue(set.hStream, set.N / kBytesPerNs + 1);
  if (has_real_memory())
    take_effect_at(slot, [set] { std::memset(reinterpret_cast<void*>(set.dstDevice), set.uc, set.N); });
  emit_in_slot(CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                     .value = set.uc,
                                     .bytes = set.N,
                                     .memoryKind = static_cast<uint16_t>(kind_at(set.dstDevice))},
               slot);
  return CUDA_SUCCESS;
}

}  // namespace
}  // namespace standin

using namespace standin;

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  cuMemAlloc_v2_params given{dptr, bytesize};
  return call_in_context(STANDIN_DRIVER_API(cuMemAlloc_v2), given,
                         [&] { return allocate(dptr, given.bytesize, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE); });
}

CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned flags) {
  return call_in_context(STANDIN_DRIVER_API(cuMemAllocManaged), cuMemAllocManaged_params{dptr, bytesize, flags},
                         [&] { return allocate(dptr, bytesize, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED); });
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  cuMemHostAlloc_params given{pp, bytesize, Flags};
  return call_in_context(STANDIN_DRIVER_API(cuMemHostAlloc), given, [&] {
    return allocate(reinterpret_cast<CUdeviceptr*>(pp), given.bytesize, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
  });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  cuMemFree_v2_params given{dptr};
  return call_in_context(STANDIN_DRIVER_API(cuMemFree_v2), given, [&] { return release(given.dptr); });
}

CUresult cuMemFreeHost(void* p) {
  cuMemFreeHost_params given{p};
  return call_in_context(STANDIN_DRIVER_API(cuMemFreeHost), given,
                         [&] { return release(reinterpret_cast<CUdeviceptr>(given.p)); });
}

CUresult cuMemHostRegister(void* p, size_t bytesize, unsigned Flags) {
  return call_in_context(
      STANDIN_DRIVER_API(cuMemHostRegister_v2), cuMemHostRegister_v2_params{p, bytesize, Flags}, [&] {
        return pin_real(reinterpret_cast<uint64_t>(p), bytesize) ? CUDA_SUCCESS
                                                                 : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
      });
}

CUresult cuMemHostUnregister(void* p) {
  return call_in_context(STANDIN_DRIVER_API(cuMemHostUnregister), cuMemHostUnregister_params{p}, [&] {
    if (!mapping_at(reinterpret_cast<uint64_t>(p))) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    free_real(reinterpret_cast<uint64_t>(p));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
  const cuMemcpy_params copy{dst, src, ByteCount};
  return call_in_context(STANDIN_DRIVER_API(cuMemcpy), copy, [&] { return start_copy(copy, nullptr, true); });
}

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream /*hStream*/) {
  return cuMemAlloc(dptr, bytesize);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return call_in_context(STANDIN_DRIVER_API(cuMemcpyAsync), cuMemcpyAsync_params{dst, src, ByteCount, hStream},
                         [&] { return start_copy({dst, src, ByteCount}, hStream, false); });
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return cuMemcpy(dstDevice, reinterpret_cast<CUdeviceptr>(srcHost), ByteCount);
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return cuMemcpy(reinterpret_cast<CUdeviceptr>(dstHost), srcDevice, ByteCount);
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
  return call_in_context(STANDIN_DRIVER_API(cuMemsetD8_v2), cuMemsetD8_v2_params{dstDevice, uc, N},
                         [&] { return start_memset({dstDevice, uc, N, nullptr}); });
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  const cuMemsetD8Async_params set{dstDevice, uc, N, hStream};
  return call_in_context(STANDIN_DRIVER_API(cuMemsetD8Async), set, [&] { return start_memset(set); });
}
