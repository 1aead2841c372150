#include "replay/stretch/words.h"

#include <cstring>

#include "base/parallel.h"
#include "wire/capsule.h"

namespace cuwhy::replay {
namespace {

// Several layers of rounding stay within these. Two versions of a field, one time step apart, rarely do.
constexpr std::array kMostDrift{0.03, 0.01, 2e-3, 1e-6};

bool drifted_apart(std::string_view first, std::string_view second, Float type) {
  return type == Float::none || with_type(type, [&]<class Type>(Type) {
           double errors = 0, squares = 0;
           for (size_t at = 0; at < first.size(); at += sizeof(typename Type::Bits)) {
             const double ours = Type::value(element<typename Type::Bits>(first, at));
             const double error = Type::value(element<typename Type::Bits>(second, at)) - ours;
             errors += error * error;
             squares += ours * ours;
           }
           // f16 that is taken for bf16 seems to drift eight times as far as it does.
           return !(std::sqrt(errors) <= kMostDrift.at(index_of(type)) * std::sqrt(squares));
         });
}

}  // namespace

Mask differing_words(std::string_view first, std::string_view second) {
  Mask mask((first.size() + kWordBytes - 1) / kWordBytes);
  for (size_t word = 0; word < mask.size(); ++word)
    mask[word] = element<uint32_t>(first, word * kWordBytes) != element<uint32_t>(second, word * kWordBytes) ? 1 : 0;
  return mask;
}

std::string overlaid(std::string bytes, std::string_view other, std::span<const uint8_t> mask) {
  const size_t size = std::min(bytes.size(), other.size());
  for (size_t at = 0; at < size; at += kWordBytes) {
    if (mask[at / kWordBytes] == 0) continue;
    if (at + kWordBytes <= size) {
      std::memcpy(&bytes[at], &other[at], kWordBytes);
    } else {
      other.copy(&bytes[at], size - at, at);
    }
  }
  return bytes;
}

std::vector<Float> types_of_array(std::string_view bytes, const Mask& mask) {
  const size_t first = (std::ranges::find(mask, 1) - mask.begin()) * kWordBytes / sizeof(double) * sizeof(double);
  const size_t end = (mask.rend() - std::ranges::find(mask.rbegin(), mask.rend(), 1)) * kWordBytes;
  const Float type = first < end ? float_type(bytes.substr(first, end - first)) : Float::none;
  if (type == Float::bf16) return {Float::bf16, Float::f16};
  if (type == Float::f16) return {Float::f16, Float::bf16};
  return {type};
}

nlohmann::json difference_in(std::string_view reference, std::string_view other, const Mask& mask,
                             const std::vector<Float>& types) {
  if (reference == other) return {};
  // difference_of() takes the words that differ from an input for those that count.
  std::vector<std::array<std::string, 2>> made((reference.size() + wire::kChunkBytes - 1) / wire::kChunkBytes);
  std::vector<Piece> pieces(made.size());
  parallel_for(made.size(), [&](size_t i) {
    const size_t at = i * wire::kChunkBytes;
    const std::string_view part = reference.substr(at, wire::kChunkBytes);
    const std::span words = std::span(mask).subspan(at / kWordBytes);
    std::string opposite(part);
    for (char& byte : opposite) byte = static_cast<char>(~byte);
    made[i] = {overlaid(std::string(part), opposite, words),
               overlaid(std::string(part), other.substr(std::min(at, other.size())), words)};
    pieces[i] = {made[i][0], part, made[i][1], static_cast<int64_t>(at)};
  });
  return difference_of(pieces, {types});
}

double size_of(const nlohmann::json& difference) {
  if (difference.is_null()) return 0;
  if (difference["readings"].empty())
    return difference["differing"].get<double>() / difference["written"].get<double>();
  const nlohmann::json& reading = difference["readings"][0];
  return reading["invalid"][0] != 0 || reading["invalid"][1] != 0 ? 1 : reading["rms"].get<double>();
}

size_t alike_bytes(std::string_view first, std::string_view second) {
  constexpr size_t kBlockBytes = 512;
  const size_t size = std::min(first.size(), second.size());
  if (first.substr(0, size) == second.substr(0, size)) return size;
  const Float type = float_type(first);
  for (size_t at = 0; at < size; at += kBlockBytes) {
    const std::string_view ours = first.substr(at, std::min(kBlockBytes, size - at)),
                           theirs = second.substr(at, ours.size());
    if (ours != theirs && drifted_apart(ours, theirs, type))
      return at + (std::ranges::mismatch(ours, theirs).in1 - ours.begin()) / kWordBytes * kWordBytes;
  }
  return size;
}

}  // namespace cuwhy::replay
