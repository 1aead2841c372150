#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "model/report.h"

namespace cuwhy::model {

// The outcomes that do not exit 0.
struct FailOn {
  std::vector<Verdict> verdicts;
  bool unchecked = false;

  // False if it is neither a verdict nor "unchecked".
  bool add(std::string_view name) {
    if (name == name_of(Work::unchecked)) {
      // Whoever refuses work that may differ also refuses work that does.
      verdicts.push_back(Verdict::different_work);
      unchecked = true;
      return true;
    }
    const auto* known = std::ranges::find(kVerdictNames, name);
    if (known != kVerdictNames.end()) verdicts.push_back(static_cast<Verdict>(known - kVerdictNames.begin()));
    return known != kVerdictNames.end();
  }

  int exit_status(Verdict verdict, Work work) const {
    if (std::ranges::count(verdicts, verdict) == 0) return unchecked && work == Work::unchecked ? 4 : 0;
    return verdict == Verdict::different_work ? 3 : verdict == Verdict::inconclusive ? 4 : 1;
  }
};

}  // namespace cuwhy::model
