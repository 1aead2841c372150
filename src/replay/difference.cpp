#include "replay/difference.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/parallel.h"

namespace cuwhy::replay {
namespace {

// Integers and other types read as floats give tiny, huge or invalid values. Real data has hardly any.
constexpr double kMostOddValues = 0.01;

template <class Bits>
Bits element(std::string_view bytes, size_t at) {
  Bits bits = 0;
  if (at + sizeof bits <= bytes.size()) {
    std::memcpy(&bits, bytes.data() + at, sizeof bits);
  } else {
    std::memcpy(&bits, bytes.data() + at, bytes.size() - at);
  }
  return bits;
}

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
    return std::bit_cast<float>((bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13) * 0x1p112;
  }
};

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

// The bytes from the first word that either version changed to the last, and a little around them. Beyond that a
// framework's pool may hold anything.
std::pair<size_t, size_t> changed_extent(const Piece& piece) {
  constexpr size_t kAround = 128;
  const auto changed = [&](size_t at) {
    return piece.reference[at] != piece.other[at] || piece.reference[at] != piece.input[at];
  };
  size_t begin = 0;
  size_t end = piece.reference.size();
  while (begin < end && !changed(begin)) ++begin;
  while (begin < end && !changed(end - 1)) --end;
  if (begin == end) return {};
  return {(std::max(begin, kAround) - kAround) / kAround * kAround, std::min(end + kAround, piece.reference.size())};
}

// Errors are relative to the value, or where that is larger to the root mean square of the values around.
template <class Type>
nlohmann::json read_as(const char* name, const std::vector<Piece>& pieces,
                       const std::vector<std::pair<size_t, size_t>>& extents) {
  using Bits = typename Type::Bits;
  constexpr double kSampledInFull = 1 << 16;
  constexpr size_t kSampleStride = 61;
  std::array<Scale<Type>, 2> changed;
  std::array<Scale<Type>, 2> around;
  for (size_t i = 0; i < pieces.size(); ++i) {
    for (auto [at, end] = extents[i]; at < end;
         at += sizeof(Bits) * (changed[0].count < kSampledInFull ? 1 : kSampleStride)) {
      const std::array values{element<Bits>(pieces[i].reference, at), element<Bits>(pieces[i].other, at)};
      for (const size_t side : {0, 1}) {
        around[side].add(values[side]);
        if (values[0] != values[1] || values[0] != element<Bits>(pieces[i].input, at)) changed[side].add(values[side]);
      }
    }
  }
  const size_t sound = changed[0].odd_part() <= kMostOddValues ? 0 : 1;
  if (changed[sound].odd_part() > kMostOddValues) return {};
  const double scale =
      std::max(changed[sound].typical(), around[sound].odd_part() <= kMostOddValues ? around[sound].typical() : 0);
  struct Errors {
    double largest = 0;
    std::array<uint64_t, 2> invalid{};
  };
  std::vector<Errors> errors(pieces.size());
  parallel_for(pieces.size(), [&](size_t i) {
    Errors found;
    for (size_t at = 0; at < pieces[i].reference.size(); at += sizeof(Bits)) {
      const double ours = Type::value(element<Bits>(pieces[i].reference, at));
      const double theirs = Type::value(element<Bits>(pieces[i].other, at));
      if (std::isfinite(ours) != std::isfinite(theirs)) {
        ++found.invalid[std::isfinite(ours) ? 1 : 0];
      } else if (std::isfinite(ours) && ours != theirs) {
        found.largest =
            std::max(found.largest, std::abs(ours - theirs) / std::max({std::abs(ours), std::abs(theirs), scale}));
      }
    }
    errors[i] = found;
  });
  Errors all;
  for (const Errors& part : errors)
    all = {std::max(all.largest, part.largest), {all.invalid[0] + part.invalid[0], all.invalid[1] + part.invalid[1]}};
  return {{"type", name}, {"error", std::min(2.0, all.largest)}, {"invalid", all.invalid}};
}

uint64_t scrambled(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

template <class Type>
bool looks_like(std::string_view bytes) {
  Scale<Type> scale;
  for (size_t at = 0; at < bytes.size(); at += sizeof(typename Type::Bits)) {
    if (const auto bits = element<typename Type::Bits>(bytes, at); bits != 0) scale.add(bits);
  }
  return scale.count > 0 && scale.odd_part() <= kMostOddValues;
}

}  // namespace

nlohmann::json difference_of(const std::vector<Piece>& pieces) {
  if (std::ranges::all_of(pieces, [](const Piece& piece) { return piece.reference == piece.other; })) return {};
  uint64_t written = 0;
  uint64_t differing = 0;
  uint64_t balance = 0;  // zero if both hold the same words, in whatever order
  std::array<uint64_t, 2> left{};
  for (const Piece& piece : pieces) {
    for (size_t at = 0; at < piece.reference.size(); at += sizeof(uint32_t)) {
      const auto input = element<uint32_t>(piece.input, at);
      const auto ours = element<uint32_t>(piece.reference, at);
      const auto theirs = element<uint32_t>(piece.other, at);
      written += ours != input || theirs != input ? 1 : 0;
      if (ours == theirs) continue;
      ++differing;
      left[0] += ours == input ? 1 : 0;
      left[1] += theirs == input ? 1 : 0;
      balance += scrambled(ours) - scrambled(theirs);
    }
  }
  std::vector<std::pair<size_t, size_t>> extents(pieces.size());
  std::ranges::transform(pieces, extents.begin(), changed_extent);
  nlohmann::json readings = nlohmann::json::array();
  for (const nlohmann::json& reading :
       {read_as<Single>("f32", pieces, extents), read_as<Double>("f64", pieces, extents),
        read_as<Half>("f16", pieces, extents), read_as<Brain>("bf16", pieces, extents)}) {
    if (!reading.is_null()) readings.push_back(reading);
  }
  return {{"written", written},
          {"differing", differing},
          {"left", left},
          {"permuted", balance == 0},
          {"readings", readings}};
}

size_t float_width(std::string_view bytes) {
  return looks_like<Single>(bytes) ? sizeof(float) : looks_like<Double>(bytes) ? sizeof(double) : 0;
}

}  // namespace cuwhy::replay
