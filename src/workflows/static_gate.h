// `check --static`: the faults that two builds show without a run.
#pragma once

#include "base/files.h"
#include "model/gate_report.h"

namespace cuwhy::workflows {

// Sets the entry's report and verdict. Throws Error if a file is no CUDA binary.
void check_binary(const fs::path& before, const fs::path& after, model::GateEntry& entry);

bool holds_kernels(const fs::path& file);

}  // namespace cuwhy::workflows
