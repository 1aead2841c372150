// Whether two versions of an output say the same.
#pragma once

#include <string_view>

#include "explain/work/rounding.h"
#include "model/experiment.h"

namespace cuwhy::explain {

// Against the floor, if one was measured for that region, and otherwise by the narrowest type that either side computes
// in. A few integers that differ and came from floating point are doubtful.
Agreement agreement_of(const model::Experiment& experiment, const model::Difference& difference);
Agreement agreement_of(const model::Experiment& experiment, const model::Trial& trial);

// The same, or in another order where atomics decide the order. False if the replay failed.
bool output_holds(const model::Experiment& experiment, model::Swap swap);

// The relative error that rounding may cause. Zero for code with no floating point.
double narrowest_tolerance(const model::Experiment& experiment);
// That either side computes in. Code that was not read may compute in anything.
std::vector<std::string> types_of(const model::Experiment& experiment);

Floor floor_of(const model::Experiment& experiment, const model::Difference& difference, const model::Reading& seen);

bool could_hold(const model::Experiment& experiment, const model::Reading& reading);

// The likeliest reading of a difference, or null if it is not floating point.
const model::Reading* reading_of(const model::Experiment& experiment, const model::Difference& difference);

}  // namespace cuwhy::explain
