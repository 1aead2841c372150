#pragma once

#include <vector>

#include "model/checks.h"

namespace cuwhy::investigate {

// What works on this machine, and how to get the rest. It changes nothing and starts no CUDA program.
std::vector<model::Check> examine_machine();

}  // namespace cuwhy::investigate
