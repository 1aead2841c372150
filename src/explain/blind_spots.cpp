#include "explain/blind_spots.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/blind_spots.h"
#include "model/callables.h"
#include "model/topics/calls.h"

namespace cuwhy::explain {
namespace {

constexpr double kBeyondLostTail = 1e9;  // four of the probe's flushes

bool any_run_has(const model::Side& side, std::string_view sentence) {
  return std::ranges::any_of(side.runs, [&](const model::Run& run) { return run.has_problem(sentence); });
}

bool ends_early(const model::Side& side) {
  return any_run_has(side, kWorkAbandoned) ||
         std::ranges::any_of(side.runs, [](const model::Run& run) { return !run.complete || run.exit_status != 0; });
}

bool died(const model::Side& side) {
  return !side.profile &&
         std::ranges::any_of(side.runs, [](const model::Run& run) { return !run.complete && run.exit_status != 0; });
}

}  // namespace

std::optional<model::Statement> why_no_verdict(const Comparison& comparison, model::Verdict verdict) {
  using model::Note;
  const model::Recording& recording = comparison.recording;
  const model::Side& before = recording.sides[kBefore];
  const model::Side& after = recording.sides[kAfter];
  // A side that was cut off may only look quick.
  if (verdict == model::Verdict::faster && ends_early(after)) return state(Note::quick_side_ended_early, kAfter);
  if (verdict == model::Verdict::slower && !before.profile && ends_early(before) && !ends_early(after))
    return state(Note::quick_side_ended_early, kBefore);
  for (const size_t side : {kAfter, kBefore}) {
    if (died(recording.sides[side])) return state(Note::side_died, side);
    if (verdict != model::Verdict::slower && verdict != model::Verdict::faster &&
        comparison.side(side).left_the_gpu_idle())
      return recording.of_callables ? state(model::CallFact::no_gpu_work, side) : state(Note::no_gpu_work, side);
  }
  if (any_run_has(before, kSpanHoldsContext) != any_run_has(after, kSpanHoldsContext))
    return state(Note::span_holds_context);
  return {};
}

void drop_unfounded(const Comparison& comparison, std::vector<Resolved>& findings) {
  if (!comparison.before.traced_in_part() && !comparison.after.traced_in_part()) return;
  const auto on_either_side = [&](const auto& holds) {
    return holds(comparison.before.side) || holds(comparison.after.side);
  };
  // Another profiler may hide nearly all. An abrupt end hides the last moments, in which the GPU then seems idle.
  const bool taken = on_either_side([](const model::Side& side) {
    return any_run_has(side, kCuptiTaken) || any_run_has(side, model::kCallsUntraced);
  });
  const bool tail_matters =
      on_either_side(ends_early) && std::abs(comparison.after.span - comparison.before.span) < kBeyondLostTail;
  std::erase_if(findings, [&](const Resolved& resolved) {
    const model::Finding& finding = resolved.finding;
    const bool unfounded = tail_matters || entry_of(finding.cause).from_absence;
    return !finding.voids_comparison() && (taken || (unfounded && finding.evidence != model::Evidence::proven));
  });
  for (Resolved& resolved : findings) {
    model::Finding& finding = resolved.finding;
    if (finding.voids_comparison() || finding.evidence != model::Evidence::measured) continue;
    finding.evidence = model::Evidence::suspected;
    finding.facts.push_back(state(model::Detail::incomplete_trace));
  }
}

}  // namespace cuwhy::explain
