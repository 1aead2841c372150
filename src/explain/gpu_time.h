#pragma once

#include <vector>

#include "model/run.h"

namespace cuwhy::explain {

// What a set of GPU operations cost within the span.
struct GpuCost {
  double count = 0, bytes = 0;
  double time = 0;    // the sum of their durations
  double shared = 0;  // their part of the span: a moment with n operations under way gives each 1/n

  GpuCost& operator+=(const GpuCost& other);
};

// Indexed like Run::op_types. The `shared` times add up to the time in which some GPU was busy.
std::vector<GpuCost> gpu_costs(const model::Run& run);

}  // namespace cuwhy::explain
