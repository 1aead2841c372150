#pragma once

#include "model/sweep_report.h"
#include "workflows/building.h"

namespace cuwhy::workflows {

struct SweepJob {
  Words varied;
  std::string build, run;  // without a build, the commands run in the current folder
  Comparing comparing;
  bool traffic = false;
};

model::SweepReport sweep(const SweepJob& job, const Progress& progress);

}  // namespace cuwhy::workflows
