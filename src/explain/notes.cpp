#include "explain/notes.h"

#include <set>

#include "base/blind_spots.h"
#include "explain/measure/gpu_state.h"
#include "explain/proof/swaps.h"
#include "explain/symptoms/settings.h"
#include "model/callables.h"
#include "model/names.h"
#include "stats/stopping.h"

namespace cuwhy::explain {
namespace {

using model::Note;
using model::Statements;

template <class Test>
bool any_finding(const model::Report& report, Test test) {
  return std::ranges::any_of(report.findings, test) || std::ranges::any_of(report.observations, test);
}

void note_process_time(const model::Report& report, Statements& notes) {
  const double before = report.before.process_time - report.before.span;
  const double after = report.after.process_time - report.after.span;
  constexpr double kOtherOutside = 1.25, kLeastOutside = 100e6;
  if (report.verdict != model::Verdict::different_work && report.before.format.empty() && report.span_ratio &&
      spread(before, after) >= kOtherOutside && std::abs(after - before) >= kLeastOutside)
    notes.push_back(state(Note::time_outside_span, model::kTime(before, after)));
}

std::optional<Note> change_of(const KernelGroup& group) {
  if (group.one_sided()) return group.kernels[kBefore].empty() ? Note::new_kernels : Note::gone_kernels;
  if (group.one_to_one() && !group.before().code.empty() && !group.after().code.empty() &&
      group.after().code[0]->stack_bytes > group.before().code[0]->stack_bytes)
    return Note::more_local_memory;
  if (group.code == CodeChange::changed) return Note::other_code;
  if (!group.same_shapes()) return Note::other_shapes;
  return group.unchanged() ? std::nullopt : std::optional(Note::other_counts);
}

void note_kernels(const Comparison& comparison, const model::Report& report, Statements& notes) {
  const bool in_part = comparison.before.traced_in_part() || comparison.after.traced_in_part();
  std::set<std::string_view> blamed;
  for (const auto* list : {&report.findings, &report.observations}) {
    for (const model::Finding& finding : *list) blamed.insert(finding.kernels.begin(), finding.kernels.end());
  }
  Statements renamed;
  std::map<Note, std::vector<const KernelView*>> by_change;
  for (const KernelGroup& group : comparison.groups) {
    // What a partial trace lacks may still have run.
    if (in_part && (!group.one_to_one() || group.code != CodeChange::changed)) continue;
    if (group.one_to_one() && group.library().empty() && group.before().name != group.after().name &&
        model::short_name(group.before().name) != model::short_name(group.after().name))
      renamed.push_back(state(model::Detail::renamed, model::kernel_named(group.before().name),
                              model::kernel_named(group.after().name), group.code == CodeChange::identical));
    const bool is_blamed =
        blamed.contains(group.costliest().name) || (!group.one_sided() && blamed.contains(group.after().name));
    const std::optional<Note> change = change_of(group);
    if (change && !is_blamed && report.verdict != model::Verdict::different_work)
      by_change[*change].push_back(&group.costliest());
  }
  if (!renamed.empty()) notes.push_back(state(Note::renamed, renamed));
  for (const auto& [change, kernels] : by_change) notes.push_back(state(change, names_of(kernels)));
}

void note_counters(const model::Recording& recording, Statements& notes) {
  std::set<std::string> reasons;
  for (const model::Experiment& experiment : recording.experiments) {
    for (const char* step : {"count", "counters", "stalls"}) reasons.insert(failure_of(experiment, step));
  }
  reasons.erase("");
  if (!reasons.empty()) notes.push_back(state(Note::no_counters, *reasons.begin()));
}

void note_surroundings(const Comparison& comparison, const model::Report& report, Statements& notes) {
  Statements settings;
  for (const SettingChange& setting : changed_settings(comparison)) {
    const model::Statement blame = state(model::Headline::other_setting, setting.statement());
    if (!any_finding(report, [&](const model::Finding& finding) { return finding.headline == blame; }))
      settings.push_back(setting.statement());
  }
  if (!settings.empty()) notes.push_back(state(Note::other_settings, settings));

  const auto says = [&](model::Headline headline) {
    return any_finding(report, [&](const model::Finding& finding) { return finding.headline.is(headline); });
  };
  const model::Device* before = comparison.before.device();
  const model::Device* after = comparison.after.device();
  if (before != nullptr && after != nullptr) {
    const bool named = !before->name.empty() && !after->name.empty();
    if ((before->uuid != after->uuid || (named && before->name != after->name)) && !says(model::Headline::other_gpu))
      notes.push_back(state(Note::other_gpus, before->name, after->name));
    if (before->state.driver != after->state.driver && !says(model::Headline::other_driver))
      notes.push_back(state(Note::other_drivers, before->state.driver, after->state.driver));
  }

  if (comparison.before.detail == nullptr || comparison.after.detail == nullptr) return;
  std::set<std::string> libraries;
  for (const size_t side : kSides) {
    const auto& others = comparison.side(1 - side).detail->libraries;
    for (const model::Library& library : comparison.side(side).detail->libraries) {
      if (std::ranges::count(others, library) == 0) libraries.insert(library.name);
    }
  }
  if (!libraries.empty())
    notes.push_back(state(Note::other_libraries, std::vector(libraries.begin(), libraries.end())));
}

}  // namespace

Statements side_notes(const SideView& side, double negligible) {
  using model::kCount;
  Statements notes;
  std::set<std::string> problems;
  uint64_t lost = 0;
  size_t incomplete = 0;
  for (const model::Run& run : side.side.runs) {
    problems.insert(run.problems.begin(), run.problems.end());
    // Those say more than a number.
    if (!run.has_problem(kCuptiTaken) && !run.has_problem(model::kCallsUntraced)) lost += run.lost_records;
    incomplete += run.complete ? 0 : 1;
  }
  if (incomplete > 0) notes.push_back(state(Note::ended_abruptly, kCount(incomplete)));
  if (lost > 0) notes.push_back(state(Note::lost_records, kCount(lost)));
  for (const std::string& problem : problems) notes.push_back(state(Note::problem, problem));
  if (const std::vector<double> slow = stats::slow_outliers(side.spans);
      !slow.empty() && !side.summary().stopped_early &&
      std::ranges::max(slow) - stats::typical(side.spans) > negligible)
    notes.push_back(
        state(Note::slow_runs, kCount(slow.size()), kCount(side.spans.size()), model::kTime(std::ranges::max(slow))));
  const model::GpuState gpu = typical_state(side);
  if (gpu.other_processes > 0) notes.push_back(state(Note::shared_gpu, kCount(gpu.other_processes)));
  if (const Statements reasons = throttle_reasons(gpu); !reasons.empty())
    notes.push_back(state(Note::throttled, reasons));
  if (side.detail != nullptr && !side.detail->paging.watched &&
      std::ranges::count(side.detail->allocations, model::Memory::managed, &model::Allocations::memory) > 0)
    notes.push_back(state(Note::paging_unseen));
  return notes;
}

Statements certainty_notes(const model::Recording& recording, const model::Report& report, double allowance) {
  if (report.verdict == model::Verdict::different_work) return {};
  Statements notes;
  const size_t runs = std::min(report.runs_of(report.before), report.runs_of(report.after));
  if (!report.ratio.low) {
    notes.push_back(state(Note::single_run, recording.bound));
  } else if (report.verdict == model::Verdict::inconclusive) {
    notes.push_back(report.more_runs ? state(Note::more_runs, recording.bound, model::kCount(*report.more_runs))
                                     : state(Note::cannot_be_settled, recording.bound));
  } else if (allowance > 0) {
    notes.push_back(
        state(Note::few_runs, recording.bound, model::kCount(runs), model::kNumber(std::round(1000 * allowance) / 10)));
  }
  if (!recording.paired && (report.ratio.low || !recording.sides[0].profile))
    notes.push_back(state(Note::recorded_apart));
  return notes;
}

Statements comparison_notes(const Comparison& comparison, const model::Report& report) {
  Statements notes;
  const double negligible = std::max(std::abs(report.after.span - report.before.span) / 2,
                                     comparison.recording.threshold * report.before.span);
  const Statements before = side_notes(comparison.before, negligible);
  const Statements after = side_notes(comparison.after, negligible);
  for (const model::Statement& note : after)
    notes.push_back(std::ranges::count(before, note) > 0 ? note : state(Note::on_side, kAfter, note));
  for (const model::Statement& note : before) {
    if (std::ranges::count(after, note) == 0) notes.push_back(state(Note::on_side, kBefore, note));
  }
  note_process_time(report, notes);
  note_surroundings(comparison, report, notes);
  note_counters(comparison.recording, notes);
  note_kernels(comparison, report, notes);
  return notes;
}

}  // namespace cuwhy::explain
