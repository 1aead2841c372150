#include "explain/steps/marker.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "model/api.h"
#include "model/recording.h"

namespace cuwhy::explain {
namespace {

struct MarkerTally {
  size_t before = 0, early = 0, late = 0, all = 0;  // before the steps, and in the two halves of the steady ones
  model::Ns time = 0;
  uint32_t stream = 0;
  std::vector<std::pair<size_t, size_t>> by_step;  // the steady steps that launch it, from 0, and how often

  size_t steady() const { return early + late; }

  void count_in(size_t step) {
    if (by_step.empty() || by_step.back().first != step) by_step.emplace_back(step, 0);
    ++by_step.back().second;
  }

  bool same_in_each_cycle(size_t steps, size_t cycle) const {
    std::vector<size_t> counts((steps + cycle - 1) / cycle);
    for (const auto& [step, count] : by_step) counts[step / cycle] += count;
    return std::ranges::min(counts) == std::ranges::max(counts);
  }
};

std::string_view marker_at(const model::Site& site) {
  const model::CallKind kind = model::kind_of_call(site.api);
  if (site.result != 0) return {};
  return kind == model::CallKind::graph_launch ? model::kGraphMarker
         : kind == model::CallKind::launch     ? std::string_view(site.kernel)
                                               : std::string_view();
}

StepRange whole_cycles(const Steps& steps) { return common_steps({steps.steady(), steps.steady()}, steps.cycle)[0]; }

// Launches are counted as the probe counts them: by their calls.
std::map<std::string_view, MarkerTally> tally_markers(const model::Run& trace, const Steps& steps) {
  const StepRange range = whole_cycles(steps);
  const auto start_of = [&](double step) { return steps.on_host.at(static_cast<size_t>(step)).start; };
  const model::Ns first = start_of(range.first), middle = start_of(range.first + range.length / 2);
  const model::Ns last = steps.on_host.at(static_cast<size_t>(range.last()) - 1).end;
  std::map<std::string_view, MarkerTally> tallies;
  std::vector<MarkerTally*> by_site;
  by_site.reserve(trace.sites.size());
  for (const model::Site& site : trace.sites) by_site.push_back(&tallies[marker_at(site)]);
  // Each process counts for itself, and only ranks tell which threads are one process's.
  const Issuer process = trace.processes > 1 && trace.ranks.empty() ? steps.issuer : Issuer{steps.issuer.rank};
  const auto steady = std::span(steps.on_host).subspan(static_cast<size_t>(range.first));
  size_t step = 0;
  for (const model::Call& call : trace.calls) {
    if (!process.has(trace, call.thread)) continue;
    MarkerTally& tally = *by_site[call.site];
    ++tally.all;
    if (call.start < steps.on_host[0].start) ++tally.before;
    if (call.start < first || call.start >= last) continue;
    ++(call.start < middle ? tally.early : tally.late);
    while (call.start >= steady[step].end) ++step;
    tally.count_in(step);
  }
  model::Events<model::Call>::Reader calls(trace.calls);
  for (const model::Op& op : trace.ops) {
    if (op.call == model::kNone) continue;
    const model::Call call = calls[op.call];
    if (call.start < first || call.start >= last || !process.has(trace, call.thread)) continue;
    by_site[call.site]->time += op.end - op.start;
    by_site[call.site]->stream = op.stream;
  }
  tallies.erase("");
  return tallies;
}

}  // namespace

std::string choose_marker(const model::Run& trace, const Steps& steps) {
  auto tallies = tally_markers(trace, steps);
  std::map<uint32_t, model::Ns> by_stream;
  for (const auto& [marker, tally] : tallies) by_stream[tally.stream] += tally.time;
  const auto length = static_cast<size_t>(whole_cycles(steps).length);
  const auto in_most_steps = [&](const MarkerTally& tally) { return 2 * tally.by_step.size() > length; };
  // One without time is only captured into graphs. One that only some requests pick would come at another rate later.
  std::erase_if(tallies, [&](const auto& entry) {
    const MarkerTally& tally = entry.second;
    return tally.early == 0 || tally.late == 0 || tally.time == 0 ||
           (!in_most_steps(tally) && !tally.same_in_each_cycle(length, steps.cycle));
  });
  if (tallies.empty()) return {};
  // A side stream may run ahead of the steps, and an autotuner's launches vary from run to run.
  const auto merit = [&](const auto& entry) {
    const MarkerTally& tally = entry.second;
    const size_t steady = tally.steady();
    return std::tuple(in_most_steps(tally), tally.same_in_each_cycle(length, steps.cycle), steady % length == 0,
                      steady >= length, by_stream[tally.stream], tally.before * length <= steady,
                      -std::abs(std::log(1.0 * steady / length)), tally.time);
  };
  return std::string(std::ranges::max_element(tallies, {}, merit)->first);
}

MarkerRate rate_of(const std::string& marker, const model::Run& trace, const Steps& steps) {
  const MarkerTally tally = tally_markers(trace, steps)[marker];
  return {tally.steady() / whole_cycles(steps).length, 1.0 * tally.before, 1.0 * tally.all};
}

std::optional<Pace> pace_of_marks(const model::Run& timed, const MarkerRate& rate) {
  Pace pace;
  for (const model::StepMark& mark : timed.marks) {
    if (mark.launch <= rate.before_steps || rate.per_step <= 0) continue;
    pace.steps.push_back((mark.launch - rate.before_steps) / rate.per_step);
    pace.times.push_back(mark.time);
  }
  constexpr size_t kFewestMarks = 3;
  return pace.steps.size() >= kFewestMarks ? std::optional(std::move(pace)) : std::nullopt;
}

}  // namespace cuwhy::explain
