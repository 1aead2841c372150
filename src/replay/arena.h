// Maps a capsule's buffers at the addresses that they had in the program, so that every pointer stays valid.
//
// A buffer lands elsewhere only if the driver will not give its addresses, or if it shares a page with a buffer that
// is placed otherwise. The pointers to it are then patched.
#pragma once

#include <map>
#include <vector>

#include "replay/gpu.h"
#include "wire/capsule.h"

namespace cuwhy::replay {

// Reserved once, before the replay's own allocations can take them, and used by one Arena after another.
class AddressSpace {
 public:
  explicit AddressSpace(const std::vector<const wire::Capsule*>& capsules);

  // Where a capsule's address lies in this process.
  uint64_t home_of(uint64_t address) const;

 private:
  std::map<uint64_t, uint64_t> homes_;  // by the start of each reservation
};

class Arena {
 public:
  // One place for each buffer. Variables are left to their module.
  Arena(const AddressSpace& space, const wire::Capsule& capsule, const std::vector<wire::Place>& places);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  const std::vector<uint64_t>& addresses() const { return addresses_; }

 private:
  void map(uint64_t address, uint64_t size, wire::Place place);

  std::vector<uint64_t> addresses_;
  std::map<uint64_t, uint64_t> mapped_, reserved_;  // sizes
};

}  // namespace cuwhy::replay
