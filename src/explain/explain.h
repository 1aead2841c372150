// From evidence to a report. Everything here is a pure function: it starts no process and needs no GPU.
#pragma once

#include "model/recording.h"
#include "model/report.h"
#include "stats/ratio.h"

namespace cuwhy::explain {

// The recording must have two sides.
model::Report compare(const model::Recording& recording);

model::Overview overview(const model::Recording& recording);

// For the stopping rule, which asks between runs.
stats::Ratio span_ratio(const model::Side& before, const model::Side& after, bool paired);
bool work_differs(const model::Side& before, const model::Side& after);

}  // namespace cuwhy::explain
