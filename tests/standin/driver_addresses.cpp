// What lies at an address, and the virtual memory API.
#include <sys/mman.h>

#include <utility>

#include "standin/machine.h"
#include "standin/real_memory.h"

namespace standin {
namespace {

constexpr uint64_t kGranule = 2 << 20;

struct Addresses {
  std::recursive_mutex mutex;
  std::map<uint64_t, Mapping> mappings;
  std::map<uint64_t, uint64_t> reservations;
  uint64_t next = (uint64_t{0x20} << 40) + (uint64_t{1} << 34) * (::getpid() % 1024);
  std::map<CUpti_ActivityMemoryKind, uint64_t> open_pages;  // small allocations share one
};

Addresses& addresses() {
  static auto* const all = new Addresses;
  return *all;
}

uint64_t rounded_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

bool map_at(uint64_t address, uint64_t size, int protection, int flag) {
  return ::mmap(reinterpret_cast<void*>(address), size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flag,
                -1, 0) != MAP_FAILED;
}

uint64_t fresh_addresses(uint64_t size, int protection) {
  constexpr uint64_t kStride = uint64_t{1} << 34;  // a sanitizer's shadow memory is terabytes long
  uint64_t& next = addresses().next;
  while (!map_at(next, size, protection, MAP_FIXED_NOREPLACE)) next += kStride;
  return std::exchange(next, next + size);
}

// A handle is the location itself.
CUmemGenericAllocationHandle handle_for(CUmemLocation location) { return uint64_t{location.type} << 8 | location.id; }

}  // namespace

bool has_real_memory() {
  static const bool real = setting("real_memory", 0) != 0;
  return real;
}

uint64_t allocate_real(uint64_t bytes, CUpti_ActivityMemoryKind kind) {
  const std::lock_guard lock(addresses().mutex);
  uint64_t& open = addresses().open_pages[kind];
  if (open % kGranule == 0 || open % kGranule + bytes > kGranule)
    open = fresh_addresses(rounded_up(bytes, kGranule), PROT_READ | PROT_WRITE);
  addresses().mappings[open] = {open, bytes, kind, static_cast<int>(current_context()->device)};
  return std::exchange(open, open + rounded_up(bytes, 512));
}

bool pin_real(uint64_t address, uint64_t bytes) {
  const std::lock_guard lock(addresses().mutex);
  if (mapping_at(address) || mapping_at(address + bytes - 1)) return false;
  addresses().mappings[address] = {address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED};
  return true;
}

void free_real(uint64_t address) {
  const std::lock_guard lock(addresses().mutex);
  addresses().mappings.erase(address);
}

std::optional<Mapping> mapping_at(uint64_t address) {
  const std::lock_guard lock(addresses().mutex);
  const auto next = addresses().mappings.upper_bound(address);
  if (next == addresses().mappings.begin()) return {};
  const Mapping& found = std::prev(next)->second;
  return address - found.address < found.size ? std::optional(found) : std::nullopt;
}

}  // namespace standin

using namespace standin;

CUresult cuMemGetAddressRange(CUdeviceptr* pbase, size_t* psize, CUdeviceptr dptr) {
  const auto found = mapping_at(dptr);
  if (found) std::tie(*pbase, *psize) = std::pair(found->address, found->size);
  return found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr ptr) {
  const auto found = mapping_at(ptr);
  const auto give = [&](auto value) {
    *static_cast<decltype(value)*>(data) = value;
    return CUDA_SUCCESS;
  };
  if (!found) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(found->kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(found->kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(found->device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give(found->reservation != 0 ? found->reservation : found->address);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return give(found->address);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return give(found->size);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuMemAddressReserve(CUdeviceptr* ptr, size_t size, size_t /*alignment*/, CUdeviceptr addr,
                             unsigned long long /*flags*/) {
  const std::lock_guard lock(addresses().mutex);
  if (size % kGranule != 0) return CUDA_ERROR_INVALID_VALUE;
  const bool granted =
      addr != 0 && setting("address_hints", 1) != 0 && map_at(addr, size, PROT_NONE, MAP_FIXED_NOREPLACE);
  *ptr = granted ? addr : fresh_addresses(size, PROT_NONE);
  addresses().reservations[*ptr] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
  const std::lock_guard lock(addresses().mutex);
  ::munmap(reinterpret_cast<void*>(ptr), size);
  return addresses().reservations.erase(ptr) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* prop,
                     unsigned long long /*flags*/) {
  *handle = handle_for(prop->location);
  return size % kGranule == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle /*handle*/) { return CUDA_SUCCESS; }

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t /*offset*/, CUmemGenericAllocationHandle handle,
                  unsigned long long /*flags*/) {
  const std::lock_guard lock(addresses().mutex);
  const auto next = addresses().reservations.upper_bound(ptr);
  if (next == addresses().reservations.begin() || mapping_at(ptr) || mapping_at(ptr + size - 1))
    return CUDA_ERROR_INVALID_VALUE;
  const auto [start, reserved] = *std::prev(next);
  if (ptr + size > start + reserved || !map_at(ptr, size, PROT_READ | PROT_WRITE, MAP_FIXED))
    return CUDA_ERROR_INVALID_VALUE;
  const bool on_device = handle >> 8 == CU_MEM_LOCATION_TYPE_DEVICE;
  addresses().mappings[ptr] = {ptr, size,
                               on_device ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                               static_cast<int>(handle & 0xff), start};
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
  if (current_context() != nullptr) take_effects_until(kNever);
  free_real(ptr);
  return map_at(ptr, size, PROT_NONE, MAP_FIXED) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t /*size*/, const CUmemAccessDesc* /*desc*/, size_t /*count*/) {
  return mapping_at(ptr) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* addr) {
  const auto found = mapping_at(reinterpret_cast<uint64_t>(addr));
  if (!found || found->reservation == 0) return CUDA_ERROR_INVALID_VALUE;
  *handle = handle_for(
      {found->kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ? CU_MEM_LOCATION_TYPE_DEVICE : CU_MEM_LOCATION_TYPE_HOST_NUMA,
       found->device});
  return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* prop, CUmemGenericAllocationHandle handle) {
  prop->location = {static_cast<CUmemLocationType>(handle >> 8), static_cast<int>(handle & 0xff)};
  return CUDA_SUCCESS;
}
