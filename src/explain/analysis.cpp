#include "explain/analysis.h"
#include "explain/steps/slow_steps.h"

#include <algorithm>
#include <map>
#include <memory>

namespace cuwhy::explain {
namespace {

using StepRanges = std::array<StepRange, 2>;

StepRanges traced_ranges(const FoundSteps& steps) {
  const Steps &before = steps.sides[kBefore].main(), &after = steps.sides[kAfter].main();
  return common_steps({before.steady(), after.steady()}, std::max(before.cycle, after.cycle));
}

// `choose` gives a trace's portion. A repeat that lacks the steps up to `ends` is left out.
template <class Choose>
PortionOf portions_of(const model::Recording& recording, const FoundSteps& steps, std::array<double, 2> ends,
                      Choose choose) {
  auto portions = std::make_shared<std::map<const model::Run*, Portion>>();
  for (const size_t side : kSides) {
    const std::vector<model::Run>& runs = recording.sides[side].runs;
    for (size_t index = 0; index < runs.size(); ++index) {
      const std::optional<Steps>& found = steps.sides[side].by_run[index];
      (*portions)[&runs[index]] =
          found && found->on_gpu.size() >= ends[side] ? choose(runs[index], *found, side) : Portion{.usable = false};
    }
  }
  return [portions](const model::Run& run) { return portions->at(&run); };
}

size_t as_index(double step) { return static_cast<size_t>(step); }

bool traced_in_full(const model::Side& side) {
  return !is_window(side) && (side.detail() == nullptr || !side.detail()->trace_closed);
}

Portions whole_portions(const model::Recording& recording, const FoundSteps& steps) {
  if (!steps || std::ranges::all_of(recording.sides, traced_in_full)) return {};
  const Steps &before = steps.sides[kBefore].main(), &after = steps.sides[kAfter].main();
  if (recording.sides[kBefore].profile && before.count == after.count) return {};
  const double last = std::min(before.on_gpu.size(), after.on_gpu.size());
  Portions portions{portions_of(recording, steps, {last, last}, [&](const model::Run& run, const Steps& found, size_t) {
    return found.beginning(run, as_index(last));
  })};
  for (const size_t side : kSides)
    portions.times[side] = portions.of(recording.sides[side].runs[steps.sides[side].main_run]).length;
  return portions;
}

void make_per_step(model::Statement& statement, double steps) {
  for (model::Value& value : statement.values) {
    if (auto* amount = std::get_if<model::Amount>(&value);
        amount != nullptr && amount->basis == model::Amount::Basis::total) {
      amount->basis = model::Amount::Basis::per_step;
      amount->value /= steps;
      if (amount->after) *amount->after /= steps;
    } else if (auto* inner = std::get_if<model::Statements>(&value)) {
      for (model::Statement& each : *inner) make_per_step(each, steps);
    }
  }
}

void make_per_step(model::Finding& finding, double steps) {
  finding.time /= steps;
  make_per_step(finding.headline, steps);
  for (model::Statement& fact : finding.facts) make_per_step(fact, steps);
  for (model::Effect& effect : finding.effects) effect.time /= steps;
}

// Finds a group of one comparison in another, by its kernels.
class GroupFinder {
 public:
  explicit GroupFinder(const Comparison& comparison) {
    for (size_t index = 0; index < comparison.groups.size(); ++index) {
      for (const size_t side : kSides) {
        for (const KernelView* kernel : comparison.groups[index].kernels[side]) by_kernel_[side][kernel->name] = index;
      }
    }
  }

  std::optional<size_t> like(const KernelGroup& group) const {
    const size_t side = group.kernels[kAfter].empty() ? kBefore : kAfter;
    const auto found = by_kernel_[side].find(group.kernels[side][0]->name);
    return found != by_kernel_[side].end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::array<std::map<std::string_view, size_t>, 2> by_kernel_;
};

// Explains a part of the runs, in terms of the whole's groups.
Explanation explain_part(const Analysis& analysis, const Portions& portions, std::optional<double> change,
                         std::span<const Fault> faults) {
  const Comparison part(analysis.recording, portions);
  const GroupFinder in_part(part), in_whole(analysis.whole);
  std::vector<Fault> moved(faults.begin(), faults.end());
  for (Fault& fault : moved) {
    for (const size_t group : std::exchange(fault.groups, {})) {
      if (const auto found = in_part.like(analysis.whole.groups[group])) fault.groups.push_back(*found);
    }
  }
  Explanation explanation = explain_change(part, change, moved);
  for (auto* list : {&explanation.findings, &explanation.observations}) {
    for (Resolved& each : *list) {
      for (const auto& [group, time] : std::exchange(each.open_groups, {})) {
        if (const auto found = in_whole.like(part.groups[group]))
          each.open_groups.emplace_back(*found, time / std::max(portions.steps, 1.0));
      }
      if (portions.steps == 0) continue;
      // A fault's facts are of the whole run.
      if (each.finding.voids_comparison()) each.finding.time /= portions.steps;
      if (!each.finding.voids_comparison()) make_per_step(each.finding, portions.steps);
    }
  }
  return explanation;
}

// What changed the start-up, if that clearly moved.
std::vector<Resolved> explain_start_up(const Analysis& analysis, const Timing& timing) {
  constexpr double kOtherStartUp = 0.25, kLeastChange = 50e6, kLeastPart = 0.2;
  if (!timing.start_up) return {};
  const stats::Change verdict = stats::judge(*timing.start_up, kOtherStartUp);
  const double change = *timing.steps[kAfter]->start_up - *timing.steps[kBefore]->start_up;
  if ((verdict != stats::Change::slower && verdict != stats::Change::faster) || std::abs(change) < kLeastChange)
    return {};

  const StepRanges ranges = traced_ranges(analysis.steps);
  Portions portions{portions_of(analysis.recording, analysis.steps, {ranges[kBefore].first, ranges[kAfter].first},
                                [&](const model::Run& run, const Steps& found, size_t side) {
                                  return found.beginning(run, as_index(ranges[side].first));
                                })};
  for (const size_t side : kSides)
    portions.times[side] = *timing.steps[side]->start_up + ranges[side].first * timing.steps[side]->time;
  std::vector<Resolved> findings =
      explain_part(analysis, portions, *portions.times[kAfter] - *portions.times[kBefore], {}).findings;
  std::erase_if(findings, [&](const Resolved& each) { return each.finding.time / change < kLeastPart; });
  for (Resolved& each : findings) {
    each.finding.share.reset();
    each.finding.at_start_up = true;
  }
  return findings;
}

// A trace of the first steps cannot be laid against the span. The span is the start-up and so many steps.
Explanation explain_long_span(const Analysis& analysis, const Timing& timing, double change) {
  const model::StepSummary &before = *timing.steps[kBefore], &after = *timing.steps[kAfter];
  Explanation explanation{explain_start_up(analysis, timing)};
  if (!timing.as_many) {
    explanation.findings.push_back({{.cause = model::Cause::launch_count,
                                     .headline = state(model::Headline::more_steps, after.count > before.count,
                                                       model::kNumber(after.count / before.count)),
                                     .advice = state(model::Advice::same_steps),
                                     .time = (after.count - before.count) * std::min(before.time, after.time),
                                     .timed = true}});
  }
  const Portions steady = steady_portions(analysis, timing);
  const stats::Change step = stats::judge(*timing.step, analysis.recording.threshold);
  if (step == stats::Change::slower || step == stats::Change::faster) {
    for (Resolved& each : explain_part(analysis, steady, (after.time - before.time) * steady.steps, {}).findings) {
      each.finding.time *= after.time > before.time ? after.count : before.count;
      explanation.findings.push_back(std::move(each));
    }
  }
  for (Resolved& each : explanation.findings) each.finding.share = each.finding.time / change;
  std::erase_if(explanation.findings, [](const Resolved& each) { return std::abs(*each.finding.share) < kLeastShare; });
  std::ranges::stable_sort(explanation.findings, std::greater(),
                           [](const Resolved& each) { return *each.finding.share; });
  return explanation;
}

}  // namespace

Analysis::Analysis(const model::Recording& evidence)
    : recording(evidence),
      steps(find_steps(evidence)),
      timing(time_sides(evidence, steps)),
      whole(evidence, whole_portions(evidence, steps)) {}

Portions steady_portions(const Analysis& analysis, const Timing& timing) {
  const StepRanges ranges = traced_ranges(analysis.steps);
  const double length = ranges[kBefore].length;
  return {portions_of(analysis.recording, analysis.steps, {ranges[kBefore].last(), ranges[kAfter].last()},
                      [&](const model::Run&, const Steps& found, size_t side) {
                        return found.portion(as_index(ranges[side].first), as_index(ranges[side].last()));
                      }),
          {timing.steps[kBefore]->time * length, timing.steps[kAfter]->time * length},
          length};
}

Explanation explain_verdict(const Analysis& analysis, const Timing& timing, bool moved, std::span<const Fault> faults) {
  const double growth = timing.ratio.estimate - 1;
  if (!timing.of_step || !analysis.steps) {
    const double change = stats::typical(analysis.whole.before.spans) * growth;
    const bool in_full = std::ranges::all_of(analysis.recording.sides, traced_in_full) || analysis.whole.of_profiles();
    if (moved && !in_full && timing.step && analysis.steps && faults.empty())
      return explain_long_span(analysis, timing, change);
    const bool shared = moved && !timing.of_step && (in_full || !analysis.steps);
    return explain_change(analysis.whole, shared ? std::optional(change) : std::nullopt, faults);
  }
  const Portions steady = steady_portions(analysis, timing);
  Explanation explanation =
      explain_part(analysis, steady, moved ? std::optional(*steady.times[kBefore] * growth) : std::nullopt, faults);
  for (Resolved& each : faults.empty() ? explain_start_up(analysis, timing) : std::vector<Resolved>()) {
    const auto has_its_cause = [&](const Resolved& found) { return found.finding.cause == each.finding.cause; };
    if (std::ranges::none_of(explanation.findings, has_its_cause)) explanation.observations.push_back(std::move(each));
  }
  return explanation;
}

std::optional<model::StepSummary> steps_of_side(const model::Recording& recording, const FoundSteps& found, size_t side,
                                                const SideView& view, model::Statements& notes,
                                                std::optional<model::StepSummary> timed) {
  if (!found) return std::nullopt;
  const SideSteps& steps = found.sides[side];
  const SidePaces paces = paces_of(view.side, steps);
  if (paces.paces.empty()) return std::nullopt;
  if (!timed)
    timed =
        summary_of_steps(view.side, steps, paces, common_steps({paces.steady, paces.steady}, steps.main().cycle)[0]);
  const std::vector<model::Location> places = view.paths.locate(view.paths.of_site(steps.main().site), side);
  if (!places.empty()) timed->location = places[0];
  for (const model::Statement& note : slow_step_notes(view.side, steps, view.paths))
    notes.push_back(recording.sides.size() == 1 ? note : state(model::Note::on_side, side, note));
  return timed;
}

}  // namespace cuwhy::explain
