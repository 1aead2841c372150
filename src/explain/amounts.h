// Comparing two amounts.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace cuwhy::explain {

constexpr size_t kBefore = 0, kAfter = 1;
inline constexpr std::array kSides{kBefore, kAfter};

// The side on which something that changed the time by `change` costs more.
constexpr size_t dearer_side(double change) { return change > 0 ? kAfter : kBefore; }

// Counts are exact, so these only tell a change that could matter from one that could not.
constexpr double kSameCount = 1.005;
constexpr double kOtherCount = 1.1;

// The larger over the smaller: 1 for equal amounts, infinite if only one is zero.
inline double spread(double first, double second) {
  const auto [low, high] = std::minmax(first, second);
  return high <= 0 ? 1 : low <= 0 ? std::numeric_limits<double>::infinity() : high / low;
}

inline bool same_sign(double first, double second) { return (first > 0 && second > 0) || (first < 0 && second < 0); }

// Whether a number of calls moved clearly, and the way that the time did.
inline bool count_explains(double before, double after, double change) {
  return spread(before, after) >= kOtherCount && same_sign(after - before, change);
}

// What two changes agree on: the smaller, or nothing if they point different ways.
inline double agreed(double first, double second) {
  return !same_sign(first, second) ? 0 : std::abs(first) < std::abs(second) ? first : second;
}

inline uint64_t whole(double count) { return static_cast<uint64_t>(std::clamp(std::round(count), 0.0, 1e18)); }

}  // namespace cuwhy::explain
