// Comparing two amounts, and saying how they differ.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/text.h"

namespace cuwhy::explain {

// Counts are exact, so these only tell a change that could matter from one that could not.
constexpr double kSameCount = 1.005;
constexpr double kOtherCount = 1.1;

// The larger over the smaller: 1 for equal amounts, infinite if only one is zero.
inline double spread(double first, double second) {
  const auto [low, high] = std::minmax(first, second);
  return high <= 0 ? 1 : low <= 0 ? std::numeric_limits<double>::infinity() : high / low;
}

inline bool same_sign(double first, double second) { return (first > 0 && second > 0) || (first < 0 && second < 0); }

// What two changes agree on: the smaller, or nothing if they point different ways.
inline double agreed(double first, double second) {
  return !same_sign(first, second) ? 0 : std::abs(first) < std::abs(second) ? first : second;
}

inline double take(double& time) { return std::exchange(time, 0); }

inline uint64_t whole(double count) { return static_cast<uint64_t>(std::clamp(std::round(count), 0.0, 1e18)); }

// "1 -> 15,001", "3.40 us -> 9.10 us", "1.00 MiB -> 16.0 MiB"
inline std::string count_change(double before, double after) {
  return with_commas(whole(before)) + " -> " + with_commas(whole(after));
}
inline std::string time_change(double before, double after) { return duration(before) + " -> " + duration(after); }
inline std::string size_change(double before, double after) { return byte_size(before) + " -> " + byte_size(after); }

}  // namespace cuwhy::explain
