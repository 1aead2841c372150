#include "replay/floats.h"

#include <algorithm>
#include <string>

namespace cuwhy::replay {
namespace {

constexpr size_t kSampleBytes = 512;  // PyTorch's smallest block

template <class Type>
bool looks_like(std::string_view bytes) {
  Scale<Type> scale;
  for (size_t at = 0; at < bytes.size(); at += sizeof(typename Type::Bits)) {
    if (const auto bits = element<typename Type::Bits>(bytes, at); bits != 0) scale.add(bits);
  }
  return scale.count > 0 && scale.odd_part() <= kMostOddValues;
}

// The magnitudes of every other 16 bits, as integers.
struct Lane {
  double count = 0, mean = 0, deviation = 0;

  Lane(std::string_view bytes, size_t first) {
    double squares = 0;
    for (size_t at = first; at < bytes.size(); at += sizeof(uint32_t)) {
      const double size = element<uint16_t>(bytes, at) & 0x7fff;
      count += size != 0 ? 1 : 0;
      mean += size;
      squares += size * size;
    }
    mean /= std::max(count, 1.0);
    deviation = std::sqrt(std::max(squares / std::max(count, 1.0) - mean * mean, 0.0));
  }
};

// Both halves of a word then hold alike values. In a wider type the lower half is noise, or zero.
Float half_type(std::string_view bytes) {
  constexpr double kOctaveOfBrain = 128, kOctaveOfHalf = 1024;
  constexpr double kMostOctaves = 5;  // as a deviation. Normal data has 1.6, and noise 9 of f16's
  const Lane low(bytes, 0), high(bytes, sizeof(uint16_t));
  const double deviation = std::max(low.deviation, high.deviation);
  if (std::min(low.count, high.count) * 2 <= std::max(low.count, high.count) ||
      deviation > kMostOctaves * kOctaveOfHalf ||
      std::abs(low.mean - high.mean) > std::max(deviation, 2 * kOctaveOfBrain))
    return Float::none;
  if (deviation <= kMostOctaves * kOctaveOfBrain && looks_like<Brain>(bytes)) return Float::bf16;
  return low.mean > 2 * kOctaveOfHalf && looks_like<Half>(bytes) ? Float::f16 : Float::none;
}

// Doubles that a float could hold, such as a boundary of ones, also pass for floats: the lower word is a zero or a
// power of two.
bool are_short_doubles(std::string_view bytes) {
  constexpr uint32_t kBeyondSingle = (1U << 29) - 1;
  for (size_t at = 0; at + sizeof(uint32_t) < bytes.size(); at += sizeof(uint64_t)) {
    const auto low = element<uint32_t>(bytes, at);
    if ((low & kBeyondSingle) != 0 || low == element<uint32_t>(bytes, at + sizeof low)) return false;
  }
  return bytes.size() >= sizeof(uint64_t) && looks_like<Double>(bytes);
}

}  // namespace

Float float_type(std::string_view bytes) {
  std::string sample;
  for (size_t at = 0; at < bytes.size() && sample.size() < kSampleBytes; at += sizeof(uint64_t)) {
    if (element<uint64_t>(bytes, at) != 0) sample += bytes.substr(at, sizeof(uint64_t));
  }
  if (const Float half = half_type(sample); half != Float::none) return half;
  if (are_short_doubles(sample)) return Float::f64;
  return looks_like<Single>(sample) ? Float::f32 : looks_like<Double>(sample) ? Float::f64 : Float::none;
}

void nudge(std::span<char> bytes, Float type, Float level, uint64_t seed) {
  if (type == Float::none) return;
  with_type(type, [&]<class Type>(Type) {
    using Bits = typename Type::Bits;
    const Bits step = Bits{1} << (kMantissaBits[index_of(type)] - kMantissaBits[index_of(std::min(type, level))]);
    for (size_t at = 0; at + sizeof(Bits) <= bytes.size(); at += sizeof(Bits)) {
      Bits bits = 0;
      std::memcpy(&bits, &bytes[at], sizeof bits);
      if (static_cast<Bits>(bits << 1) <= 2 * step) continue;
      const Bits moved = (scrambled(seed + at) & 1) != 0 ? bits + step : bits - step;
      if (std::isfinite(Type::value(bits)) && std::isfinite(Type::value(moved)))
        std::memcpy(&bytes[at], &moved, sizeof moved);
    }
  });
}

}  // namespace cuwhy::replay
