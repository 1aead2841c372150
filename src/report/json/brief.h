#pragma once

#include <string>

namespace cuwhy::report {

constexpr size_t kMostBriefBytes = 4000;

// The verdict and the first findings of any report's JSON, in fewer than kMostBriefBytes.
std::string brief_json(const std::string& whole);

}  // namespace cuwhy::report
