#pragma once

#include <span>
#include <vector>

#include "sass/flow.h"

namespace cuwhy::sass {

// Whether it calls what ordinary data never needs: a math function's slow path, a failed assertion, a message.
bool is_rare_call(const Operation& op);

// For each block, the share of the function's runs that execute it, if every loop made one pass.
//
// Cold paths get nothing. The body of an `if` gets everything, as it does when the compiler predicates it instead, and
// so does a loop behind its guard. True alternatives share evenly.
std::vector<double> block_shares(std::span<const Operation> code, const Flow& flow);

}  // namespace cuwhy::sass
