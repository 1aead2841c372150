#pragma once

// Runs captured launches again, one after another, on the memory that they entered with.

#include <functional>
#include <set>
#include <span>

#include "replay/arena.h"
#include "replay/gpu.h"
#include "replay/stretch/series.h"
#include "wire/counterparts.h"

namespace cuwhy::replay {

// Changes a part of the memory, given its address in the program. It is called from several threads.
using Edit = std::function<void(uint64_t address, std::span<char> bytes)>;

// The part of those bytes that lies in `span`.
std::span<char> part_in(Span span, uint64_t address, std::span<char> bytes);

// Only one may exist at a time, since both sides may have used the same addresses.
class Playback {
 public:
  Playback(const AddressSpace& space, const Series& series, std::vector<const wire::Capsule*> launches);

  void run(const Edit& edit = {});
  // As Series::on_exit().
  std::string read(Span span) const;
  bool is_pointer(uint64_t word) const { return index_.find(word).has_value(); }

 private:
  uint64_t home_of(uint64_t address) const;
  void upload(const wire::Buffer& buffer, const Edit& edit) const;
  void patch(const wire::Buffer& earlier, const wire::Buffer& now) const;
  void launch(const wire::Capsule& capsule, std::set<std::pair<CUmodule, std::string>>& variables_set) const;

  const Series& series_;
  std::vector<const wire::Capsule*> launches_;
  wire::Capsule memory_;  // each allocation, as the first launch to reach it found it
  wire::BufferIndex index_;
  Arena arena_;
};

}  // namespace cuwhy::replay
