// Chooses the step for both sides together. Chosen apart, 20 sweeps a step against 40 would look alike.
#pragma once

#include <optional>
#include <vector>

#include "explain/steps/marker.h"
#include "model/recording.h"
#include "model/topics.h"

namespace cuwhy::explain {

struct SideSteps {
  std::vector<std::optional<Steps>> by_run;  // like Side::runs, as they were at the search
  size_t main_run = 0;                       // its detail run, or else its first trace
  MarkerRate marker;                         // of the side's, if it has one

  const Steps& main() const { return by_run[main_run].value(); }
};

struct FoundSteps {
  std::vector<SideSteps> sides;           // empty if there is no steady step
  std::optional<model::NoStep> why_none;  // unless the evidence is of a kind that never shows steps

  explicit operator bool() const { return !sides.empty(); }
};

// Of one side or two.
FoundSteps find_steps(const model::Recording& recording);

// Of a trace that is still being written.
std::optional<Steps> steps_so_far(const model::Run& run, bool has_range);

// Whether the side went on beyond what was seen of it.
bool is_window(const model::Side& side);

bool as_many(double first, double second);

}  // namespace cuwhy::explain
