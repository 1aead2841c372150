#include "explain/blind_spots.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/blind_spots.h"

namespace cuwhy::explain {
namespace {

// Each is found by something that one side does less often, or not at all.
constexpr std::array<std::string_view, 7> kCausesFromAbsence{
    "launch.count", "transfer.volume", "transfer.count",       "host.fallback",
    "host.graph",   "host.overlap",    "library.kernel-choice"};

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

bool traced_in_part(const SideView& side) {
  return !side.side.profile && std::ranges::any_of(side.side.runs, [](const model::Run& run) {
    return run.pass != model::Pass::clock && !run.saw_everything();
  });
}

std::string why_no_verdict(const model::Recording& recording, model::Verdict verdict) {
  const model::Side& before = recording.sides[kBefore];
  const model::Side& after = recording.sides[kAfter];
  // A side that was cut off may only look quick.
  if (verdict == model::Verdict::faster && ends_early(after))
    return "The after side took less time, but did not end normally, so it is not called faster.";
  if (verdict == model::Verdict::slower && !before.profile && ends_early(before) && !ends_early(after))
    return "The before side took less time, but did not end normally, so the after side is not called slower.";
  for (const size_t side : {kAfter, kBefore}) {
    if (died(recording.sides[side]))
      return fmt::format("The {} side died, so the times do not compare.", side_name(side));
  }
  if (any_run_has(before, kSpanHoldsContext) != any_run_has(after, kSpanHoldsContext))
    return "Only one side's span includes making its context, so the times do not compare.";
  return {};
}

void drop_unfounded(const Comparison& comparison, Findings& findings) {
  if (!traced_in_part(comparison.before) && !traced_in_part(comparison.after)) return;
  const auto on_either_side = [&](const auto& holds) {
    return holds(comparison.before.side) || holds(comparison.after.side);
  };
  // Another profiler may hide nearly all. An abrupt end hides the last moments, in which the GPU then seems idle.
  const bool taken = on_either_side([](const model::Side& side) { return any_run_has(side, kCuptiTaken); });
  const bool tail_matters =
      on_either_side(ends_early) && std::abs(comparison.after.span - comparison.before.span) < kBeyondLostTail;
  std::erase_if(findings, [&](const model::Finding& finding) {
    const bool unfounded = tail_matters || std::ranges::count(kCausesFromAbsence, finding.cause) > 0;
    return !finding.voids_comparison() && (taken || (unfounded && finding.evidence != model::Evidence::proven));
  });
  for (model::Finding& finding : findings) {
    if (finding.voids_comparison() || finding.evidence != model::Evidence::measured) continue;
    finding.evidence = model::Evidence::suspected;
    finding.details.emplace_back("A trace is incomplete. A run in which both sides are seen in full would settle it.");
  }
}

}  // namespace cuwhy::explain
