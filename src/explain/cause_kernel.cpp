// Kernels whose own time moved, and that no earlier rule explains.
#include <fmt/core.h>

#include "explain/causes.h"
#include "model/names.h"

namespace cuwhy::explain {

void explain_kernels(const Comparison& comparison, Shares& shares, Findings& findings) {
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (shares.groups[i] == 0 || group.one_sided()) continue;
    model::Finding finding{
        .evidence = model::Evidence::suspected, .kernel = group.costliest().name, .time = take(shares.groups[i])};
    const std::string moved =
        fmt::format("{} is {}", names_of(group.kernels[kAfter]), finding.time > 0 ? "slower" : "faster");
    finding.details = {launch_times(group)};
    finding.next = "profile this kernel on both sides with Nsight Compute.";
    if (group.code == CodeChange::changed || !group.one_to_one()) {
      finding.cause = "code.instructions";
      finding.summary = moved + ", and its code changed";
    } else if (!group.same_shapes()) {
      finding.cause = "launch.shape";
      finding.summary = moved + " in another launch shape";
    } else {
      finding.cause = "data.other";
      finding.summary =
          moved + (group.code == CodeChange::identical ? " with the same code and shape" : " in the same shape");
      finding.details.emplace_back("That leaves its input, where its memory lies, or what ran before it.");
    }
    findings.push_back(finding);
  }
}

}  // namespace cuwhy::explain
