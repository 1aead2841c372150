#include "replay/difference.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/parallel.h"

namespace cuwhy::replay {
namespace {

using Extent = std::pair<size_t, size_t>;

template <class Bits>
[[gnu::always_inline]] inline bool was_written(const Piece& piece, size_t at, bool by_reference) {
  if (piece.input.empty()) return true;
  const Bits input = element<Bits>(piece.input, at);
  return element<Bits>(piece.reference, at) != input || (!by_reference && element<Bits>(piece.other, at) != input);
}

// The bytes from the first word that was written to the last, and a little around them. Beyond that a framework's
// pool may hold anything.
Extent written_extent(const Piece& piece, bool by_reference, size_t around) {
  size_t begin = 0;
  size_t end = (piece.reference.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
  while (begin < end && !was_written<uint64_t>(piece, begin, by_reference)) begin += sizeof(uint64_t);
  while (begin < end && !was_written<uint64_t>(piece, end - sizeof(uint64_t), by_reference)) end -= sizeof(uint64_t);
  if (begin == end) return {};
  return {begin - std::min(begin, around), std::min(end + around, piece.reference.size())};
}

struct ErrorSums {
  double largest = 0, elements = 0, errors = 0, along = 0;
  std::array<double, 2> sums{}, squares{};
  std::array<uint64_t, 2> invalid{};

  void add(double ours, double theirs, double scale) {
    if (std::isfinite(ours) != std::isfinite(theirs)) ++invalid[std::isfinite(ours) ? 1 : 0];
    if (!std::isfinite(ours) || !std::isfinite(theirs)) return;
    constexpr double kLargest = 1e100;  // so that squares stay finite
    ours = std::clamp(ours, -kLargest, kLargest);
    theirs = std::clamp(theirs, -kLargest, kLargest);
    const double error = theirs - ours;
    if (std::abs(error) > largest * scale)
      largest = std::max(largest, std::abs(error) / std::max({std::abs(ours), std::abs(theirs), scale}));
    ++elements;
    errors += error * error;
    along += error * ours;
    sums = {sums[0] + ours, sums[1] + theirs};
    squares = {squares[0] + ours * ours, squares[1] + theirs * theirs};
  }

  ErrorSums operator+(ErrorSums other) const {
    other.largest = std::max(largest, other.largest);
    other.elements += elements;
    other.errors += errors;
    other.along += along;
    for (const size_t side : {0, 1}) {
      other.sums[side] += sums[side];
      other.squares[side] += squares[side];
      other.invalid[side] += invalid[side];
    }
    return other;
  }
};

// A run of elements with large errors. Some in it are nearly right by chance.
struct FarRun {
  static constexpr int64_t kLargestGap = 64;
  int64_t first = 0, last = 0;
};

struct FarElements {
  uint64_t count = 0;
  std::vector<FarRun> runs;  // the first few

  void add(FarRun next) {
    constexpr size_t kMostRuns = 3;
    if (!runs.empty() && next.first - runs.back().last <= FarRun::kLargestGap) {
      runs.back().last = next.last;
    } else if (runs.size() < kMostRuns) {
      runs.push_back(next);
    }
  }
};

template <class Type>
class TypedReader {
 public:
  using Bits = typename Type::Bits;

  TypedReader(const std::vector<Piece>& pieces, const std::vector<Extent>& extents, bool by_reference)
      : pieces_(pieces), extents_(extents), by_reference_(by_reference) {}

  // Errors are relative to the value, or where that is larger to the root mean square of the values around.
  nlohmann::json read(std::string_view name, bool is_known) const {
    const std::optional<double> scale = typical_value(is_known);
    if (!scale) return {};
    std::vector<ErrorSums> parts(pieces_.size());
    parallel_for(parts.size(), [&](size_t i) {
      ErrorSums part;
      for_each_written(i, [&](size_t, double ours, double theirs) { part.add(ours, theirs, *scale); });
      parts[i] = part;
    });
    const ErrorSums all = std::accumulate(parts.begin(), parts.end(), ErrorSums());
    const double elements = std::max(all.elements, 1.0);
    const double size = std::max({std::sqrt(std::ranges::min(all.squares) / elements), *scale, 1e-150});
    const double moments =
        std::max(std::abs(all.sums[1] - all.sums[0]) / elements,
                 std::abs(std::sqrt(all.squares[1] / elements) - std::sqrt(all.squares[0] / elements)));
    const auto bounded = [](double value) { return std::clamp(value, -1e6, 1e6); };
    nlohmann::json reading{{"type", name},
                           {"error", std::min(2.0, all.largest)},
                           {"invalid", all.invalid},
                           {"elements", static_cast<uint64_t>(all.elements) + all.invalid[0] + all.invalid[1]},
                           {"rms", bounded(std::sqrt(all.errors / elements) / size)},
                           {"bias", bounded(all.along / std::max(all.squares[0], elements * size * size))},
                           {"moments", bounded(moments / size)}};
    // Beside NaNs, rounding errors are not far.
    const double least_far = std::max(all.largest / 4, all.invalid[0] + all.invalid[1] > 0 ? 0.25 : 0);
    if (!by_reference_) add_far_elements(least_far, *scale, reading);
    return reading;
  }

 private:
  template <class Body>
  void for_each_written(size_t index, Body body) const {
    const Piece& piece = pieces_[index];
    for (auto [at, end] = extents_[index]; at < end; at += sizeof(Bits)) {
      if (was_written<Bits>(piece, at, by_reference_))
        body(at, Type::value(element<Bits>(piece.reference, at)), Type::value(element<Bits>(piece.other, at)));
    }
  }

  // None if the values cannot be of this type.
  std::optional<double> typical_value(bool is_known) const {
    constexpr double kSampledInFull = 1 << 16;
    constexpr size_t kSampleStride = 61;
    std::array<Scale<Type>, 2> changed, around;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      for (auto [at, end] = extents_[i]; at < end;
           at += sizeof(Bits) * (changed[0].count < kSampledInFull ? 1 : kSampleStride)) {
        const std::array values{element<Bits>(pieces_[i].reference, at), element<Bits>(pieces_[i].other, at)};
        for (const size_t side : {0, 1}) {
          around[side].add(values[side]);
          if (was_written<Bits>(pieces_[i], at, by_reference_)) changed[side].add(values[side]);
        }
      }
    }
    const size_t sound = changed[0].odd_part() <= kMostOddValues ? 0 : 1;
    if (changed[sound].odd_part() > kMostOddValues && !is_known) return {};
    return std::max(changed[sound].typical(), around[sound].odd_part() <= kMostOddValues ? around[sound].typical() : 0);
  }

  void add_far_elements(double least, double scale, nlohmann::json& reading) const {
    std::vector<FarElements> parts(pieces_.size());
    parallel_for(parts.size(), [&](size_t i) {
      FarElements part;
      for_each_written(i, [&](size_t at, double ours, double theirs) {
        if (std::isfinite(ours) == std::isfinite(theirs) &&
            !(std::abs(theirs - ours) > least * std::max({std::abs(ours), std::abs(theirs), scale})))
          return;
        const int64_t index = (pieces_[i].offset + static_cast<int64_t>(at)) / int64_t{sizeof(Bits)};
        ++part.count;
        part.add({index, index});
      });
      parts[i] = std::move(part);
    });
    FarElements all;
    for (const FarElements& part : parts) {
      all.count += part.count;
      for (const FarRun& run : part.runs) all.add(run);
    }
    if (all.runs.empty()) return;
    const FarRun& first = all.runs[0];
    reading.update(
        {{"far", all.count}, {"first", std::max<int64_t>(first.first, 0)}, {"run", first.last - first.first + 1}});
    const auto apart = [&](size_t run) { return all.runs[run + 1].first - all.runs[run].first; };
    if (all.runs.size() > 2 && std::abs(apart(1) - apart(0)) * 20 <= apart(0))
      reading["period"] = (apart(0) + apart(1)) / 2;
  }

  const std::vector<Piece>& pieces_;
  const std::vector<Extent>& extents_;
  bool by_reference_;
};

struct WordCounts {
  uint64_t written = 0, differing = 0;
  uint64_t balance = 0;  // zero if both hold the same words, in whatever order
  std::array<uint64_t, 2> left{};

  WordCounts() = default;
  WordCounts(const Piece& piece, bool by_reference) {
    for (size_t at = 0; at < piece.reference.size(); at += sizeof(uint32_t)) {
      if (!was_written<uint32_t>(piece, at, by_reference)) continue;
      ++written;
      const auto ours = element<uint32_t>(piece.reference, at), theirs = element<uint32_t>(piece.other, at);
      if (ours == theirs) continue;
      ++differing;
      balance += scrambled(ours) - scrambled(theirs);
      if (piece.input.empty()) continue;
      left[0] += ours == element<uint32_t>(piece.input, at) ? 1 : 0;
      left[1] += theirs == element<uint32_t>(piece.input, at) ? 1 : 0;
    }
  }

  WordCounts operator+(WordCounts other) const {
    other.written += written;
    other.differing += differing;
    other.balance += balance;
    other.left = {left[0] + other.left[0], left[1] + other.left[1]};
    return other;
  }
};

std::vector<Float> likeliest_types(const std::vector<Piece>& pieces, bool by_reference) {
  Float seen = Float::none;
  for (const Piece& piece : pieces) {
    const auto [begin, end] = written_extent(piece, by_reference, 0);
    if (begin == end) continue;
    seen = float_type(piece.reference.substr(begin, end - begin));
    break;
  }
  if (seen == Float::bf16) return {Float::bf16, Float::f16, Float::f32, Float::f64};
  if (seen == Float::f16) return {Float::f16, Float::bf16, Float::f32, Float::f64};
  return {Float::f32, Float::f64, Float::f16, Float::bf16};
}

}  // namespace

nlohmann::json difference_of(const std::vector<Piece>& pieces, const ReadAs& how) {
  constexpr size_t kAround = 128;
  if (std::ranges::all_of(pieces, [](const Piece& piece) { return piece.reference == piece.other; })) return {};
  std::vector<WordCounts> parts(pieces.size());
  std::vector<Extent> extents(pieces.size());
  parallel_for(pieces.size(), [&](size_t i) {
    parts[i] = WordCounts(pieces[i], how.reference_writes);
    extents[i] = written_extent(pieces[i], how.reference_writes, kAround);
  });
  const WordCounts words = std::accumulate(parts.begin(), parts.end(), WordCounts());
  if (words.written == 0) return {};
  nlohmann::json readings = nlohmann::json::array();
  for (const Float type : how.types.empty() ? likeliest_types(pieces, how.reference_writes) : how.types) {
    if (type == Float::none) continue;
    const nlohmann::json reading = with_type(type, [&]<class Type>(Type) {
      return TypedReader<Type>(pieces, extents, how.reference_writes)
          .read(kFloatNames[index_of(type)], !how.types.empty());
    });
    if (!reading.is_null()) readings.push_back(reading);
  }
  return {{"written", words.written},
          {"differing", words.differing},
          {"left", words.left},
          {"permuted", words.balance == 0},
          {"readings", readings}};
}

}  // namespace cuwhy::replay
