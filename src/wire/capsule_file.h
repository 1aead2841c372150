#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include <unordered_map>
#include "wire/capsule.h"

namespace cuwhy::wire {

constexpr uint64_t kMostCapsuleBytes = uint64_t{256} << 30;  // unpacked
constexpr uint64_t kMostCapsuleBuffers = 200'000;

bool is_capsule(std::string_view bytes);

// Streams to a private file, which gets its name only when it is complete. Throws Error if it cannot be written.
class CapsuleWriter {
 public:
  explicit CapsuleWriter(std::string path);
  // For wire/stretches.h. Equal chunks are written once, and speed counts for more than size.
  enum Series { kSeries };
  CapsuleWriter(std::string path, Series);
  // Appends to a capsule in place, whose chunks stay valid. Cutting the file back to its size undoes that.
  enum Amend { kAmend };
  CapsuleWriter(std::string path, Amend);
  ~CapsuleWriter();
  CapsuleWriter(const CapsuleWriter&) = delete;
  CapsuleWriter& operator=(const CapsuleWriter&) = delete;

  // Appends the next whole chunks of a buffer to `chunks`. Those that equal their `earlier` version take no room.
  void add(std::string_view bytes, std::vector<Chunk>& chunks, std::span<const Chunk> earlier = {});
  // Returns where the capsule ends.
  uint64_t finish(const Capsule& capsule);

 private:
  void append(std::string_view bytes);

  std::string path_, partial_;
  int file_;
  uint64_t size_ = 0;
  std::optional<std::unordered_map<uint64_t, Chunk>> by_hash_;  // of a series
};

// The bytes must outlive it. Throws Error, naming the file, if they are no capsule, a damaged one or too new.
class CapsuleFile {
 public:
  CapsuleFile(std::string_view bytes, std::string name);

  const Capsule& capsule() const { return capsule_; }

  // `into` has the chunk's size. Safe to call from several threads.
  void unpack(const Chunk& chunk, std::span<char> into) const;

 private:
  std::string_view bytes_;
  std::string name_;
  Capsule capsule_;
};

}  // namespace cuwhy::wire
