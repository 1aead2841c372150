#pragma once

// Compares two arrays in some of their 4-byte words.

#include <algorithm>
#include <string>
#include <vector>

#include "replay/difference.h"

namespace cuwhy::replay {

constexpr size_t kWordBytes = sizeof(uint32_t);

using Mask = std::vector<uint8_t>;  // one for each word

// The words in which two arrays of one size differ.
Mask differing_words(std::string_view first, std::string_view second);

inline bool any_in(const Mask& mask) { return std::ranges::find(mask, 1) != mask.end(); }

template <class Combine>
Mask combined(Mask first, const Mask& second, Combine combine) {
  std::ranges::transform(first, second, first.begin(), [&](uint8_t a, uint8_t b) { return combine(a != 0, b != 0); });
  return first;
}

// `bytes`, with those words taken from `other`.
std::string overlaid(std::string bytes, std::string_view other, std::span<const uint8_t> mask);

// The types to read an array as: its likeliest, and the other of that width. Just `none` for integers.
std::vector<Float> types_of_array(std::string_view bytes, const Mask& mask);

// As difference_of().
nlohmann::json difference_in(std::string_view reference, std::string_view other, const Mask& mask,
                             const std::vector<Float>& types);

// One figure for such a difference: the root mean square error, or for integers the part that differs.
double size_of(const nlohmann::json& difference);

// How many bytes from their starts two arrays hold the same data, but for the drift that rounding causes.
size_t alike_bytes(std::string_view first, std::string_view second);

}  // namespace cuwhy::replay
