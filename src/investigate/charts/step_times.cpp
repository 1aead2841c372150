#include <algorithm>

#include "explain/steps/slow_steps.h"
#include "investigate/charts/parts.h"

namespace cuwhy::investigate {
namespace {

using StepIntervals = std::vector<model::StepTimes::Interval>;

// About one for each pixel.
constexpr size_t kMostStepIntervals = 1200;

// Slow intervals stay apart while they are few.
StepIntervals fewer_intervals(const StepIntervals& all) {
  const size_t group = (all.size() + kMostStepIntervals - 1) / kMostStepIntervals;
  const bool few_slow =
      std::cmp_less(std::ranges::count(all, true, &model::StepTimes::Interval::slow), kMostStepIntervals / 2);
  StepIntervals merged;
  size_t held = group;
  for (const model::StepTimes::Interval& next : all) {
    if (held == group || (few_slow && (next.slow || merged.back().slow))) {
      merged.push_back(next);
      held = 1;
      continue;
    }
    model::StepTimes::Interval& open = merged.back();
    const double total = open.time * (open.last - open.first) + next.time * (next.last - next.first);
    open = {open.first, next.last, total / (next.last - open.first), open.slow && next.slow};
    ++held;
  }
  return merged;
}

StepIntervals intervals_of(const explain::Pace& pace, double first_timed) {
  StepIntervals all;
  std::vector<double> steady;
  for (size_t end = 1; end < pace.steps.size(); ++end) {
    const double first = pace.steps[end - 1], last = pace.steps[end];
    if (last <= first) continue;
    all.push_back({first, last, (pace.times[end] - pace.times[end - 1]) / (last - first)});
    if (last > first_timed) steady.push_back(all.back().time);
  }
  std::ranges::sort(steady);
  for (model::StepTimes::Interval& each : all)
    each.slow = each.last > first_timed && each.time > explain::kSlowStep * steady[(steady.size() - 1) / 2];
  return fewer_intervals(all);
}

}  // namespace

std::vector<model::StepTimes> step_times_of(const model::Recording& recording, const explain::FoundSteps& found) {
  if (!found) return {};
  std::vector<explain::SidePaces> paces;
  size_t cycle = 1;
  for (size_t side = 0; side < recording.sides.size(); ++side) {
    if (paces.emplace_back(explain::paces_of(recording.sides[side], found.sides[side])).paces.empty()) return {};
    cycle = std::max(cycle, found.sides[side].main().cycle);
  }
  const std::array timed = explain::common_steps({paces.front().steady, paces.back().steady}, cycle);
  std::vector<model::StepTimes> sides;
  for (size_t side = 0; side < paces.size(); ++side) {
    model::StepTimes& times =
        sides.emplace_back(model::StepTimes{.first_timed = timed[side].first, .last_timed = timed[side].last()});
    for (const explain::Pace& pace : paces[side].paces) times.runs.push_back(intervals_of(pace, times.first_timed));
  }
  return sides;
}

}  // namespace cuwhy::investigate
