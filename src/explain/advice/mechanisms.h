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
  double time_now = 0;
  double part = 1;  // of the kernel's time that is in the launches which it helps
};

// One for the launches in small blocks, and the one that saves most for the others. `indirect` holds the offsets of the
// accesses whose addresses come from data.
std::vector<Remedy> remedies_for(const Situation& situation, const KernelView& kernel, const Demand& demand,
                                 const std::set<uint32_t>& indirect);

}  // namespace cuwhy::explain::advice
