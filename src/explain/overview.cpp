// What `show` says of a recording.
#include <fmt/core.h>

#include "explain/explain.h"
#include "explain/notes.h"
#include "explain/work.h"

namespace cuwhy::explain {
namespace {

model::Overview::TracedRun traced_run(const model::Side& evidence, const model::Run& run, size_t side) {
  model::Overview::TracedRun traced{
      .side = side, .pass = run.pass, .span = run.span, .kernels = kernel_totals(evidence, run), .ranges = run.ranges};
  std::vector<model::RangeTotal*> by_site;
  by_site.reserve(run.sites.size());
  for (const model::Site& site : run.sites) by_site.push_back(&traced.calls[site.api]);
  for (const model::Call& call : run.calls) {
    ++by_site[call.site]->count;
    by_site[call.site]->time += call.end - call.start;
  }
  return traced;
}

}  // namespace

model::Overview overview(const model::Recording& recording) {
  model::Overview result;
  for (size_t index = 0; index < recording.sides.size(); ++index) {
    const SideView side(recording.sides[index]);
    const std::string lead = recording.sides.size() == 1 ? "" : index == kBefore ? "Before: " : "After: ";
    result.sides.push_back(side.summary());
    for (const model::Pass pass : {model::Pass::timeline, model::Pass::detail}) {
      for (const model::Run* run : side.side.runs_of(pass)) result.runs.push_back(traced_run(side.side, *run, index));
    }
    for (LaunchFailure& failure : launch_failures(side)) {
      failure.finding.summary.insert(0, lead);
      if (failure.recovered)
        failure.finding.details.emplace_back("Later launches of it ran, so these may have failed on purpose.");
      result.findings.push_back(failure.finding);
    }
    std::ranges::copy(side_notes(side, lead), std::back_inserter(result.notes));
  }
  return result;
}

}  // namespace cuwhy::explain
