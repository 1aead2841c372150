// What launches read and write.
#include <cstring>

#include "base/parallel.h"
#include "replay/difference.h"
#include "replay/steps.h"

namespace cuwhy::replay {
namespace {

void add_named(Json difference, size_t region, const Source& source, Json& list) {
  if (difference.is_null()) return;
  difference["region"] = region;
  difference["name"] = source.regions()[region].name;
  list.push_back(std::move(difference));
}

Json differences(Source& source, const Changes& reference, const Changes& other, const ReadAs& how = {}) {
  Json list = Json::array();
  for (size_t i = 0; i < source.regions().size(); ++i) {
    const size_t buffer = source.regions()[i].buffer;
    std::vector<Piece> pieces;
    source.for_each_piece(source.regions()[i], [&](uint64_t chunk, uint64_t begin, uint64_t end) {
      if (!reference.contains({buffer, chunk}) && !other.contains({buffer, chunk})) return;
      const auto part = [&](std::string_view bytes) { return bytes.substr(begin, end - begin); };
      pieces.push_back({part(source.input(buffer, chunk)), part(source.chunk(reference, buffer, chunk)),
                        part(source.chunk(other, buffer, chunk)),
                        static_cast<int64_t>(chunk * wire::kChunkBytes + begin - source.regions()[i].anchor)});
    });
    add_named(difference_of(pieces, how), i, source, list);
  }
  return list;
}

// Replaces each whole word of the region's input by change(word), in `changes`.
template <class Word, class Change>
void alter(Source& source, const wire::Region& region, Changes& changes, Change change) {
  source.for_each_piece(region, [&](uint64_t chunk, uint64_t begin, uint64_t end) {
    std::string& bytes = changes.try_emplace({region.buffer, chunk}, source.input(region.buffer, chunk)).first->second;
    for (uint64_t at = begin; at + sizeof(Word) <= end; at += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      word = change(word);
      std::memcpy(&bytes[at], &word, sizeof word);
    }
  });
}

bool same_in(Source& source, const wire::Region& region, const Changes& first, const Changes& second) {
  bool same = true;
  source.for_each_piece(region, [&](uint64_t chunk, uint64_t begin, uint64_t end) {
    same = same && source.chunk(first, region.buffer, chunk).substr(begin, end - begin) ==
                       source.chunk(second, region.buffer, chunk).substr(begin, end - begin);
  });
  return same;
}

// A word is overwritten if it ends the same with and without poison. Those that one launch overwrites and the other
// leaves poisoned are missing there. Among millions of words a result may equal the poison, so a launch leaves only
// those that it does not change without poison either.
Json count_writes(Source& source, const wire::Region& region, const std::array<Changes, 2>& plain,
                  const Changes& poison, const std::array<Changes, 2>& poisoned) {
  std::array<uint64_t, 2> touched{};
  std::array<uint64_t, 2> missing{};
  std::array<uint64_t, 2> missing_zeros{};
  source.for_each_piece(region, [&](uint64_t chunk, uint64_t begin, uint64_t end) {
    const auto bytes = [&](const Changes& changes) { return source.chunk(changes, region.buffer, chunk).data(); };
    const std::array<const char*, 6> versions{bytes(poisoned[0]), bytes(poisoned[1]), bytes(plain[0]),
                                              bytes(plain[1]),    bytes(poison),      bytes({})};
    for (uint64_t at = begin; at + sizeof(uint32_t) <= end; at += sizeof(uint32_t)) {
      std::array<uint32_t, 6> words{};
      for (size_t i = 0; i < words.size(); ++i) std::memcpy(&words[i], versions[i] + at, sizeof(uint32_t));
      const auto leaves = [&](size_t side) { return words[side] == words[4] && words[2 + side] == words[5]; };
      for (const size_t side : {0, 1}) {
        if (leaves(side)) continue;
        ++touched[side];
        if (words[side] != words[2 + side] || !leaves(1 - side)) continue;
        ++missing[1 - side];
        missing_zeros[1 - side] += words[side] == 0 ? 1 : 0;
      }
    }
  });
  return {{"touched", touched}, {"missing", missing}, {"missing_zeros", missing_zeros}};
}

std::string bytes_of(Source& source, size_t buffer, uint64_t begin, uint64_t size) {
  std::string bytes;
  source.for_each_piece({buffer, begin, begin + size}, [&](uint64_t chunk, uint64_t from, uint64_t to) {
    bytes += source.input(buffer, chunk).substr(from, to - from);
  });
  if (!source.capsule().buffers[buffer].holds_pointers) return bytes;
  for (size_t at = -begin % sizeof(uint64_t); at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;  // addresses differ between processes, so a pointer counts by its offset alone
    std::memcpy(&word, &bytes[at], sizeof word);
    if (const auto target = source.index().find(word)) word -= source.capsule().buffers[*target].address;
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

// Where the second capsule has what a region's pointer points to in the first.
std::optional<std::pair<size_t, uint64_t>> counterpart(const wire::Counterparts& pairs, const wire::Region& region) {
  for (const auto& [ours, theirs] : pairs.slots) {
    if (ours.buffer == region.buffer && ours.within == region.anchor) return std::pair(theirs.buffer, theirs.within);
  }
  for (const auto& [ours, theirs] : pairs.buffers) {
    if (ours == region.buffer) return std::pair(theirs, region.anchor);
  }
  return {};
}

// A launch may write what is there already. A gentle poison, which leaves indices nearly right, shows whether it writes
// a region at all. A strong one, which no rounding could hide, then shows which words.
Json writes_of(Stage& stage, const std::array<Swap, 2>& swaps) {
  constexpr uint32_t kStrongPoison = 0x00400040;
  const auto run_both = [&](const Changes& poison, const wire::Region* only) {
    std::array<Changes, 2> outputs;
    for (const size_t side : {0, 1}) {
      stage.set(swaps[side]);
      outputs[side] = stage.run(poison, only);
    }
    return outputs;
  };
  const std::array<Changes, 2> plain = run_both({}, nullptr);
  Source& source = stage.memory();
  Json list = Json::array();
  for (size_t i = 0; i < source.regions().size(); ++i) {
    const wire::Region& region = source.regions()[i];
    const auto both_leave = [&](const std::array<Changes, 2>& outputs, const Changes& start) {
      return same_in(source, region, outputs[0], start) && same_in(source, region, outputs[1], start);
    };
    const bool changed = !both_leave(plain, {});
    Changes poison;
    if (!source.capsule().buffers[region.buffer].holds_pointers) {
      if (!changed) alter<uint64_t>(source, region, poison, [](uint64_t word) { return word ^ 1; });
      if (!changed && region.end - region.begin < sizeof(uint64_t))
        alter<uint8_t>(source, region, poison, [](uint8_t byte) { return byte ^ 1; });
      if (!changed && both_leave(run_both(poison, &region), poison)) continue;
      poison.clear();
      alter<uint32_t>(source, region, poison, [](uint32_t word) { return word ^ kStrongPoison; });
    } else if (!changed) {
      continue;
    }
    Json writes = count_writes(source, region, plain, poison, poison.empty() ? plain : run_both(poison, &region));
    add_named(std::move(writes), i, source, list);
  }
  return list;
}

}  // namespace

void try_swap(Stage& stage, const Swaps& swaps, const Put& put) {
  stage.set(swaps.at(0));
  const Changes output = stage.run();
  put("/trials/-", {{"swap", swaps[0]}, {"differences", differences(stage.memory(), stage.memory().output(), output)}});
}

void compare_inputs(Stage& stage, const Swaps& /*swaps*/, const Put& put) {
  Source& first = stage.source(0);
  Source& second = stage.source(1);
  for (Source* source : {&first, &second}) source->unpack();
  Json list = Json::array();
  for (size_t i = 0; i < first.regions().size(); ++i) {
    const wire::Region& region = first.regions()[i];
    const auto found = counterpart(stage.pairs(), region);
    if (!found || found->second >= second.capsule().buffers[found->first].size) continue;
    const uint64_t size =
        std::min(region.end - region.anchor, second.capsule().buffers[found->first].size - found->second);
    std::vector<std::array<std::string, 2>> kept((size + wire::kChunkBytes - 1) / wire::kChunkBytes);
    parallel_for(kept.size(), [&](size_t part) {
      const uint64_t at = part * wire::kChunkBytes, length = std::min(wire::kChunkBytes, size - at);
      std::array both{bytes_of(first, region.buffer, region.anchor + at, length),
                      bytes_of(second, found->first, found->second + at, length)};
      if (both[0].size() == both[1].size() && both[0] != both[1]) kept[part] = std::move(both);
    });
    std::erase_if(kept, [](const auto& both) { return both[0].empty(); });
    const std::string zeros(wire::kChunkBytes, 0);
    std::vector<Piece> pieces;
    pieces.reserve(kept.size());
    for (const auto& [ours, theirs] : kept) pieces.push_back({zeros, ours, theirs});
    add_named(difference_of(pieces), i, first, list);
  }
  put("/inputs", list);
  put("/inputs_compared", true);
}

void find_writes(Stage& stage, const Swaps& swaps, const Put& put) {
  put("/writes", writes_of(stage, {0, swaps.at(0)}));
  put("/writes_found", true);
}

void probe_scalars(Stage& stage, const Swaps& swaps, const Put& put) {
  for (const Swap with : {Swap{wire::kScalars}, swaps.at(0)}) {
    for (const Json& writes : writes_of(stage, {with ^ wire::kScalars, with})) {
      if (writes["touched"][0] != writes["touched"][1]) return;
    }
  }
  put("/scalars_idle", true);
}

void check_cover(Stage& stage, const Swaps& swaps, const Put& put) {
  const auto falls_short = [](const Json& writes) { return writes["missing"][1] != 0; };
  if (std::ranges::any_of(writes_of(stage, {swaps.at(0), swaps.at(1)}), falls_short)) put("/short_swaps/-", swaps[1]);
}

// The floor: how far each side's output moves when each floating-point input moves by one last place. That also
// draws the side's own rounding errors anew.
void nudge_input(Stage& stage, const Swaps& swaps, const Put& put) {
  const auto level = static_cast<Float>(swaps.at(1));
  stage.set(swaps[0]);
  Source& source = stage.memory();
  const Changes other = stage.run();
  if (other == source.output()) return;
  Changes nudged;
  for (const wire::Region& region : source.regions()) {
    const wire::Buffer& buffer = source.capsule().buffers[region.buffer];
    if (buffer.holds_pointers || buffer.input.empty()) continue;
    const uint64_t start = region.anchor / sizeof(double) * sizeof(double);
    const Float type =
        float_type(bytes_of(source, region.buffer, start, std::min(region.end - start, wire::kChunkBytes)));
    if (type == Float::none) continue;
    std::vector<std::span<char>> parts;
    source.for_each_piece(region, [&](uint64_t chunk, uint64_t begin, uint64_t end) {
      std::string& bytes = nudged.try_emplace({region.buffer, chunk}, source.input(region.buffer, chunk)).first->second;
      parts.emplace_back(&bytes[begin], end - begin);
    });
    parallel_for(parts.size(), [&](size_t i) { nudge(parts[i], type, level, scrambled(buffer.address + start + i)); });
  }
  if (nudged.empty()) return;
  for (const Swap swap : {swaps[0], Swap{0}}) {
    stage.set(swap);
    for (Json& floor :
         differences(source, swap == 0 ? source.output() : other, stage.run(nudged), {.reference_writes = true})) {
      floor["nudged_as"] = kFloatNames.at(index_of(level));
      put("/nudged/-", floor);
    }
  }
}

}  // namespace cuwhy::replay
