#pragma once

#include <CLI/CLI.hpp>

#include "explain/focus.h"

namespace cuwhy::cli {

// The options that choose kernels, and how much of their code to show.
void add_kernel_options(CLI::App& options, explain::Focus& focus);
void add_pair_option(CLI::App& options, explain::Focus& focus);
void add_arch_option(CLI::App& options, explain::Focus& focus);

}  // namespace cuwhy::cli
