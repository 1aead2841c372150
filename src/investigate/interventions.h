#pragma once

// Makes changes in the running program, and times them.

#include <span>

#include "explain/steps/search.h"
#include "run/subject.h"

namespace cuwhy::investigate {

// One start, in which the changes take turns with plain blocks of steps. Appends an Intervention for each.
void intervene_in_calls(model::Recording& recording, size_t side, const run::Subject& subject,
                        const explain::SideSteps& steps, std::span<const model::Change> changes);

// Makes those that the explanation asks for. `affords(starts)` says whether there is time for so many more.
void run_interventions(model::Recording& recording, const std::array<const run::Subject*, 2>& subjects,
                       const std::function<void(const std::string&)>& progress,
                       const std::function<bool(size_t)>& affords);

}  // namespace cuwhy::investigate
