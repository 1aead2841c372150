#pragma once

#include "model/topics.h"

namespace cuwhy::model {

// What two Python callables return.
// clang-format off
enum class CallFact : uint8_t {
  // Findings
  other_values, non_finite, first_non_finite, changed_by_one, other_tensor, not_given, only_when_perturbed, also_differ,
  // Advice
  check_reference, write_all, write_anew, same_signature, bind_constants,
  // Why the work is unchecked
  nothing_returned, not_compared, given_by_one, other_type, lowered_precision, varies_by_itself, near_rounding,
  may_be_cached,
  // Notes
  with_error, nothing_perturbed, no_gpu_work,
};
// clang-format on

}  // namespace cuwhy::model
