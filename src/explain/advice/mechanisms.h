// What holds one kernel back. Each mechanism is taken out of the launch's demand, and the symptoms that explain a
// change between two sides then compare the launch with that ideal.
#pragma once

#include "explain/advice/demand.h"
#include "explain/symptoms/symptom.h"

namespace cuwhy::explain::advice {

struct Remedy {
  Symptom symptom;
  double time = 0;  // that the launch would then take
  const model::Instruction* culprit = nullptr;
};

// The one that saves most. `indirect` holds the offsets of the accesses whose addresses come from data.
std::optional<Remedy> best_remedy(const Situation& situation, const KernelView& kernel, const Demand& demand,
                                  const std::set<uint32_t>& indirect);

}  // namespace cuwhy::explain::advice
