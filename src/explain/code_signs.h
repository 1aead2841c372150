// What two instruction mixes show of a change in precision, in mathematics or in memory accesses. Each function gives
// a predicate for the kernel's name, or nothing if the mixes show no such change.
#pragma once

#include <string>

#include "model/mix.h"

namespace cuwhy::explain {

std::string precision_sign(const model::Mix& before, const model::Mix& after);
std::string tensor_sign(const model::Mix& before, const model::Mix& after);
// Of a compiler option: fast math, or fusing.
std::string math_option_sign(const model::Mix& before, const model::Mix& after);
std::string math_function_sign(const model::Mix& before, const model::Mix& after);
std::string local_memory_sign(const model::Mix& before, const model::Mix& after);
std::string global_access_sign(const model::Mix& before, const model::Mix& after);

// Whether a change of precision would explain that of global accesses: other types have other widths, and sin and cos
// read their coefficients from a table in double precision.
bool accesses_follow_precision(const model::Mix& before, const model::Mix& after);

// Where wider accesses let each thread, or each iteration, handle more elements, there are fewer of those, which the
// code does not show. This is the factor that brings `after` to the same amount of data as `before`; otherwise 1.
double same_data_factor(const model::Mix& before, const model::Mix& after);

}  // namespace cuwhy::explain
