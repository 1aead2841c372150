// Loops nest: a sweep, a step, the 50 steps from one snapshot to the next.
#pragma once

#include <algorithm>
#include <vector>

#include "explain/steps/loops.h"
#include "model/topics.h"

namespace cuwhy::explain {

struct Nest {
  std::vector<Loop> loops;  // outermost first
  model::NoStep why_none = model::NoStep::no_loop;

  const Loop& outermost_step() const { return *std::ranges::find(loops, false, &Loop::rare); }
};

// The loops around the program's main work. `unfinished` is as for find_loops.
Nest find_nest(const Sequence& sequence, bool unfinished);

}  // namespace cuwhy::explain
