#pragma once

#include "explain/analysis.h"
#include "model/charts.h"

namespace cuwhy::investigate {

// Empty unless every side's steps were timed.
std::vector<model::StepTimes> step_times_of(const model::Recording& recording, const explain::FoundSteps& found);

// `steady` compares steps, and `change` is that of one. None if no stretch changed, or a step is too long to draw.
std::optional<model::TypicalStep> typical_step_of(const explain::Comparison& steady, const explain::FoundSteps& found,
                                                  double change);

// Fills in the costs and the lines. The first side may be null. Each side's times are divided by `steps`.
// With `waits_blamed`, a wait also gets the idle time that follows it, until the host has launched more.
void add_path_costs(const std::array<const explain::SideView*, 2>& sides, const explain::Places& places, double steps,
                    bool waits_blamed, model::Charts& charts);

// Of the kernels that `names` has, and whose PC samples were taken on both sides.
std::vector<model::KernelSource> kernel_sources_of(const explain::Comparison& comparison,
                                                   const std::set<std::string>& names, double steps);

}  // namespace cuwhy::investigate
