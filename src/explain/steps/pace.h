// How far a run had come at which time, and the time of a step that follows from that.
#pragma once

#include <span>
#include <vector>

#include "model/run.h"

namespace cuwhy::explain {

struct Pace {
  std::vector<double> steps, times;  // both rise

  // The time is that of the windows alone, from the first one's start.
  static Pace of_windows(std::span<const model::Window> windows);

  double time_at(double step) const;
  double step_time(double first, double last) const { return (time_at(last) - time_at(first)) / (last - first); }

  // The step at which the warm-up has ended: not before `known`, and after the last change of pace in the first half.
  // A stall there is warm-up unless the second half has one like it. With `leading_only` it never is.
  // Thousands of steps at another pace are work, and no warm-up.
  double warm_up(double known, bool leading_only = false) const;
};

// `length` steps from `first`, on one side.
struct StepRange {
  double first = 0, length = 0;

  double last() const { return first + length; }
};

// The same steps on both sides, if they have enough in common, and whole cycles of them if one fits. Steps may cost
// more or less as a run goes on.
std::array<StepRange, 2> common_steps(std::array<StepRange, 2> ranges, size_t cycle);

}  // namespace cuwhy::explain
