// How many steps are enough, and how the timed runs mark them.
#pragma once

#include <span>

#include "explain/steps/search.h"
#include "run/subject.h"

namespace cuwhy::investigate {

// For Subject::start_first().
run::Enough enough_to_trace(const run::RunOptions& options);

// Finds the step in the sides' first runs, and has their subjects time it. Throws Error if a program was stopped early
// and has none.
explain::FoundSteps plan_steps(model::Recording& recording, std::span<run::Subject* const> subjects);

}  // namespace cuwhy::investigate
