#pragma once

#include <CLI/CLI.hpp>

#include "workflows/building.h"

namespace cuwhy::cli {

// The options of the commands that make many comparisons. What `how` holds is the default.
void add_comparing_options(CLI::App& options, workflows::Comparing& how, bool& quiet);

}  // namespace cuwhy::cli
