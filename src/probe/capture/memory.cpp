#include "probe/capture/memory.h"

#include <cuda.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "base/bytes.h"
#include "probe/core/probe.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

constexpr uint64_t kBatchBytes = 32 * wire::kChunkBytes;
constexpr int kGibShift = 30, kAddressBits = 48;
constexpr uint64_t kLowestPointer = 1 << 20;
// Data that merely looks like addresses costs a driver call for each value. Past this many, only windows that are
// known to hold a buffer are searched.
constexpr size_t kMostFalsePointers = 100'000;
// Of an allocation that is larger than the limit, such as a framework's pool: this part of the limit from each pointer
// on, and a little before it.
constexpr uint64_t kWindowsInLimit = 8, kBeforeWindow = 1 << 20;

template <class T>
T pointer_attribute(CUpointer_attribute which, CUdeviceptr address) {
  uint64_t value = 0;
  return CU_TRY(cuPointerGetAttribute, &value, which, address) == CUDA_SUCCESS ? static_cast<T>(value) : T();
}

// With the virtual memory API one array may be made of many mappings, side by side in one reservation.
void widen_to_mappings(wire::Buffer& found, uint64_t address, uint64_t most_bytes) {
  CUmemGenericAllocationHandle handle = 0;
  if (CU_TRY(cuMemRetainAllocationHandle, &handle, reinterpret_cast<void*>(address)) != CUDA_SUCCESS) return;
  CUmemAllocationProp properties{};
  CU_TRY(cuMemGetAllocationPropertiesFromHandle, &properties, handle);
  CU_TRY(cuMemRelease, handle);
  if (properties.location.type > CU_MEM_LOCATION_TYPE_DEVICE) found.place = wire::Place::host;
  const auto reservation = [](uint64_t at) {
    return pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, at);
  };
  const auto base = pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, address);
  if (base == 0) return;
  uint64_t end = base;
  while (end - base <= most_bytes && (end == base || reservation(end) == reservation(address))) {
    const auto size = pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_MAPPING_SIZE, end);
    if (size == 0) break;
    end += size;
  }
  if (end > address) std::tie(found.address, found.size) = std::pair(base, end - base);
}

std::optional<wire::Buffer> allocation_at(uint64_t address, uint64_t most_bytes) {
  CUdeviceptr base = 0;
  size_t size = 0;
  if (CU_TRY(cuMemGetAddressRange, &base, &size, address) != CUDA_SUCCESS || address - base >= size) {
    // Host memory, and that of a GPU with no context here, is known only by its attributes.
    if (pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == 0) return {};
    base = pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
    size = pointer_attribute<uint64_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
    if (address - base >= size) return {};
  }
  CUdevice own = 0;
  CU(cuCtxGetDevice, &own);
  using enum wire::Place;
  wire::Buffer found{.address = base, .size = size};
  found.place = pointer_attribute<bool>(CU_POINTER_ATTRIBUTE_IS_MANAGED, address)                              ? managed
                : pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CU_MEMORYTYPE_HOST ? host
                : pointer_attribute<int>(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) != own                  ? peer
                                                                                                               : device;
  widen_to_mappings(found, address, most_bytes);
  if (found.size > most_bytes) {
    const uint64_t start = std::max<uint64_t>(found.address, address / kBeforeWindow * kBeforeWindow - kBeforeWindow);
    const uint64_t end = std::min(found.address + found.size, (address + most_bytes / kWindowsInLimit) / 8 * 8);
    found = {.address = start, .size = end - start, .place = found.place, .partial = true};
  }
  return found;
}

}  // namespace

// With unified addressing the driver reserves all of its addresses in the process, so its map rules out most words.
ReachableMemory::ReachableMemory(std::vector<wire::Buffer>& buffers, wire::CapsuleWriter& writer, uint64_t most_bytes)
    : buffers_(buffers), writer_(writer), most_bytes_(most_bytes), mapped_(size_t{1} << (kAddressBits - kGibShift)) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* dash = nullptr;
    const uint64_t first = std::strtoull(line.c_str(), &dash, 16) >> kGibShift;
    const uint64_t last = (std::strtoull(dash + 1, nullptr, 16) - 1) >> kGibShift;
    // Small numbers are too common to ask about, unless an argument shows that buffers lie so low.
    for (uint64_t gib = std::max<uint64_t>(first, 4); gib <= last && gib < mapped_.size(); ++gib) mapped_[gib] = true;
  }
}

void ReachableMemory::add(wire::Buffer buffer) {
  bytes_ += buffer.size;
  if (bytes_ > most_bytes_)
    fail("it can reach more memory than the limit of {} MiB, which --max-size raises", most_bytes_ >> 20);
  if (buffers_.size() == wire::kMostCapsuleBuffers)
    fail("it can reach more than {} allocations", wire::kMostCapsuleBuffers);
  const uint64_t end = buffer.address + buffer.size;
  for (uint64_t gib = buffer.address >> kGibShift; gib <= end >> kGibShift && gib < mapped_.size(); ++gib)
    mapped_[gib] = true;
  by_end_[end] = buffers_.size();
  buffers_.push_back(std::move(buffer));
}

void ReachableMemory::add_variable(const std::string& symbol, uint64_t address, uint64_t size) {
  if (size > 0 && !by_end_.contains(address + size)) add({.address = address, .size = size, .symbol = symbol});
}

void ReachableMemory::add_uncovered(const wire::Buffer& range) {
  const uint64_t end = range.address + range.size;
  for (uint64_t start = range.address; start < end;) {
    const auto next = by_end_.upper_bound(start);
    const bool meets = next != by_end_.end() && buffers_[next->second].address < end;
    const uint64_t gap_end = meets ? buffers_[next->second].address : end;
    const uint64_t resume = meets ? next->first : end;
    if (gap_end > start) {
      wire::Buffer gap = range;
      std::tie(gap.address, gap.size) = std::pair(start, gap_end - start);
      add(std::move(gap));
    }
    start = resume;
  }
}

bool ReachableMemory::follow(uint64_t word, uint32_t parent, uint64_t parent_offset) {
  if (word < kLowestPointer) return false;
  const auto next = by_end_.upper_bound(word);
  const bool known = next != by_end_.end() && buffers_[next->second].holds(word);
  const bool from_arguments = parent == wire::Buffer::kNoParent;
  if (known && !(from_arguments && buffers_[next->second].partial)) return true;
  if (not_pointers_.contains(word)) return false;
  const bool among_buffers = next != by_end_.end() && (next->first - word) >> kGibShift == 0;
  if (not_pointers_.size() >= kMostFalsePointers && !among_buffers) return false;
  std::optional<wire::Buffer> found = allocation_at(word, most_bytes_);
  if (!found) {
    if (not_pointers_.size() < kMostFalsePointers) not_pointers_.insert(word);
    return by_end_.contains(word);
  }
  std::tie(found->parent, found->parent_offset) = std::pair(parent, parent_offset);
  add_uncovered(*found);
  return true;
}

void ReachableMemory::scan(uint32_t buffer, uint64_t offset, std::string_view bytes) {
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    if (word >> kAddressBits == 0 && mapped_[word >> kGibShift] && follow(word, buffer, offset + at))
      buffers_[buffer].holds_pointers = true;
  }
}

std::string_view ReachableMemory::read(const wire::Buffer& buffer, uint64_t offset) {
  struct Batch : std::array<char, kBatchBytes> {};  // one capture reads at a time
  const std::span<char> batch(immortal<Batch>().data(), std::min(kBatchBytes, buffer.size - offset));
  CU(cuMemcpy, reinterpret_cast<CUdeviceptr>(batch.data()), buffer.address + offset, batch.size());
  return {batch.data(), batch.size()};
}

void ReachableMemory::save_input() {
  for (uint32_t i = 0; i < buffers_.size(); ++i) {  // the list grows meanwhile
    for (uint64_t offset = 0; offset < buffers_[i].size; offset += kBatchBytes) {
      const std::string_view bytes = read(buffers_[i], offset);
      writer_.add(bytes, buffers_[i].input);
      scan(i, offset, bytes);
    }
  }
}

void ReachableMemory::save_output() {
  for (wire::Buffer& buffer : buffers_) {
    for (uint64_t offset = 0; offset < buffer.size; offset += kBatchBytes)
      writer_.add(read(buffer, offset), buffer.output, buffer.input);
  }
}

}  // namespace cuwhy::probe
