#include "explain/steps/pace.h"

#include <algorithm>
#include <cmath>

#include "explain/amounts.h"

namespace cuwhy::explain {

Pace Pace::of_windows(std::span<const model::Window> windows) {
  Pace pace{{0}, {windows.empty() ? 0.0 : windows[0].start}};
  for (const model::Window& window : windows) {
    pace.steps.push_back(pace.steps.size());
    pace.times.push_back(pace.times.back() + (window.end - window.start));
  }
  return pace;
}

double Pace::time_at(double step) const {
  const size_t next = std::clamp<size_t>(std::ranges::lower_bound(steps, step) - steps.begin(), 1, steps.size() - 1);
  return std::lerp(times[next - 1], times[next], (step - steps[next - 1]) / (steps[next] - steps[next - 1]));
}

double Pace::warm_up(double known, bool leading_only) const {
  constexpr double kStallPartOfAll = 0.01, kBeyondLaterStalls = 2, kOtherPace = 1.1;
  const double start = std::max(known, steps.front());
  const double half = (start + steps.back()) / 2;
  const auto rate = [&](size_t end) { return step_time(steps[end - 1], steps[end]); };
  const size_t late = std::ranges::upper_bound(steps, half) - steps.begin();
  if (late == 0 || late >= steps.size()) return start;

  std::vector<double> rates;
  for (size_t end = late; end < steps.size(); ++end) rates.push_back(rate(end));
  std::ranges::sort(rates);
  const double usual = rates[(rates.size() - 1) / 2];
  const auto stall = [&](size_t end) { return (rate(end) - usual) * (steps[end] - steps[end - 1]); };
  double least_stall = kStallPartOfAll * usual * (steps.back() - start);
  for (size_t end = late; end < steps.size(); ++end)
    least_stall = std::max(least_stall, kBeyondLaterStalls * stall(end));

  double first = start;
  for (size_t end = 1; end < late; ++end) {
    const bool off_pace =
        spread(rate(end), usual) > kOtherPace && (rate(end) < rates.front() || rate(end) > rates.back());
    const bool stalls = !leading_only && rate(end) > kOtherPace * usual && stall(end) > least_stall;
    if (stalls || (off_pace && steps[end - 1] <= first)) first = std::max(first, steps[end]);
  }
  // A sweep that is too long for its trace to show it still has its first phases counted.
  constexpr double kStepsOfAPhase = 1000, kPartOfAPhase = 0.1, kTimeOfAPhase = 0.2e9, kPaceOfAPhase = 1.5;
  const double length = first - start, middle = start + length / 2;
  const bool is_phase = length > std::max(kStepsOfAPhase, kPartOfAPhase * steps.back()) &&
                        time_at(first) - time_at(start) > kTimeOfAPhase &&
                        spread(step_time(middle - length / 4, middle), usual) > kPaceOfAPhase &&
                        spread(step_time(middle, middle + length / 4), usual) > kPaceOfAPhase;
  return is_phase ? start : first;
}

std::array<StepRange, 2> common_steps(std::array<StepRange, 2> ranges, size_t cycle) {
  const double first = std::max(ranges[kBefore].first, ranges[kAfter].first);
  const double shared = std::min(ranges[kBefore].last(), ranges[kAfter].last()) - first;
  const double shorter = std::min(ranges[kBefore].length, ranges[kAfter].length);
  const bool enough = shared >= shorter / 2;
  const double length = enough ? shared : shorter;
  for (StepRange& range : ranges)
    range = {enough ? first : range.first, length >= cycle && cycle > 1 ? std::floor(length / cycle) * cycle : length};
  return ranges;
}

}  // namespace cuwhy::explain
