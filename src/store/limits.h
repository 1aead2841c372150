// What a recording may hold: far above real use, and refused before the memory or the time is spent.
// docs/formats.md states them.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace cuwhy::store {

constexpr uint64_t kMostFactBytes = uint64_t{1} << 30;       // as JSON
constexpr uint64_t kMostFactTableBytes = uint64_t{1} << 30;  // of the lists and maps that it is read into
constexpr uint64_t kMostFactDepth = 32;
constexpr uint64_t kMostEventsOfAKind = 400'000'000;  // in one run
constexpr uint64_t kMostEvents = 2'000'000'000;
constexpr uint64_t kMostLooseEvents = 30'000'000;  // samples and phases, which are held unpacked

// The file may be sound, so the way out is not that of a damaged one.
class PastLimit : public Error {
 public:
  using Error::Error;
};

}  // namespace cuwhy::store
