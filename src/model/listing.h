#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace cuwhy::model {

struct Instruction {
  uint32_t offset = 0;  // in bytes, within its function
  std::string text;     // "@!P0 LDG.E.64 R2, desc[UR4][R2.64]"
  int32_t target = -1;  // the index in the listing that it branches to or calls, if any
  int32_t file = -1;    // in Listing::files, where there is line information
  uint32_t line = 0;

  bool operator==(const Instruction&) const = default;
};

// A kernel's disassembly, followed by that of the functions that it calls. A recording keeps it, so that the kernel
// can be explained again without nvdisasm.
struct Listing {
  uint64_t identity = 0;  // KernelCode's
  std::vector<std::string> files;
  std::vector<Instruction> instructions;

  bool operator==(const Listing&) const = default;
};

// Null if there is none.
inline const Listing* find_listing(const std::vector<Listing>& listings, uint64_t identity) {
  const auto found = std::ranges::find(listings, identity, &Listing::identity);
  return found != listings.end() ? &*found : nullptr;
}

}  // namespace cuwhy::model
