#pragma once

#include "explain/measure/call_paths.h"
#include "explain/steps/timing.h"

namespace cuwhy::explain {

constexpr double kSlowStep = 1.5;  // times the median one

// A note on each single step after the warm-up that takes far longer than the rest, in the trace and in every timed
// run.
model::Statements slow_step_notes(const model::Side& side, const SideSteps& steps, const CallPaths& paths);

}  // namespace cuwhy::explain
