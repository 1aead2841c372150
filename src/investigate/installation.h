// Finds the parts that a measurement needs on this machine.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace cuwhy::investigate {

// The library to inject. Throws Error if it is missing.
fs::path find_probe();

// The roots of the CUDA toolkits on this machine, likeliest first.
std::vector<fs::path> toolkit_roots();

// CUWHY_CUPTI, or else the first CUPTI that is not newer than the driver. Empty if there is none.
fs::path find_cupti();

// Why no CUDA program can run here, with the way out. Empty if nothing is known to be wrong.
std::string why_no_gpu();

}  // namespace cuwhy::investigate
