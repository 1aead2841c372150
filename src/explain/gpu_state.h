#pragma once

#include <string>

#include "explain/side_view.h"

namespace cuwhy::explain {

// The state of a side's first GPU, as the median over its runs of each thing that NVML gave.
model::GpuState typical_state(const SideView& side);

// "the power limit and temperature", or nothing if the GPU is not held back.
std::string throttle_phrase(const model::GpuState& state);

}  // namespace cuwhy::explain
