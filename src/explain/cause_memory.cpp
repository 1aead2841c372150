// memory.page-faults
#include <fmt/core.h>

#include "explain/causes.h"

namespace cuwhy::explain {

void explain_page_faults(const Comparison& comparison, Shares& shares, Findings& findings) {
  if (comparison.before.detail == nullptr || comparison.after.detail == nullptr) return;
  const model::Paging& before = comparison.before.detail->paging;
  const model::Paging& after = comparison.after.detail->paging;
  const auto migrated = [](const model::Paging& paging) { return 1.0 * paging.bytes_to_device + paging.bytes_to_host; };
  // Fault counts jitter between runs of one program.
  const auto differs = [](double first, double second) { return spread(first, second) >= 1.5; };
  if (!differs(before.gpu_faults, after.gpu_faults) && !differs(before.cpu_faults, after.cpu_faults) &&
      !differs(migrated(before), migrated(after))) {
    return;
  }
  model::Finding finding{.cause = "memory.page-faults"};
  // A kernel also stalls before a fault is served and while its pages arrive, so faults cover only part of the delay.
  constexpr double kLeastCovered = 0.2;
  const auto groups = take_groups(comparison, shares, finding, [](const KernelGroup& group) {
    return group.one_to_one() && (group.after().fault_time - group.before().fault_time) /
                                         (group.cost[kAfter].time - group.cost[kBefore].time) >
                                     kLeastCovered;
  });
  // The host pays for its own faults, and the GPU idles while pages move. Neither can cost more than this.
  constexpr double kMostPerCpuFault = 500'000, kMostPerByte = 1;
  double& code = shares.host[{Doing::code}];
  const double by_cpu_faults = agreed(code, kMostPerCpuFault * (1.0 * after.cpu_faults - before.cpu_faults));
  const double by_migration = agreed(shares.idle, kMostPerByte * (migrated(after) - migrated(before)));
  code -= by_cpu_faults;
  shares.idle -= by_migration;
  finding.time += by_cpu_faults + by_migration;

  finding.summary = fmt::format("Managed memory faults and migrates {}", finding.time > 0 ? "more" : "less");
  finding.details = {
      fmt::format("GPU faults: {}. CPU faults: {}. Migrated: {}.", count_change(before.gpu_faults, after.gpu_faults),
                  count_change(before.cpu_faults, after.cpu_faults), size_change(migrated(before), migrated(after)))};
  if (groups.empty()) {
    finding.evidence = model::Evidence::suspected;
  } else {
    finding.details.push_back(launch_times(*groups[0]));
  }
  finding.next = "prefetch with cudaMemPrefetchAsync, and keep the host from touching the pages between kernels.";
  findings.push_back(finding);
}

}  // namespace cuwhy::explain
