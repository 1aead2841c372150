#pragma once

#include <functional>

#include "model/gate_report.h"
#include "workflows/building.h"
#include "workflows/gate_config.h"

namespace cuwhy::workflows {

struct GateJob {
  fs::path folder;       // where the commands run, in the user's checkout
  fs::path config_file;  // its name in that folder; empty if the benchmarks came from the command line
  GateConfig config;
  std::string policy_file;  // for messages
  bool timed = true;
  std::optional<std::array<fs::path, 2>> built;  // two files or folders to gate, in place of builds
  bool fresh = false;                            // build the base even if an earlier build is kept
  Comparing comparing;                           // for what the benchmarks' settings leave open
  std::function<int(model::Verdict, model::Work)> exit_status;
};

// Compares a copy of the working tree with a checkout of the base, or `built`. Throws Error if nothing can be compared.
model::GateReport run_gate(const GateJob& job, const Progress& progress);

// At the gate, `slower` needs the whole interval beyond the threshold.
void judge_strictly(model::Report& report);

}  // namespace cuwhy::workflows
