// From --vary to the commands of each variant.
#pragma once

#include <string>
#include <vector>

namespace cuwhy::workflows {

constexpr size_t kMostVariants = 1000;

struct SweepPlan {
  struct Variant {
    std::vector<std::string> values;
    std::string build, run;
  };
  std::vector<std::string> names;
  std::vector<Variant> variants;  // the last name varies fastest
};

// Each of `varied` is NAME=A,B,... where an item may be a range FROM..TO[:STEP], and `\,` is a comma.
// Throws Error if one is malformed, or is used by neither command.
SweepPlan plan_sweep(const std::vector<std::string>& varied, const std::string& build, const std::string& run);

}  // namespace cuwhy::workflows
