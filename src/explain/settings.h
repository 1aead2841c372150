#pragma once

#include <string>
#include <vector>

#include "explain/comparison.h"

namespace cuwhy::explain {

struct SettingChange {
  std::string name;
  std::string phrase;  // "CUDA_LAUNCH_BLOCKING (unset -> 1)"
};

// The environment variables, and the settings made through the API, that differ.
std::vector<SettingChange> changed_settings(const Comparison& comparison);

}  // namespace cuwhy::explain
