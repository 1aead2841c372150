// Copies that nothing hides, and managed memory that migrates.

#include <algorithm>

#include "explain/advice/situation.h"
#include "model/topics/savings.h"

namespace cuwhy::explain::advice {
namespace {

using model::SavingFact;

// In bytes a nanosecond. Pinned copies reach 50 over PCIe 5 to an H200, and pageable ones seldom half of their link.
constexpr double kPinnedRate = 50, kMostGainFromPinning = 4;

// A copy that shares each moment with one kernel has half of its time as its share.
double time_alone(const GpuCost& cost) { return std::max(2 * cost.shared - cost.time, 0.0); }

void add_overlap(const Situation& at, Findings& findings) {
  constexpr double kLargeCopy = 256 << 10;  // a smaller one takes no longer than the events that would order it
  if (!at.step) return;
  double alone = 0, bytes = 0, kernels = 0;
  BySite sites;
  for (const model::OpKind kind : {model::OpKind::to_device, model::OpKind::to_host}) {
    const CopyView copies = at.view.copy(kind);
    if (copies.cost.bytes <= kLargeCopy * copies.cost.count) continue;
    alone += std::max(time_alone(copies.cost) - lost_to_paging(copies), 0.0);
    bytes += copies.cost.bytes;
    for (const Use& use : at.view.uses) {
      if (use.kind == kind) sites[use.site] += use.cost.time;
    }
  }
  for (const auto& [name, kernel] : at.view.kernels) kernels += kernel.cost.shared;
  findings.push_back({.cause = model::Cause::overlap,
                      .evidence = model::Evidence::suspected,
                      .headline = state(SavingFact::copies_alone, at.each_step(model::kBytes, bytes)),
                      .facts = {state(SavingFact::untested_independence)},
                      .advice = state(SavingFact::copy_beside),
                      .locations = at.locate(sites),
                      .time = std::min(alone, kernels)});
}

void add_page_faults(const Situation& at, Findings& findings) {
  model::Finding finding{.cause = model::Cause::page_faults, .headline = state(SavingFact::page_faults)};
  BySite sites;
  for (const KernelView* kernel : at.costliest_kernels()) {
    if (kernel->fault_time == 0) continue;
    finding.kernels.push_back(kernel->name);
    finding.time += std::min(kernel->fault_time, kernel->cost.shared);
    sites.merge(at.sites_of(*kernel));
  }
  finding.locations = at.locate(sites);
  findings.push_back(std::move(finding));
}

}  // namespace

double lost_to_paging(const CopyView& copies) {
  const GpuCost& pageable = copies.pageable;
  if (pageable.time == 0) return 0;
  const double pinned = std::max(pageable.bytes / kPinnedRate, pageable.time / kMostGainFromPinning);
  return std::max(1 - pinned / pageable.time, 0.0) * pageable.shared;
}

double lost_to_pieces(const CopyView& copies) {
  const GpuCost& cost = copies.cost;
  return cost.bytes <= kSmallCopy * cost.count
             ? std::max(cost.shared - kMostGainFromPinning * cost.bytes / kPinnedRate, 0.0)
             : 0;
}

void advise_on_copies(const Situation& situation, Findings& findings) {
  add_overlap(situation, findings);
  add_page_faults(situation, findings);
}

}  // namespace cuwhy::explain::advice
