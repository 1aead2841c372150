#pragma once

#include <string>

#include "sass/diff/region_pairs.h"

namespace cuwhy::sass {

// "inner loop, solver.cu:12". Without line information a loop goes by its number.
std::string region_place(const RegionPair& pair, size_t number);

// "3 global loads (64-bit), 1 store (64-bit) and 9 instructions per iteration"
std::string region_contents(const RegionSide& side, bool loop);

// "0 -> 3 global loads (64-bit) and 2 -> 9 instructions per iteration"; empty if nothing differs.
std::string region_difference(const RegionPair& pair);

}  // namespace cuwhy::sass
