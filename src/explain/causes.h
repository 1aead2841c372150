// The rules that name causes, one file for each family. explain.cpp lists them in the order in which they apply.
#pragma once

#include <vector>

#include "explain/amounts.h"
#include "explain/comparison.h"
#include "explain/shares.h"

namespace cuwhy::explain {

using Findings = std::vector<model::Finding>;

// A rule takes from `shares` the time that it explains, so that none is counted twice. An earlier rule names a root,
// and takes what follows from it before a later rule could name that.
using Rule = void (*)(const Comparison& comparison, Shares& shares, Findings& findings);

void explain_other_device(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_fallback(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_page_faults(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_transfers(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_graphs(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_library_choice(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_launch_count(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_proven(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_waves(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_launch_size(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_gpu_state(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_kernels(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_unproven(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_overlap(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_allocation(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_waits(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_slow_calls(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_startup(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_host_code(const Comparison& comparison, Shares& shares, Findings& findings);
// For other profilers' files, which show some things that a recording does not, and lack others.
void explain_profile_roots(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_profile_counters(const Comparison& comparison, Shares& shares, Findings& findings);
void explain_profile_gaps(const Comparison& comparison, Shares& shares, Findings& findings);
// Comes last: it renames the findings whose mechanism a changed setting controls.
void explain_settings(const Comparison& comparison, Shares& shares, Findings& findings);

// Takes the shares of the groups that `wanted` accepts into `finding`, and names the costliest's kernel there.
// Returns those groups, costliest first.
template <class Test>
std::vector<const KernelGroup*> take_groups(const Comparison& comparison, Shares& shares, model::Finding& finding,
                                            Test wanted) {
  std::vector<std::pair<double, const KernelGroup*>> taken;
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    if (shares.groups[i] == 0 || !wanted(comparison.groups[i])) continue;
    taken.emplace_back(std::abs(shares.groups[i]), &comparison.groups[i]);
    finding.time += take(shares.groups[i]);
  }
  std::ranges::stable_sort(taken, std::greater(), [](const auto& entry) { return entry.first; });
  std::vector<const KernelGroup*> groups;
  groups.reserve(taken.size());
  for (const auto& [time, group] : taken) groups.push_back(group);
  if (!groups.empty()) finding.kernel = groups[0]->costliest().name;
  return groups;
}

// Takes `share` if it points the same way as `direction`.
inline double take_if_along(double& share, double direction) { return same_sign(share, direction) ? take(share) : 0; }

// "relax: 78.9 us -> 333 us a launch, 800 launches."
std::string launch_times(const KernelGroup& group);

}  // namespace cuwhy::explain
