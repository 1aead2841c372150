// Names the mechanism behind a proven factor, from the counters of the two plain replays.
#pragma once

#include "explain/code_causes.h"
#include "explain/comparison.h"

namespace cuwhy::explain {

// `suggested` is what the instructions alone suggest. Counters can only overrule it.
CodeCause code_mechanism(const Comparison& comparison, const KernelGroup& group, CodeCause suggested);
CodeCause data_mechanism(const Comparison& comparison, const KernelGroup& group, bool scalars);

}  // namespace cuwhy::explain
