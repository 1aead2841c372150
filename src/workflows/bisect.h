#pragma once

#include <functional>

#include "model/bisect_report.h"
#include "workflows/building.h"

namespace cuwhy::workflows {

struct BisectJob {
  std::string good, bad;
  std::string build, run;
  Comparing comparing;
  bool fresh = false;  // do not go on from an interrupted bisection
};

// Bisects the repository around the current folder. Its builds and measurements stay until `deliver` has returned.
void bisect(const BisectJob& job, const Progress& progress,
            const std::function<void(const model::BisectReport&)>& deliver);

// A fault that both sides have alike voids their comparison, but neither of them brought it in.
bool changes_work(const model::Report& report);

}  // namespace cuwhy::workflows
