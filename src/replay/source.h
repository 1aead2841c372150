#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "wire/capsule_file.h"
#include "wire/counterparts.h"

namespace cuwhy::replay {

// The chunks of memory that a launch changed, by buffer and chunk. Pointers in them are the capsule's addresses.
using Changes = std::map<std::pair<size_t, uint64_t>, std::string>;

// A capsule, with its memory unpacked when it is first needed.
class Source {
 public:
  explicit Source(const fs::path& path);

  const wire::Capsule& capsule() const { return file_.capsule(); }
  const std::vector<wire::Region>& regions() const { return regions_; }
  const wire::BufferIndex& index() const { return index_; }

  // After this, several threads may read its chunks.
  void unpack();

  // A chunk before the launch, and after these changes. The buffer must have saved contents.
  std::string_view input(size_t buffer, uint64_t chunk);
  std::string_view chunk(const Changes& changes, size_t buffer, uint64_t chunk);

  // Swaps these chunks with those of the input.
  void exchange_input(Changes& chunks);

  // What the launch did in the program.
  const Changes& output();

  // Calls body(chunk, begin, end) for the part of the region in each chunk.
  template <class Body>
  void for_each_piece(const wire::Region& region, Body body) const {
    if (capsule().buffers[region.buffer].input.empty()) return;
    for (uint64_t at = region.begin; at < region.end;) {
      const uint64_t chunk = at / wire::kChunkBytes;
      const uint64_t end = std::min(region.end, (chunk + 1) * wire::kChunkBytes);
      body(chunk, at - chunk * wire::kChunkBytes, end - chunk * wire::kChunkBytes);
      at = end;
    }
  }

 private:
  InputFile bytes_;
  wire::CapsuleFile file_;
  std::vector<wire::Region> regions_;
  wire::BufferIndex index_;
  std::vector<std::vector<std::string>> input_;
  Changes output_;
};

}  // namespace cuwhy::replay
