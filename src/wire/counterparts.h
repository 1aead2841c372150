// What in one capsule stands for what in another.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "wire/capsule.h"

namespace cuwhy::wire {

// What a replay can take from the second capsule instead of the first, as bits. `data` is all of memory: its
// contents, and the pointers to it in the arguments.
enum Factor : uint32_t { kCode = 1, kShape = 2, kScalars = 4, kData = 8, kPlacement = 16 };

// Finds the buffer that an address lies in. An address just past a buffer's end counts, as in a pair of iterators.
class BufferIndex {
 public:
  explicit BufferIndex(const std::vector<Buffer>& buffers);
  std::optional<size_t> find(uint64_t pointer) const;

 private:
  struct Entry {
    uint64_t begin, end;
    size_t buffer;
  };
  std::vector<Entry> entries_;
};

// A pointer among the arguments.
struct Slot {
  uint32_t offset = 0;
  size_t buffer = 0;
  uint64_t within = 0;
};
std::vector<Slot> pointer_slots(const Capsule& capsule);

// "argument 2", or within a struct "argument 1 at byte 8".
std::string argument_name(const Capsule& capsule, uint64_t offset);

// A buffer, or where several arguments point into one, as with a framework's pool, the part that each starts.
struct Region {
  size_t buffer = 0;
  uint64_t begin = 0, end = 0;
  uint64_t anchor = 0;  // where the pointer points
  std::string name;     // "argument 2", "argument 1 at byte 8", "the variable taps", "a buffer behind argument 4"
};
std::vector<Region> regions_of(const Capsule& capsule);

// Arguments are judged by their bytes, so a struct may stand for several parameters. With `pointers`, only those
// correspond, in order, and each code keeps its own scalars.
enum class Fit { none, pointers, bytes };

struct Counterparts {
  Counterparts(const Capsule& first, const Capsule& second);

  Fit fit = Fit::none;
  std::vector<std::pair<Slot, Slot>> slots;
  std::vector<std::pair<size_t, size_t>> buffers;
  std::vector<std::pair<size_t, size_t>> moved;  // those of them whose placement differs
  bool scalars_differ = false;
  bool has_scalars = false;
  bool same_sizes = false;  // every allocation has a counterpart of its size
};

// The arguments for a mix of the two launches. Their pointers are addresses in the capsule that gives the data.
std::string mixed_arguments(const Capsule& first, const Capsule& second, const Counterparts& pairs, uint32_t swap);

// Replays keep managed memory on the device.
inline Place replayed_place(Place place) { return place == Place::managed ? Place::device : place; }

}  // namespace cuwhy::wire
