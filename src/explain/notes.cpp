#include "explain/notes.h"

#include <fmt/core.h>

#include "base/blind_spots.h"
#include "explain/amounts.h"
#include "explain/blind_spots.h"
#include "explain/gpu_state.h"
#include "explain/settings.h"
#include "explain/swaps.h"
#include "model/names.h"
#include "stats/stopping.h"

namespace cuwhy::explain {
namespace {

using Notes = std::vector<std::string>;

void note_certainty(const model::Recording& recording, const model::Report& report, Notes& notes) {
  const size_t runs = std::min(report.before.spans.size(), report.after.spans.size());
  const std::string bound = recording.bound.empty() ? "" : fmt::format("{} ended the runs. ", recording.bound);
  if (report.verdict == model::Verdict::different_work) return;
  if (!report.ratio.low) {
    notes.push_back(bound + "With one run a side there is no interval, and only a change beyond 10% is called one.");
  } else if (report.verdict == model::Verdict::inconclusive && report.more_runs != 0U) {
    notes.push_back(bound + (report.more_runs ? fmt::format("About {} on each side would settle it.",
                                                            counted(*report.more_runs, "more run"))
                                              : "No practical number of runs would settle it: the change lies at the "
                                                "threshold, or the noise is too large."));
  } else if (runs < stats::kFewestPairsToStop) {
    notes.push_back(fmt::format("{}With only {} a side, noise that comes in two humps could pass for a change.", bound,
                                counted(runs, "run")));
  }
  if (!recording.paired && (report.ratio.low || !recording.sides[0].profile)) {
    notes.emplace_back(
        "The sides were recorded apart, so the interval leaves out drift between them. `cuwhy run` interleaves them.");
  }
}

void note_process_time(const model::Report& report, Notes& notes) {
  const double before = report.before.process_time - report.before.span;
  const double after = report.after.process_time - report.after.span;
  constexpr double kLeastOutside = 100e6;
  if (report.verdict == model::Verdict::different_work || spread(before, after) < 1.25 ||
      std::abs(after - before) < kLeastOutside)
    return;
  notes.push_back(
      fmt::format("Time outside the span, which the verdict leaves out, changed: {}.", time_change(before, after)));
}

bool blamed(const model::Report& report, const KernelGroup& group) {
  const std::string& name = group.costliest().name;
  return std::ranges::any_of(report.findings, [&](const model::Finding& finding) {
    return finding.kernel == name || std::ranges::count(finding.other_kernels, name) > 0;
  });
}

void note_kernels(const Comparison& comparison, const model::Report& report, Notes& notes) {
  const bool in_part = traced_in_part(comparison.before) || traced_in_part(comparison.after);
  Notes renamed;
  std::map<std::string, std::vector<const KernelView*>> by_change;
  for (const KernelGroup& group : comparison.groups) {
    // What a partial trace lacks may still have run.
    if (in_part && (!group.one_to_one() || group.code != CodeChange::changed)) continue;
    if (group.one_to_one() && model::short_name(group.before().name) != model::short_name(group.after().name) &&
        group.library().empty()) {
      renamed.push_back(fmt::format("{} -> {}{}", model::short_name(group.before().name),
                                    model::short_name(group.after().name),
                                    group.code == CodeChange::identical ? " (same code)" : ""));
    }
    if (blamed(report, group) || report.verdict == model::Verdict::different_work) continue;
    const bool spills = group.one_to_one() && !group.before().code.empty() && !group.after().code.empty() &&
                        group.after().code[0]->stack_bytes > group.before().code[0]->stack_bytes;
    const char* change = group.kernels[kBefore].empty()      ? "New"
                         : group.kernels[kAfter].empty()     ? "Gone"
                         : spills                            ? "More local memory"
                         : group.code == CodeChange::changed ? "Other code"
                         : !group.same_shapes()              ? "Another launch shape"
                         : !group.unchanged()                ? "Another number of launches"
                                                             : nullptr;
    if (change != nullptr) by_change[change].push_back(&group.costliest());
  }
  if (!renamed.empty()) notes.push_back(fmt::format("Renamed: {}.", listed(renamed, 2)));
  for (const auto& [change, kernels] : by_change)
    notes.push_back(fmt::format("{}, with no finding: {}.", change, names_of(kernels)));
}

void note_counters(const model::Recording& recording, Notes& notes) {
  std::set<std::string> reasons;
  for (const model::Experiment& experiment : recording.experiments) {
    for (const char* step : {"count", "counters", "stalls"}) reasons.insert(failure_of(experiment, step));
  }
  reasons.erase("");
  if (!reasons.empty())
    notes.push_back(fmt::format("Counters are missing, so mechanisms may go unnamed: {}.", *reasons.begin()));
}

void note_surroundings(const Comparison& comparison, const model::Report& report, Notes& notes) {
  Notes settings;
  for (const SettingChange& setting : changed_settings(comparison)) {
    const auto names_it = [&](const model::Finding& finding) { return contains(finding.summary, setting.phrase); };
    if (std::ranges::none_of(report.findings, names_it)) settings.push_back(setting.phrase);
  }
  if (!settings.empty()) notes.push_back(fmt::format("Settings differ: {}.", listed(settings)));

  const auto summary_has = [&](std::string_view text) {
    return std::ranges::any_of(report.findings,
                               [&](const model::Finding& finding) { return contains(finding.summary, text); });
  };
  const model::Device* before = comparison.before.device();
  const model::Device* after = comparison.after.device();
  if (before != nullptr && after != nullptr && !summary_has(" differs: ")) {
    if (before->uuid != after->uuid)
      notes.push_back(fmt::format("The sides ran on different GPUs: {} -> {}.", before->name, after->name));
    if (before->state.driver != after->state.driver)
      notes.push_back(fmt::format("The driver differs: {} -> {}.", before->state.driver, after->state.driver));
  }
  if (comparison.before.detail == nullptr || comparison.after.detail == nullptr) return;
  std::set<std::string> libraries;
  for (const size_t side : {kBefore, kAfter}) {
    const auto& others = comparison.side(1 - side).detail->libraries;
    for (const model::Library& library : comparison.side(side).detail->libraries) {
      if (std::ranges::count(others, library) == 0) libraries.insert(library.name);
    }
  }
  if (!libraries.empty())
    notes.push_back(fmt::format("Loaded libraries differ: {}.", listed({libraries.begin(), libraries.end()})));
}

}  // namespace

Notes side_notes(const SideView& side, const std::string& lead, double negligible) {
  Notes notes;
  std::set<std::string> problems;
  uint64_t lost = 0;
  size_t incomplete = 0;
  for (const model::Run& run : side.side.runs) {
    problems.insert(run.problems.begin(), run.problems.end());
    if (!run.has_problem(kCuptiTaken)) lost += run.lost_records;  // that says more than a number
    incomplete += run.complete ? 0 : 1;
  }
  if (incomplete > 0) {
    notes.push_back(
        fmt::format("In {} a process ended abruptly (a signal, abort or _exit), and its last events are missing.",
                    counted(incomplete, "run")));
  }
  if (lost > 0)
    notes.push_back(fmt::format("The tracing lost {}, so counts and times are too low.", counted(lost, "record")));
  notes.insert(notes.end(), problems.begin(), problems.end());
  if (const std::vector<double> slow = stats::slow_outliers(side.spans);
      !slow.empty() && std::ranges::max(slow) - side.span > negligible) {
    notes.push_back(
        fmt::format("{} of {} took up to {}. The verdict is on typical runs, and cannot exclude rare slow ones.",
                    slow.size(), counted(side.spans.size(), "run"), duration(std::ranges::max(slow))));
  }
  const model::GpuState state = typical_state(side);
  if (state.other_processes > 0)
    notes.push_back(fmt::format("The GPU was shared with {}.", counted(state.other_processes, "other process")));
  if (const std::string reasons = throttle_phrase(state); !reasons.empty()) {
    notes.push_back(fmt::format("The GPU's clock was held back by {}.", reasons));
  }
  if (side.detail != nullptr && !side.detail->paging.watched &&
      std::ranges::count(side.detail->allocations, model::Memory::managed, &model::Allocations::memory) > 0) {
    notes.emplace_back("The program uses managed memory, but this machine does not report page faults.");
  }
  for (std::string& note : notes) note.insert(0, lead);
  return notes;
}

Notes comparison_notes(const Comparison& comparison, const model::Recording& recording, const model::Report& report) {
  Notes notes;
  note_certainty(recording, report, notes);
  const double negligible = std::abs(comparison.after.span - comparison.before.span) / 2;
  const Notes before = side_notes(comparison.before, "", negligible);
  const Notes after = side_notes(comparison.after, "", negligible);
  for (const std::string& note : after) notes.push_back(std::ranges::count(before, note) > 0 ? note : "After: " + note);
  for (const std::string& note : before) {
    if (std::ranges::count(after, note) == 0) notes.push_back("Before: " + note);
  }
  note_process_time(report, notes);
  note_surroundings(comparison, report, notes);
  note_counters(recording, notes);
  note_kernels(comparison, report, notes);
  return notes;
}

}  // namespace cuwhy::explain
