#include "replay/stretch/outputs.h"

#include "base/bytes.h"
#include "wire/stretches.h"

namespace cuwhy::replay {
namespace {

bool is_copy(const wire::Capsule& capsule) { return capsule.cubin.empty(); }
uint64_t copied_bytes(const wire::Capsule& copy) { return load<std::array<uint64_t, 3>>(copy.arguments)[2]; }

// What it may read: of a copy, only its source.
std::map<uint32_t, Span> read_arrays(const wire::Capsule& reader) {
  std::map<uint32_t, Span> arrays = arrays_of(reader);
  if (!is_copy(reader)) return arrays;
  arrays.erase(0);
  for (auto& [offset, array] : arrays) array.size = copied_bytes(reader);
  return arrays;
}

uint64_t changed_bytes(const Series& series, const wire::Capsule& launch) {
  uint64_t bytes = 0;
  for (const auto& [offset, array] : arrays_of(launch)) bytes += series.changed_in(launch, array).size;
  return bytes;
}

// Finds out whether a launch reads some words, by giving it other values there.
class ReadTest {
 public:
  ReadTest(const AddressSpace& space, const Series& series, const wire::Capsule& reader)
      : playback_(space, series, {&reader}) {
    for (const auto& [offset, array] : arrays_of(reader)) {
      const Span changed = series.changed_in(reader, array);
      if (changed.size == 0 ||
          std::ranges::count(results_, array.address, [](const Result& each) { return each.span.address; }) > 0)
        continue;
      const Span span{array.address, changed.end() - array.address};
      Result& result = results_.emplace_back(Result{span, series.read(reader, span, true)});
      result.written = differing_words(series.read(reader, span, false), result.values);
      result.types = types_of_array(result.values, result.written);
    }
    playback_.run();
    noise_ = error();
  }

  bool reads(Span span, std::string_view other) {
    constexpr double kBeyondNoise = 8;
    playback_.run([&](uint64_t address, std::span<char> bytes) {
      const std::span<char> part = part_in(span, address, bytes);
      if (!part.empty()) other.copy(part.data(), part.size(), address + (part.data() - bytes.data()) - span.address);
    });
    return error() > kBeyondNoise * noise_;
  }

 private:
  struct Result {
    Span span;
    std::string values;
    Mask written;
    std::vector<Float> types;
  };

  double error() const {
    double largest = 0;
    for (const Result& result : results_)
      largest = std::max(largest, size_of(difference_in(result.values, playback_.read(result.span), result.written,
                                                        {result.types[0]})));
    return largest;
  }

  Playback playback_;
  std::vector<Result> results_;
  double noise_ = 0;
};

// Errors of a last place or so are judged as they stand, read or not.
bool is_plainly_rounding(const nlohmann::json& difference, Float type) {
  constexpr std::array kPlainErrors{5e-3, 7e-4, 1e-5, 1e-12};
  constexpr double kWorstElement = 8;
  return difference.is_null() ||
         (type != Float::none && size_of(difference) <= kPlainErrors.at(index_of(type)) &&
          difference["readings"][0]["error"] <= kWorstElement * kPlainErrors.at(index_of(type)));
}

// Those with a quarter of the largest error or more.
Mask worst_words(const PairedOutput& output) {
  Mask worst = combined(differing_words(output.values[0], output.values[1]), output.counted, std::logical_and());
  if (output.types[0] == Float::none) return worst;
  with_type(output.types[0], [&]<class Type>(Type) {
    using Bits = typename Type::Bits;
    const auto error_in = [&](size_t word) {
      double largest = 0;
      for (size_t at = word * kWordBytes / sizeof(Bits) * sizeof(Bits);
           at < std::min((word + 1) * kWordBytes, output.values[0].size()); at += sizeof(Bits)) {
        const double error = std::abs(Type::value(element<Bits>(output.values[0], at)) -
                                      Type::value(element<Bits>(output.values[1], at)));
        largest = std::isfinite(error) ? std::max(largest, error) : HUGE_VAL;
      }
      return largest;
    };
    double largest = 0;
    for (size_t word = 0; word < worst.size(); ++word)
      largest = std::max(largest, worst[word] != 0 ? error_in(word) : 0);
    for (size_t word = 0; word < worst.size(); ++word)
      worst[word] = worst[word] != 0 && error_in(word) >= largest / 4 ? 1 : 0;
  });
  return worst;
}

}  // namespace

PairedOutput OutputPairer::output_at(const std::array<Span, 2>& spans, const Readers& readers) const {
  PairedOutput output{spans};
  for (const size_t side : {0, 1}) {
    const Series& series = *sides_[side];
    const std::string left = series.on_exit(spans[side]);
    output.values[side] = readers[side] != nullptr ? series.read(*readers[side], spans[side], false) : left;
    // What has been overwritten since is not the stretch's.
    output.written[side] = left.size() != spans[side].size
                               ? Mask((spans[side].size + kWordBytes - 1) / kWordBytes)
                               : combined(differing_words(series.on_entry(spans[side]), left),
                                          differing_words(left, output.values[side]), std::greater());
  }
  output.counted = combined(output.written[0], output.written[1], std::logical_or());
  const size_t writer = any_in(output.written[0]) ? 0 : 1;
  output.types = types_of_array(output.values[writer], output.written[writer]);
  return output;
}

// Returns whether anything is left to compare. A pool reuses the memory of temporaries, so a launch may be given such
// an address only to overwrite it, or for a shorter array.
bool OutputPairer::drop_unread(PairedOutput& output, const Readers& readers) const {
  if (is_copy(*readers[0]) ||
      is_plainly_rounding(difference_in(output.values[0], output.values[1], output.counted, {output.types[0]}),
                          output.types[0]))
    return true;
  // A launch that writes what is there already shows nothing.
  const std::array changes{changed_bytes(*sides_[0], *readers[0]), changed_bytes(*sides_[1], *readers[1])};
  const size_t side = changes[1] > 2 * changes[0] ? 1 : 0;
  output.certain = changes[side] > 0;
  if (!output.certain) return true;
  ReadTest test(space_, *sides_[side], *readers[side]);
  const auto is_read = [&](const Mask& words) {
    if (!any_in(words)) return false;
    if (test.reads(output.spans[side], overlaid(output.values[side], output.values[1 - side], words))) return true;
    output.counted = combined(std::move(output.counted), words, std::greater());
    output.read_in_part = true;
    return false;
  };
  // A few words of any output hold what they held before, by chance, and so pass for one side's alone.
  constexpr size_t kRarerThanChance = 20;
  const Mask one_sided = combined(output.written[0], output.written[1], std::not_equal_to());
  if (std::ranges::count(one_sided, 1) * kRarerThanChance > one_sided.size()) is_read(one_sided);
  const Mask differing = differing_words(output.values[0], output.values[1]);
  return is_read(worst_words(output)) || is_read(combined(output.counted, differing, std::logical_and()));
}

// How far the outputs of the two readers lie apart.
double OutputPairer::error_after(const Readers& readers) const {
  const std::map<uint32_t, Span> theirs = arrays_of(*readers[1]);
  std::optional<double> largest;
  for (const auto& [offset, array] : arrays_of(*readers[0])) {
    const Span changed = sides_[0]->changed_in(*readers[0], array);
    if (changed.size == 0 || !theirs.contains(offset)) continue;
    const Span span{array.address, std::min(changed.end() - array.address, theirs.at(offset).size)};
    const std::string values = sides_[0]->read(*readers[0], span, true);
    const Mask written = differing_words(sides_[0]->read(*readers[0], span, false), values);
    const std::string other = sides_[1]->read(*readers[1], {theirs.at(offset).address, span.size}, true);
    largest = std::max(largest.value_or(0),
                       size_of(difference_in(values, other, written, {types_of_array(values, written)[0]})));
  }
  return largest.value_or(HUGE_VAL);
}

void OutputPairer::settle(size_t side, Span span) {
  for (Written& each : sides_[side]->written)
    each.paired |= span.holds(each.span.address) || each.span.holds(span.address);
}

void OutputPairer::pair_arguments(const Readers& readers) {
  const std::map<uint32_t, Span> theirs = read_arrays(*readers[1]);
  for (const auto& [offset, array] : read_arrays(*readers[0])) {
    if (!theirs.contains(offset)) continue;
    std::array spans{array, theirs.at(offset)};
    const std::array extents{sides_[0]->written_from(spans[0].address), sides_[1]->written_from(spans[1].address)};
    spans[0].size = spans[1].size = std::min({std::ranges::max(extents), spans[0].size, spans[1].size});
    const auto is_known = [&](const PairedOutput& known) {
      return !known.read_in_part && known.spans[0].address == spans[0].address &&
             known.spans[1].address == spans[1].address;
    };
    if (spans[0].size == 0 || std::ranges::any_of(outputs, is_known)) continue;
    for (const size_t side : {0, 1}) settle(side, spans[side]);
    PairedOutput output = output_at(spans, readers);
    if (!any_in(output.counted) || !drop_unread(output, readers)) continue;
    for (const size_t side : {0, 1}) {
      if (extents[side] == 0) untouched[side].push_back({spans[side], readers[side]});
    }
    const nlohmann::json difference =
        difference_in(output.values[0], output.values[1], output.counted, {output.types[0]});
    output.healed = !is_copy(*readers[0]) && !is_plainly_rounding(difference, output.types[0]) &&
                    error_after(readers) < size_of(difference) / 3;
    output.name = wire::argument_name(*readers[1], offset);
    if (!is_copy(*readers[1])) output.reader = readers[1]->symbol;
    outputs.push_back(std::move(output));
  }
}

// The other side's launch was given nothing of its own stretch's, so it was not saved.
void OutputPairer::follow_one_side(size_t side, const wire::Capsule& reader) {
  const Series& series = *sides_[side];
  for (const auto& [offset, array] : read_arrays(reader)) {
    const auto is_open = [&, &array = array](const Written& each) {
      return !each.paired && each.span.holds(array.address);
    };
    if (std::ranges::none_of(series.written, is_open)) continue;
    const Span span{array.address, std::min(array.size, series.written_from(array.address))};
    settle(side, span);
    const std::string values = series.read(reader, span, false);
    if (values != series.on_exit(span)) continue;
    const bool read = is_copy(reader) || ReadTest(space_, series, reader).reads(span, std::string(span.size, 0));
    uncompared[side] += read ? 1 : 0;
  }
}

void OutputPairer::pair_by_readers() {
  std::array<std::vector<const wire::Capsule*>, 2> alone{sides_[0]->readers, sides_[1]->readers};
  for (const wire::Capsule* ours : sides_[0]->readers) {
    const auto theirs = std::ranges::find_if(alone[1], [&](const wire::Capsule* other) {
      return other->launch == ours->launch && is_copy(*other) == is_copy(*ours) &&
             (!is_copy(*ours) || (other->symbol == ours->symbol && copied_bytes(*other) == copied_bytes(*ours)));
    });
    if (theirs == alone[1].end()) continue;
    pair_arguments({ours, *theirs});
    alone[1].erase(theirs);
    std::erase(alone[0], ours);
  }
  for (const size_t side : {0, 1}) {
    for (const wire::Capsule* reader : alone[side]) follow_one_side(side, *reader);
  }
}

void OutputPairer::add_unread(const std::array<Span, 2>& spans, bool certain) {
  if (sides_[0]->on_exit(spans[0]).size() != sides_[1]->on_exit(spans[1]).size()) return;
  PairedOutput& output = outputs.emplace_back(output_at(spans, {}));
  output.name = "its output";
  output.certain = certain;
  for (const size_t side : {0, 1}) settle(side, spans[side]);
}

void OutputPairer::pair_the_rest(const SharedInputs& inputs) {
  const auto open_at = [&](size_t side, uint64_t address) -> const Written* {
    const std::vector<Written>& written = sides_[side]->written;
    const auto found = std::ranges::find(written.rbegin(), written.rend(), address,
                                         [](const Written& each) { return each.span.address; });
    return found != written.rend() && !found->paired ? &*found : nullptr;
  };
  const auto spans_of = [&](const std::array<uint64_t, 2>& addresses) {
    const uint64_t size = std::max(sides_[0]->written_from(addresses[0]), sides_[1]->written_from(addresses[1]));
    return std::array{Span{addresses[0], size}, Span{addresses[1], size}};
  };
  for (const SharedInputs::Match& match : inputs.matches()) {
    const Written *ours = open_at(0, match.addresses[0]), *theirs = open_at(1, match.addresses[1]);
    // Leftovers in a pool are alike too, and temporaries land on them.
    if (match.varied && ours != nullptr && theirs != nullptr && !ours->consumed && !theirs->consumed &&
        match.size >= std::min(ours->span.size, theirs->span.size))
      add_unread(spans_of(match.addresses), true);
  }
  const auto results_of = [&](size_t side, bool consumed_too) {
    std::set<uint64_t> addresses;
    for (const Written& each : sides_[side]->written) {
      if (!each.paired && (consumed_too || !each.consumed)) addresses.insert(each.span.address);
    }
    return addresses;
  };
  const auto pair_if_alike = [&](uint64_t ours, uint64_t theirs) {
    constexpr uint64_t kGlance = 1 << 16;
    const std::array spans = spans_of({ours, theirs});
    const std::string first = sides_[0]->on_exit({ours, std::min(kGlance, spans[0].size)});
    if (open_at(0, ours) != nullptr && open_at(1, theirs) != nullptr &&
        first.find_first_not_of('\0') != std::string::npos &&
        alike_bytes(first, sides_[1]->on_exit({theirs, first.size()})) == first.size())
      add_unread(spans, !open_at(0, ours)->consumed && !open_at(1, theirs)->consumed);
  };
  for (const bool consumed_too : {false, true}) {
    for (const uint64_t ours : results_of(0, consumed_too)) {
      for (const uint64_t theirs : results_of(1, consumed_too)) pair_if_alike(ours, theirs);
    }
  }
  if (const std::array left{results_of(0, false), results_of(1, false)}; left[0].size() == 1 && left[1].size() == 1) {
    const std::array addresses{*left[0].begin(), *left[1].begin()};
    const auto [shorter, longer] =
        std::ranges::minmax({sides_[0]->written_from(addresses[0]), sides_[1]->written_from(addresses[1])});
    if (10 * shorter >= 9 * longer) add_unread(spans_of(addresses), outputs.empty());
  }
  // An array that only the second side fills, such as a library's workspace, changes no result unless it held an input.
  const auto held_an_input = [&](uint64_t address) {
    return std::ranges::any_of(inputs.matches(), [&](const SharedInputs::Match& match) {
      return match.varied && Span{match.addresses[1], match.size}.holds(address);
    });
  };
  uncompared[0] += results_of(0, false).size();
  uncompared[1] += std::ranges::count_if(results_of(1, false), held_an_input);
  for (const size_t side : {0, 1}) uncompared[side] += sides_[side]->writes_variables ? 1 : 0;
}

}  // namespace cuwhy::replay
