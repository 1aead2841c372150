// Shares a kernel's time out among its source lines, as its PC samples fall.
#include <algorithm>
#include <map>

#include "base/align.h"
#include "investigate/charts/parts.h"

namespace cuwhy::investigate {
namespace {

struct SampledLine {
  model::Frame frame;
  std::string_view text;
  double time = 0;
};

// In the order of the source. Samples in a callee, or on a line whose text is not known, are left out.
std::vector<SampledLine> sampled_lines(const model::Side& side, const model::Listing& listing,
                                       const model::StallSamples& stalls, double time) {
  std::map<model::Frame, double> by_line;
  std::map<uint32_t, double*> by_offset;
  for (const model::Instruction& each : listing.instructions) {
    if (!by_offset.empty() && each.offset <= by_offset.rbegin()->first) break;  // a callee begins
    by_offset[each.offset] = &by_line[{.file = each.file >= 0 ? listing.files[each.file] : "", .line = each.line}];
  }
  double total = 0;
  for (const model::StallSample& sample : stalls.samples) {
    total += sample.samples;
    // A warp that drains its stores stands just past the last instruction.
    const auto next = by_offset.upper_bound(sample.offset);
    if (!sample.in_callee && next != by_offset.begin()) *std::prev(next)->second += sample.samples;
  }
  std::vector<SampledLine> lines;
  for (const auto& [frame, samples] : by_line) {
    const std::string_view text = side.source_of(frame);
    if (!text.empty() && total > 0) lines.push_back({frame, text, time * samples / total});
  }
  return lines;
}

// Where as many lines came as went between two that stayed, each was edited.
std::vector<Aligned> with_edits_paired(const std::vector<Aligned>& rows) {
  const auto stayed = [](const Aligned& row) { return row.before >= 0 && row.after >= 0; };
  std::vector<Aligned> paired;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = stayed(*first) ? first + 1 : std::find_if(first, rows.end(), stayed);
    std::vector<int32_t> went, came;
    for (const Aligned& row : std::span(first, last)) {
      if (row.before >= 0) went.push_back(row.before);
      if (row.after >= 0) came.push_back(row.after);
    }
    if (went.size() != came.size()) paired.insert(paired.end(), first, last);
    for (size_t i = 0; went.size() == came.size() && i < went.size(); ++i) paired.push_back({went[i], came[i]});
    first = last;
  }
  return paired;
}

std::vector<model::PairedLine> paired_by_text(const std::array<std::vector<SampledLine>, 2>& sides) {
  std::map<std::string_view, uint32_t> numbers;
  std::array<std::vector<uint32_t>, 2> tokens;
  for (const size_t side : explain::kSides) {
    for (const SampledLine& line : sides[side])
      tokens[side].push_back(numbers.try_emplace(line.text, numbers.size()).first->second);
  }
  std::vector<model::PairedLine> lines;
  for (const Aligned& row : with_edits_paired(align(tokens[0], tokens[1]))) {
    model::PairedLine& paired = lines.emplace_back();
    for (const size_t side : explain::kSides) {
      const int32_t index = side == explain::kBefore ? row.before : row.after;
      if (index < 0) continue;
      const SampledLine& line = sides[side][index];
      paired.file = line.frame.file;
      paired.number[side] = line.frame.line;
      paired.text[side] = line.text;
      paired.time[side] = line.time;
    }
  }
  return lines;
}

}  // namespace

std::vector<model::KernelSource> kernel_sources_of(const explain::Comparison& comparison,
                                                   const std::set<std::string>& names, double steps) {
  std::vector<model::KernelSource> sources;
  for (const explain::KernelGroup& group : comparison.groups) {
    const model::Experiment* experiment = comparison.experiment_on(group);
    if (experiment == nullptr || !(names.contains(group.before().name) || names.contains(group.after().name))) continue;
    std::array<std::vector<SampledLine>, 2> sides;
    for (const size_t side : explain::kSides) {
      const model::Listing* listing = comparison.listing_of(group, side);
      const auto* stalls = entry_for(experiment->stalls, side == explain::kBefore ? 0 : experiment->all());
      if (listing != nullptr && stalls != nullptr)
        sides[side] = sampled_lines(comparison.side(side).side, *listing, *stalls, group.cost[side].time / steps);
    }
    if (!sides[0].empty() && !sides[1].empty()) sources.push_back({group.after().name, paired_by_text(sides)});
  }
  return sources;
}

}  // namespace cuwhy::investigate
