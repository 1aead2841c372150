// What changed without moving the time, and what limits the evidence.
#pragma once

#include <string>
#include <vector>

#include "explain/comparison.h"

namespace cuwhy::explain {

// What could not be seen on one side, and what disturbed it. Each sentence starts with `lead`, such as "After: ".
// Runs that are slow by no more than `negligible` are not mentioned.
std::vector<std::string> side_notes(const SideView& side, const std::string& lead, double negligible = 0);

// The report's verdict and findings must be in place. The notes that matter most come first.
std::vector<std::string> comparison_notes(const Comparison& comparison, const model::Recording& recording,
                                          const model::Report& report);

}  // namespace cuwhy::explain
