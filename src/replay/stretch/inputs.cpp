#include "replay/stretch/inputs.h"

#include <cstring>

#include "replay/stretch/words.h"

namespace cuwhy::replay {
namespace {

constexpr uint64_t kFirstLook = 4096;

bool is_uniform(std::string_view bytes) {
  return bytes.size() <= sizeof(uint64_t) ||
         bytes.substr(sizeof(uint64_t)) == bytes.substr(0, bytes.size() - sizeof(uint64_t));
}

std::map<std::string, std::string_view> variables_of(const Series& series) {
  std::map<std::string, std::string_view> values;
  for (const wire::Capsule* launch : series.stretch) {
    for (const wire::Buffer& buffer : launch->buffers) {
      // The compiler's own strings and tables are numbered anew in each module.
      if (!buffer.symbol.empty() && !buffer.input.empty() && !buffer.symbol.starts_with('$') &&
          !buffer.symbol.starts_with("__"))
        values.try_emplace(buffer.symbol, series.chunk(buffer, 0, false));
    }
  }
  return values;
}

}  // namespace

SharedInputs::SharedInputs(const std::array<const Series*, 2>& sides,
                           const std::array<std::vector<GivenArray>, 2>& given)
    : sides_(sides) {
  for (const GivenArray& ours : given[0]) {
    for (const GivenArray& theirs : given[1]) match(ours, theirs);
  }
  // An array that is there unchanged needs no replacement, however like another it looks.
  for (const Match& match : matches_) {
    const auto found = replacements_.find(match.addresses[1]);
    if (found != replacements_.end() && match.size >= found->second.size() &&
        sides[0]->on_entry({match.addresses[0], match.size}) == sides[1]->on_entry({match.addresses[1], match.size}))
      replacements_.erase(found);
  }
  for (const size_t side : {0, 1}) {
    std::vector<Span> arrays = sides[side]->given();
    std::ranges::sort(arrays, {}, &Span::address);
    for (size_t i = 0; i < arrays.size(); ++i) {
      Span array = arrays[i];
      if (i + 1 < arrays.size()) array.size = std::min(array.size, arrays[i + 1].address - array.address);
      if (sides[side]->written_from(array.address) == 0) {
        alike_ &= std::ranges::any_of(
            matches_, [&](const Match& match) { return Span{match.addresses[side], match.size}.holds(array.address); });
      }
      const Float type = float_type(sides[side]->on_entry({array.address, std::min(array.size, wire::kChunkBytes)}));
      if (type != Float::none && array.address % kFloatBytes.at(index_of(type)) == 0)
        typed_[side].emplace_back(array, type);
    }
  }
  const auto theirs = variables_of(*sides[1]);
  for (const auto& [name, value] : variables_of(*sides[0]))
    variables_agree_ &= !theirs.contains(name) || theirs.at(name) == value;
  alike_ &= variables_agree_;
}

std::string SharedInputs::read(size_t side, const GivenArray& array, uint64_t offset, uint64_t size) const {
  if (offset >= array.span.size) return {};
  const Span span{array.span.address + offset, std::min(size, array.span.size - offset)};
  return array.reader != nullptr ? sides_[side]->read(*array.reader, span, false) : sides_[side]->on_entry(span);
}

void SharedInputs::match(const GivenArray& ours, const GivenArray& theirs) {
  Match found{{ours.span.address, theirs.span.address}, 0, false};
  bool drifted = false;
  for (uint64_t size = kFirstLook;; size = wire::kChunkBytes) {
    const std::string first = read(0, ours, found.size, size), second = read(1, theirs, found.size, size);
    const size_t alike = alike_bytes(first, second);
    found.size += alike;
    found.varied = found.varied || !is_uniform(std::string_view(first).substr(0, alike));
    drifted = drifted || first.compare(0, alike, second, 0, alike) != 0;
    if (alike < size) break;
  }
  if (found.size == 0) return;
  matches_.push_back(found);
  if (!drifted || ours.reader != nullptr || theirs.reader != nullptr) return;
  std::string& replacement = replacements_[theirs.span.address];
  if (found.size > replacement.size()) replacement = read(0, ours, 0, found.size);
}

Edit SharedInputs::equaliser() const {
  if (replacements_.empty()) return {};
  return [this](uint64_t address, std::span<char> bytes) {
    for (const auto& [start, values] : replacements_) {
      const std::span<char> part = part_in({start, values.size()}, address, bytes);
      if (!part.empty()) values.copy(part.data(), part.size(), address + (part.data() - bytes.data()) - start);
    }
  };
}

Edit SharedInputs::poison(size_t side, const Playback& playback) const {
  return [this, side, &playback](uint64_t address, std::span<char> bytes) {
    constexpr uint32_t kPoison = 0x00400040;
    const std::string sound(bytes.begin(), bytes.end());
    for (size_t at = 0; at + kWordBytes <= bytes.size(); at += kWordBytes) {
      auto word = element<uint32_t>(sound, at);
      if (word != 0 && !playback.is_pointer(element<uint64_t>(sound, at / sizeof(uint64_t) * sizeof(uint64_t))))
        word ^= kPoison;
      std::memcpy(&bytes[at], &word, sizeof word);
    }
    for (const Match& match : matches_) {
      const std::span<char> part = part_in({match.addresses[side], match.size}, address, bytes);
      if (!part.empty()) sound.copy(part.data(), part.size(), part.data() - bytes.data());
    }
  };
}

Edit SharedInputs::nudger(size_t side, Float level) const {
  return [this, side, level](uint64_t address, std::span<char> bytes) {
    for (const auto& [array, type] : typed_[side])
      nudge(part_in(array, address, bytes), type, level, scrambled(address));
  };
}

Float SharedInputs::effective(size_t side, Float level) const {
  Float widest = Float::bf16;
  for (const auto& [array, type] : typed_[side]) widest = std::max(widest, type);
  return std::min(level, widest);
}

std::vector<Float> SharedInputs::types() const {
  std::vector<Float> found;
  for (const size_t side : {0, 1}) {
    for (const auto& [array, type] : typed_[side]) {
      if (sides_[side]->written_from(array.address) == 0) found.push_back(type);  // else it may be a pool's leftovers
    }
  }
  return found;
}

}  // namespace cuwhy::replay
