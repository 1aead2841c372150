#include "workflows/neighbours.h"

#include <algorithm>

namespace cuwhy::workflows {
namespace {

// In half of the timed runs at least. A process that disturbs fewer widens the interval, and does not move it.
uint32_t usual_neighbours(const model::Side& side) {
  std::vector<uint32_t> counts;
  for (const model::Run* run : side.runs_of(model::Pass::clock)) {
    uint32_t& most = counts.emplace_back();
    for (const model::Device& device : run->devices) most = std::max(most, device.state.other_processes);
  }
  std::ranges::sort(counts);
  return counts.empty() ? 0 : counts[counts.size() / 2];
}

// The ratio if only those findings counted that no other process can feign. A desktop is always on its GPU, and must
// not excuse a thousand new launches.
double ratio_by_own_causes(const model::Report& report) {
  double share = 0;
  for (const model::Finding& finding : report.findings) {
    if (finding.evidence != model::Evidence::suspected && finding.cause != model::Cause::shared_gpu &&
        finding.cause != model::Cause::clocks)
      share += finding.share.value_or(0);
  }
  return 1 + (report.ratio.estimate - 1) * share;
}

}  // namespace

void allow_for_neighbours(const model::Recording& recording, model::Report& report) {
  using enum model::Verdict;
  const std::array neighbours{usual_neighbours(recording.sides.at(0)), usual_neighbours(recording.sides.at(1))};
  const size_t held_up = report.verdict == slower ? 1 : 0;
  const double own = ratio_by_own_causes(report);
  const bool in_doubt = report.verdict == same     ? neighbours[0] > neighbours[1]
                        : report.verdict == slower ? own <= 1 + report.threshold
                                                   : report.verdict == faster && own * (1 + report.threshold) >= 1;
  if (neighbours.at(held_up) == 0 || !in_doubt) return;
  report.notes.insert(report.notes.begin(), state(model::Note::neighbour_may_explain, held_up,
                                                  model::kCount(neighbours.at(held_up)), report.verdict != same));
  report.withdraw_verdict();
}

}  // namespace cuwhy::workflows
