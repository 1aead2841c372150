// A recording without its database and its compression, whose checksums would refuse nearly every mutation: the facts
// as JSON, a NUL, the format version in a byte, then each block of events as a BareBlock and its bytes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cuwhy::test {

constexpr std::array<std::string_view, 4> kEventKinds{"ops", "calls", "samples", "phases"};

struct BareBlock {
  uint8_t side, run;
  uint16_t kind;  // in kEventKinds
  uint16_t count, bytes;
};

}  // namespace cuwhy::test
