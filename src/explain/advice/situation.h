// The steady steps of one program, measured: the evidence that all advice starts from.
#pragma once

#include <map>
#include <optional>

#include "explain/advice/advice.h"
#include "explain/advice/card.h"
#include "explain/steps/timing.h"

namespace cuwhy::explain::advice {

// A smaller part of a step is within the noise between runs, like the default --threshold.
constexpr double kLeastSaving = model::kDefaultThreshold;

using BySite = std::map<uint32_t, double>;
double sum_of(const BySite& sites);

// The GPU's idle time in the detail run, by the operation that ends each gap.
struct Gaps {
  BySite before_kernels, before_copies;  // short gaps in which the host had yet to issue the operation
  double long_waits = 0;                 // likewise, of the long ones
  double while_queued = 0;               // the gaps before operations that it had issued
  double unavoidable = 0;                // what would be left if it were always ahead
  double kernels = 0, copies = 0;        // that were launched one by one
};

// Times and counts are totals over `steps` steps. So are those of the findings that are made from it.
struct Situation {
  explicit Situation(const model::Recording& evidence);
  Situation(const Situation&) = delete;
  Situation& operator=(const Situation&) = delete;

  const model::Recording& recording;
  size_t side;
  FoundSteps found;
  std::optional<model::StepSummary> step;
  StepRange traced;  // the steps that `view` holds; none if it holds the whole span
  double steps;
  PortionOf portion_of;
  SideView view;
  Card card;
  bool has_timeline;
  double time;  // without tracing
  double idle;  // likewise
  double fit;   // that takes times on the GPU within `time`, where tracing has slowed the kernels beyond it
  Gaps gaps;

  model::Amount each_step(model::Quantity quantity, double total) const;
  // The costliest few places, each with the package's line that it calls.
  std::vector<model::Location> locate(const BySite& sites) const;
  BySite sites_of(const KernelView& kernel) const;
  std::vector<const KernelView*> costliest_kernels() const;
  bool uses_pytorch() const;
};

using Findings = std::vector<model::Finding>;

// Each sets Finding::time to what the change would save.
// Returns the part of a kernel's saving that shortens the step: none where the host sets the pace.
double advise_on_host(const Situation& situation, Findings& findings);
void advise_on_copies(const Situation& situation, Findings& findings);
void advise_on_operators(const Situation& situation, Findings& findings);
std::vector<model::KernelStanding> advise_on_kernels(const Situation& situation, const IndirectAccesses& indirect,
                                                     Findings& findings);

// What pinning them, or gathering small ones, would take off the copies' own time on the GPU.
double lost_to_paging(const CopyView& copies);
double lost_to_pieces(const CopyView& copies);

// Below this a copy costs its latency, whatever its size.
constexpr double kSmallCopy = 16 << 10;

}  // namespace cuwhy::explain::advice
