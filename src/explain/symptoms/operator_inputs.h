#pragma once

// Whether a framework's operator is given other tensors on the two sides.

#include "explain/comparison.h"

namespace cuwhy::explain {

struct InputChange {
  model::Cause cause;  // one of operator.*
  std::array<const model::Operator*, 2> calls;
  size_t argument = 0;  // the first that differs so
};

std::optional<InputChange> input_change(const Comparison& comparison, const Slot& slot);

// Detail::other_tensors, if only one side gives the operator a last tensor, such as a bias or a mask.
std::optional<model::Statement> optional_tensor(const Comparison& comparison, const Slot& slot);

}  // namespace cuwhy::explain
