#pragma once

#include <string>

namespace cuwhy::replay {

// wire/replay_steps.h describes it. Throws Error.
void compare_stretches(const std::string& first_stem, const std::string& second_stem);

}  // namespace cuwhy::replay
