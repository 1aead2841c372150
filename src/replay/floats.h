#pragma once

// Memory has no type. This tells which floating-point type it looks like, and moves its values by a last place.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace cuwhy::replay {

// From the narrowest to the widest.
enum class Float { bf16, f16, f32, f64, none };
constexpr std::array<std::string_view, 5> kFloatNames{"bf16", "f16", "f32", "f64", ""};
constexpr std::array<int, 4> kMantissaBits{7, 10, 23, 52};
constexpr std::array<size_t, 5> kFloatBytes{2, 2, 4, 8, 4};

constexpr size_t index_of(Float type) { return static_cast<size_t>(type); }

struct Single {
  using Bits = uint32_t;
  static constexpr double kRange = 1e20;
  static double value(Bits bits) { return std::bit_cast<float>(bits); }
};

struct Double {
  using Bits = uint64_t;
  static constexpr double kRange = 1e100;
  static double value(Bits bits) { return std::bit_cast<double>(bits); }
};

struct Brain {
  using Bits = uint16_t;
  static constexpr double kRange = 1e20;
  static double value(Bits bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

struct Half {
  using Bits = uint16_t;
  static constexpr double kRange = 1e20;
  static double value(Bits bits) {
    if ((bits & 0x7c00) == 0x7c00) return NAN;
    const double size =
        (bits & 0x7c00) == 0 ? (bits & 0x3ff) * 0x1p-24 : std::bit_cast<float>((bits & 0x7fffU) << 13) * 0x1p112;
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

// Calls body(Type()). `type` is not `none`.
template <class Body>
auto with_type(Float type, Body body) {
  switch (type) {
    case Float::bf16: return body(Brain());
    case Float::f16: return body(Half());
    case Float::f32: return body(Single());
    default: return body(Double());
  }
}

// What lies past the end is zero.
template <class Bits>
[[gnu::always_inline]] inline Bits element(std::string_view bytes, size_t at) {
  if (Bits whole = 0; at + sizeof whole <= bytes.size()) [[likely]] {
    std::memcpy(&whole, bytes.data() + at, sizeof whole);
    return whole;
  }
  Bits bits = 0;
  std::memcpy(&bits, bytes.data() + at, bytes.size() - at);
  return bits;
}

// Integers and other types read as floats give tiny, huge or invalid values. Real data has hardly any.
constexpr double kMostOddValues = 0.01;

template <class Type>
struct Scale {
  double count = 0, odd = 0, squares = 0;

  void add(typename Type::Bits bits) {
    const double size = std::abs(Type::value(bits));
    ++count;
    if (size == 0 || (size > 1 / Type::kRange && size < Type::kRange)) {
      squares += size * size;
    } else {
      ++odd;
    }
  }
  double odd_part() const { return odd / std::max(count, 1.0); }
  double typical() const { return std::sqrt(squares / std::max(count - odd, 1.0)); }
};

inline uint64_t scrambled(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

// By the first values that are not zero, since a framework's pool may hold anything behind them.
Float float_type(std::string_view bytes);

// Moves each value up or down at random, by one last place of its own type or of a narrower `level`. Zeros stay.
void nudge(std::span<char> bytes, Float type, Float level, uint64_t seed);

}  // namespace cuwhy::replay
