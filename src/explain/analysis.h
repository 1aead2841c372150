// A recording with its steps found and its sides timed, and the part of it that the verdict is about, explained.
#pragma once

#include "explain/findings.h"
#include "explain/steps/timing.h"

namespace cuwhy::explain {

struct Analysis {
  explicit Analysis(const model::Recording& evidence);

  const model::Recording& recording;
  FoundSteps steps;
  Timing timing;
  // For the work check and the tables. Of two windows on a longer run, it holds as many steps.
  Comparison whole;
};

// The steps after the warm-up that both sides' traces hold. The sides must have timed steps.
Portions steady_portions(const Analysis& analysis, const Timing& timing);

// With `moved`, the findings share the change in the verdict's measure; their times are then for one step if that is.
// `open_groups` and the faults' groups are those of `analysis.whole`. `timing` may be that of a wider recording.
Explanation explain_verdict(const Analysis& analysis, const Timing& timing, bool moved, std::span<const Fault> faults);

// For a report: what the side's step is, where it begins, and notes on its slow ones. `timed` is its summary from a
// comparison, if there is one.
std::optional<model::StepSummary> steps_of_side(const model::Recording& recording, const FoundSteps& found, size_t side,
                                                const SideView& view, model::Statements& notes,
                                                std::optional<model::StepSummary> timed = {});

}  // namespace cuwhy::explain
