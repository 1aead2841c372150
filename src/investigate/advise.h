// Measures one program for `advise`, and works the advice out.
#pragma once

#include "explain/advice/advice.h"
#include "investigate/measure.h"

namespace cuwhy::investigate {

// A traced and a timed start. Then, where the advice would gain and there is time, one start that makes changes and one
// that captures the costliest kernels.
model::Recording measure_for_advice(const std::vector<std::string>& command, const std::string& shown,
                                    const run::RunOptions& options, const ExperimentOptions& experiments,
                                    const Progress& progress);

model::AdviceReport advise_on(model::Recording& recording, bool with_timelines);

}  // namespace cuwhy::investigate
