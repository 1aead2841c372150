#pragma once

// The likeliest mechanism behind one kernel's change in time, by how much is known of it.

#include "explain/comparison.h"
#include "explain/symptoms/symptom.h"

namespace cuwhy::explain {

// From its code and its launch, with nothing to tell them apart. With `only_code`, the shape is known not to matter.
Symptom likeliest_symptom(const Comparison& comparison, const KernelGroup& group, bool only_code = false);

// From the counters of the two plain replays, once the factor is proven. `suggested` is what the instructions alone
// suggest, and counters can only overrule it.
Symptom code_mechanism(const Comparison& comparison, const KernelGroup& group, Symptom suggested);
Symptom data_mechanism(const Comparison& comparison, const KernelGroup& group, bool scalars);

// From another profiler's counters, if they show one.
std::optional<Symptom> profiled_mechanism(const KernelGroup& group);

// Points the finding at the line of the instructions that carry it, on the side that has more of them.
void locate_in_kernel(const Comparison& comparison, const KernelGroup& group, const Carriers& carriers,
                      model::Finding& finding);

// Of a kernel that was replayed: whether the slower side executes enough more of them.
bool instructions_account_for(const Comparison& comparison, const KernelGroup& group);

}  // namespace cuwhy::explain
