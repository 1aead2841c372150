// Did one kernel do the same work on both sides? Both launches are replayed on the before side's memory.
//
// A false accusation is as bad as a miss. Where a difference has an innocent reading that the replays cannot rule out,
// the work is unchecked, and the report says what was seen.
#pragma once

#include <optional>
#include <string>

#include <set>
#include "explain/comparison.h"

namespace cuwhy::explain {

// With neither, it is the same.
struct KernelWork {
  std::optional<model::Finding> fault;
  std::optional<model::Statement> doubt;
};

// Its code has gained doubles, and its buffers have other sizes.
bool turned_to_doubles(const model::Experiment& experiment);

// Otherwise the check also wants the instructions' counts. `threads` are those of the before side's launch.
bool outputs_settle_the_work(const model::Experiment& experiment, double threads);

// The group must have an experiment. With `others_changed`, other launches may have taken over a part of its job.
KernelWork check_kernel(const Comparison& comparison, const KernelGroup& group, bool others_changed = false);

// Whether a kernel that is launched less often may do more each time. It does not if it executes as many instructions.
bool may_do_more_at_once(const KernelGroup& group, const model::Experiment& experiment);

// Whether only a look at the kernel's first launches can tell if its inputs differ in layout, or have just drifted
// apart.
bool wants_first_launches(const model::Experiment& experiment);

// A kernel whose output has a new layout comes with one that reads it so. That one, outside these groups, is given
// other data and gives other results on the old.
const KernelGroup* reads_a_new_layout(const Comparison& comparison, const std::set<size_t>& writers);

}  // namespace cuwhy::explain
