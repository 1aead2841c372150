#pragma once

#include "model/topics.h"

namespace cuwhy::model {

// Stretches, and how outputs differ.
// clang-format off
enum class WorkFact : uint8_t {
  // Findings
  dropped_stretch, stretch, read_by, scaled, some_elements, all_elements, elements_repeat, beyond_floor,
  // Why the work is unchecked
  stretch_unchecked, reordered_unchecked, not_replayed, too_long, in_graph, autotuned,
  nothing_to_compare, uncompared_output, other_inputs, unfaithful,
  draws_random_numbers, varies_by_itself, made_good_later, host_may_make_good, other_iterations, other_steps,
  may_be_scratch, at_another_time, unread_code,
};
// clang-format on

}  // namespace cuwhy::model
