#include "investigate/exhibits.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "explain/profiles/parts.h"
#include "explain/proof/counts.h"
#include "investigate/charts/charts.h"
#include "sass/diff/compare.h"

namespace cuwhy::investigate {
namespace {

// About three megabytes of a page. Kernels come costliest first, so those that go without matter least.
constexpr size_t kMostExhibitedInstructions = 150'000;

std::vector<model::CodeLine> code_lines(const model::Listing& listing) {
  std::vector<model::CodeLine> lines;
  lines.reserve(listing.instructions.size());
  for (const model::Instruction& each : listing.instructions) {
    lines.push_back(
        {each.offset, each.text,
         each.file < 0 ? std::string() : fmt::format("{}:{}", file_name(listing.files[each.file]), each.line)});
  }
  return lines;
}

// Counts and samples within a callee do not say which, so only the kernel's own instructions get any.
void add_measures(const model::Experiment& experiment, model::Swap swap, std::vector<model::CodeLine>& lines) {
  std::map<uint32_t, model::CodeLine*> own;
  for (model::CodeLine& line : lines) {
    if (!own.empty() && line.offset <= own.rbegin()->first) break;
    own[line.offset] = &line;
  }
  if (const auto* counts = entry_for(experiment.counts, swap)) {
    for (const model::InstructionCount& count : counts->instructions) {
      if (!count.in_callee && own.contains(count.offset)) own[count.offset]->warps = count.warps;
    }
  }
  const auto* stalls = entry_for(experiment.stalls, swap);
  if (stalls == nullptr) return;
  double total = 0;
  for (const model::StallSample& sample : stalls->samples) total += sample.samples;
  std::map<uint32_t, uint64_t> most;
  for (const model::StallSample& sample : stalls->samples) {
    if (sample.in_callee || sample.samples == 0 || !own.contains(sample.offset)) continue;
    own[sample.offset]->stall_share += sample.samples / total;
    if (sample.samples <= most[sample.offset]) continue;
    most[sample.offset] = sample.samples;
    own[sample.offset]->stall_reason = sample.reason;
  }
}

// Hands out kernels' code while there is room.
class CodeShelf {
 public:
  explicit CodeShelf(const ListingsByIdentity& listings) {
    for (const auto& [identity, listing] : listings) listings_[identity] = &listing;
  }
  explicit CodeShelf(const model::Recording& recording) {
    for (const model::Side& side : recording.sides) {
      for (const model::Listing& listing : side.listings) listings_[listing.identity] = &listing;
    }
  }

  model::KernelExhibit take(const model::KernelTotal* before, const model::KernelTotal* after) {
    const std::array found{find(before), find(after)};
    size_t size = 0;
    for (const model::Listing* listing : found) size += listing != nullptr ? listing->instructions.size() : 0;
    if (size > room_) return {.code_left_out = true};
    room_ -= size;
    model::KernelExhibit exhibit;
    for (size_t side = 0; side < found.size(); ++side) {
      if (found[side] != nullptr) exhibit.code[side] = code_lines(*found[side]);
    }
    if (found[0] == nullptr || found[1] == nullptr) return exhibit;
    if (found[0] != found[1]) exhibit.rows = sass::align(*found[0], *found[1]);
    for (int32_t i = 0; found[0] == found[1] && i < std::ssize(exhibit.code[0]); ++i) exhibit.rows.push_back({i, i});
    return exhibit;
  }

 private:
  const model::Listing* find(const model::KernelTotal* kernel) const {
    const auto found = kernel != nullptr && kernel->code ? listings_.find(kernel->code->identity) : listings_.end();
    return found != listings_.end() ? found->second : nullptr;
  }

  std::map<uint64_t, const model::Listing*> listings_;
  size_t room_ = kMostExhibitedInstructions;
};

void attach_exhibit(model::KernelExhibit exhibit, model::KernelTotal& kernel) {
  if (exhibit.code_left_out || !exhibit.counters.empty() || !exhibit.code[0].empty() || !exhibit.code[1].empty())
    kernel.exhibit = std::make_shared<const model::KernelExhibit>(std::move(exhibit));
}

void add_row_exhibits(CodeShelf shelf, const std::vector<model::Experiment>& experiments, model::Report& report) {
  for (model::KernelRow& row : report.kernels) {
    model::KernelExhibit exhibit = shelf.take(row.before ? &*row.before : nullptr, row.after ? &*row.after : nullptr);
    for (const model::Experiment& experiment : experiments) {
      if (!row.before || !row.after || experiment.symbols != std::array{row.before->symbol, row.after->symbol})
        continue;
      exhibit.counters = explain::counter_rows(experiment, {0, experiment.all()});
      add_measures(experiment, 0, exhibit.code[0]);
      add_measures(experiment, experiment.all(), exhibit.code[1]);
      break;
    }
    attach_exhibit(std::move(exhibit), row.after ? *row.after : *row.before);
  }
}

// For each pass that was traced, the run whose span is the median.
std::vector<model::Timeline> typical_timelines(const model::Recording& recording) {
  std::vector<model::Timeline> timelines;
  for (const model::Pass pass : {model::Pass::timeline, model::Pass::detail}) {
    for (size_t index = 0; index < recording.sides.size(); ++index) {
      const model::Side& side = recording.sides[index];
      std::vector<const model::Run*> runs = side.runs_of(pass);
      if (runs.empty()) continue;
      std::ranges::stable_sort(runs, {}, &model::Run::span);
      const model::Run* run = side.profile ? side.runs_of(pass)[0] : runs[(runs.size() - 1) / 2];
      timelines.push_back({index, std::make_shared<const model::Run>(*run),
                           side.profile ? side.profile->steps : std::vector<model::Window>()});
    }
  }
  return timelines;
}

// The counters that every side has.
model::KernelExhibit profile_counters(const std::vector<model::Counters>& sides) {
  model::KernelExhibit exhibit;
  for (const auto& [name, counter] : sides[0]) {
    model::CounterRow row{name, "profiled"};
    for (const model::Counters& side : sides) {
      if (side.contains(name)) row.values.push_back({side.at(name)});
    }
    if (row.values.size() == sides.size()) exhibit.counters.push_back(std::move(row));
  }
  return exhibit;
}

}  // namespace

void add_exhibits(const explain::Analysis& analysis, model::Report& report) {
  const model::Recording& recording = analysis.recording;
  report.charts = charts_of(analysis, report);
  report.timelines = typical_timelines(recording);
  add_row_exhibits(CodeShelf(recording), recording.experiments, report);
}

void add_exhibits(const model::Recording& recording, model::Overview& overview) {
  overview.timelines = typical_timelines(recording);
  overview.charts = charts_of(recording);
  CodeShelf shelf(recording);
  std::set<size_t> sides;
  for (model::Overview::TracedRun& run : overview.runs) {
    if (run.kernels.empty() || !sides.insert(run.side).second) continue;
    for (model::KernelTotal& kernel : run.kernels) attach_exhibit(shelf.take(nullptr, &kernel), kernel);
  }
}

void add_exhibits(const explain::Levelled& levelled, model::Report& report) {
  const model::Recording& recording = levelled.recording;
  if (levelled.depth >= model::Depth::gpu_timeline) {
    report.timelines = typical_timelines(recording);
    report.charts = charts_of(explain::Analysis(recording), report);
  }
  auto before = explain::kernel_counters(recording.sides[0].runs[0], *recording.sides[0].profile);
  auto after = explain::kernel_counters(recording.sides[1].runs[0], *recording.sides[1].profile);
  for (model::KernelRow& row : report.kernels) {
    if (row.before && row.after)
      attach_exhibit(profile_counters({before[row.before->name], after[row.after->name]}), *row.after);
  }
}

void add_exhibits(const explain::ProfileSet& set, model::Overview& overview) {
  const auto with_kernels = std::ranges::find_if(overview.runs, [](const auto& run) { return !run.kernels.empty(); });
  const size_t shown = with_kernels != overview.runs.end() ? with_kernels - overview.runs.begin() : 0;
  const model::ProfileRun& profile = set.runs.at(shown);
  if (profile.facts.depth >= model::Depth::gpu_timeline) {
    overview.timelines = {{0, std::make_shared<const model::Run>(profile.run), profile.facts.steps}};
    model::Recording recording{{{.runs = {profile.run}, .profile = profile.facts}}};
    recording.sides[0].runs[0].named_steps = profile.facts.steps;
    overview.charts = charts_of(recording);
  }
  auto counters = explain::kernel_counters(profile.run, profile.facts);
  for (model::KernelTotal& kernel : overview.runs[shown].kernels)
    attach_exhibit(profile_counters({counters[kernel.name]}), kernel);
}

void add_exhibits(const ListingsByIdentity& listings, model::Report& report) {
  add_row_exhibits(CodeShelf(listings), {}, report);
}

void add_exhibits(const ListingsByIdentity& listings, model::BinaryOverview& overview) {
  CodeShelf shelf(listings);
  for (model::BinaryOverview::Kernel& kernel : overview.kernels)
    attach_exhibit(shelf.take(nullptr, &kernel.facts), kernel.facts);
}

}  // namespace cuwhy::investigate
