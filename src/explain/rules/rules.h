#pragma once

// The rules that name causes, one file each. A rule sees the evidence and the ledger as it opens, and no other rule.
// resolve/ decides between their claims, so their order means nothing.

#include "explain/rules/claim.h"

namespace cuwhy::explain {

using Rule = void (*)(const Comparison& comparison, const Ledger& ledger, Claims& claims);

void claim_kernels(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_operator_inputs(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_library_choice(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_launch_count(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_problem_size(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_managed_memory(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_transfers(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_collectives(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_waits(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_allocation(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_slow_calls(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_overlap(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_graphs(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_host_code(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_start_up(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_machine(const Comparison& comparison, const Ledger& ledger, Claims& claims);
void claim_settings(const Comparison& comparison, const Ledger& ledger, Claims& claims);

inline Claims claims_on(const Comparison& comparison, const Ledger& ledger) {
  Claims claims;
  for (const Rule rule :
       {claim_allocation, claim_collectives, claim_graphs, claim_host_code, claim_kernels, claim_launch_count,
        claim_library_choice, claim_machine, claim_managed_memory, claim_operator_inputs, claim_overlap,
        claim_problem_size, claim_settings, claim_slow_calls, claim_start_up, claim_transfers, claim_waits})
    rule(comparison, ledger, claims);
  return claims;
}

// Detail::launch_time, or Detail::gpu_time where several kernels replace several.
inline model::Statement launch_times(const KernelGroup& group) {
  const auto& [before, after] = group.cost;
  if (!group.one_to_one()) return state(model::Detail::gpu_time, model::kTotalTime(before.time, after.time));
  return state(model::Detail::launch_time, model::kernel_named(group.after().name),
               model::kTime(before.time / before.count, after.time / after.count),
               model::kTotalCount(before.count, after.count));
}

// For Claim::describe: adds the launch times of the costliest kernel that the claim won.
inline auto with_launch_times(const Comparison& comparison) {
  return [&comparison](std::span<const size_t> entries, model::Finding& finding) {
    if (!entries.empty() && comparison.entries[entries[0]].group != kNoGroup)
      finding.facts.push_back(launch_times(comparison.groups[comparison.entries[entries[0]].group]));
  };
}

inline model::Amount host_change(const Comparison& comparison, const Account& account, model::Quantity quantity,
                                 double HostCost::* field) {
  return quantity(comparison.before.host[account].*field, comparison.after.host[account].*field);
}

// A framework's dispatch and the user's Python take at most this long for each CUDA call, in nanoseconds.
constexpr double kMostCodeForACall = 30'000;

}  // namespace cuwhy::explain
