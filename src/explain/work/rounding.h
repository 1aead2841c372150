#pragma once

// Whether a difference is rounding, judged against a floor that was measured on the computation itself: how far its
// output moves when its input moves by one last place.

#include <span>

#include "model/statement.h"
#include "model/stretch.h"

namespace cuwhy::explain {

// From best to worst. `doubtful` is neither cleared nor accused.
enum class Agreement { identical, rounding, reordered, doubtful, different };

// Those that a computation uses: a Reading's, "tf32" or "fp8".
using FloatTypes = std::span<const std::string>;

// Empty if there is none.
std::string narrowest_of(FloatTypes types);

// The largest error of one element that rounding may cause, where no floor was measured. Zero for no type.
double tolerance_of(std::string_view type);

struct Floor {
  double rms = 0, error = 0;
  bool invalid = false;  // NaNs or infinities came or went
  bool measured = false;
};

// Of `floors`, those count whose input was moved by no more than a last place of `narrowest`.
Floor floor_of(std::span<const model::Difference> floors, const model::Reading& seen, std::string_view narrowest);

Agreement judge_rounding(const model::Reading& seen, const Floor& floor, std::string_view narrowest);

// Whether only a narrower type than the array's own could excuse the error.
bool exceeds_own_type(const model::Reading* seen);

// The likeliest reading among those types, or null if it is not floating point.
const model::Reading* reading_among(const model::Difference& difference, FloatTypes types);

Agreement agreement_of(const model::Output& output, FloatTypes types);

// Which elements differ and by how much, and the floor.
model::Statements describe_error(const model::Reading& seen, const Floor& floor, std::string_view narrowest);
model::Statements describe_error(const model::Output& output, FloatTypes types);

}  // namespace cuwhy::explain
