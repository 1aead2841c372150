// Finds and saves the memory that a kernel can reach.
//
// Any aligned word that points into an allocation is taken for a pointer. The driver is asked what lies at an address,
// so every allocator is covered and no allocation has to be tracked.
#pragma once

#include <map>
#include <unordered_set>
#include <vector>

#include "wire/capsule_file.h"

namespace cuwhy::probe {

class ReachableMemory {
 public:
  ReachableMemory(std::vector<wire::Buffer>& buffers, wire::CapsuleWriter& writer, uint64_t most_bytes);

  // Variables come first, so that a pointer to one is not taken for a pointer to the driver's memory around it.
  void add_variable(const std::string& symbol, uint64_t address, uint64_t size);
  // Returns whether it is a pointer. Throws Error past the limit.
  bool follow(uint64_t word, uint32_t parent, uint64_t parent_offset);

  // Saves all that was found, and all that it leads to.
  void save_input();
  void save_output();

 private:
  void add(wire::Buffer buffer);
  void add_uncovered(const wire::Buffer& range);
  void scan(uint32_t buffer, uint64_t offset, std::string_view bytes);
  static std::string_view read(const wire::Buffer& buffer, uint64_t offset);

  std::vector<wire::Buffer>& buffers_;
  wire::CapsuleWriter& writer_;
  uint64_t most_bytes_, bytes_ = 0;
  std::map<uint64_t, uint32_t> by_end_;
  std::vector<bool> mapped_;  // one for each GiB of the address space
  std::unordered_set<uint64_t> not_pointers_;
};

}  // namespace cuwhy::probe
