#include "explain/explain.h"

#include "explain/blind_spots.h"
#include "explain/notes.h"
#include "explain/proof/interventions.h"
#include "explain/ranks.h"
#include "explain/tables.h"
#include "explain/work/work.h"
#include "model/names.h"
#include "stats/stopping.h"

namespace cuwhy::explain {
namespace {

model::Verdict verdict_of(stats::Change change) {
  switch (change) {
    case stats::Change::same: return model::Verdict::same;
    case stats::Change::slower: return model::Verdict::slower;
    case stats::Change::faster: return model::Verdict::faster;
    default: return model::Verdict::inconclusive;
  }
}

// A finding gets its lines from the time that it accounts for, and a wrong kernel may take as long as the right one.
void locate_launch(const Comparison& comparison, model::Finding& finding) {
  const size_t index = finding.broken == model::Broken::before ? kBefore : kAfter;
  const SideView& side = comparison.side(index);
  const Use* costliest = nullptr;
  std::set<std::string_view> layers;
  for (const Use& use : side.uses) {
    if (use.kernel == nullptr || use.kernel->name != finding.kernel() || use.site == model::kNone) continue;
    if (costliest == nullptr || use.cost.time > costliest->cost.time) costliest = &use;
    const model::Scope* scope = side.paths.of_site(use.site).scope;
    if (scope != nullptr && !scope->layer.empty()) layers.insert(scope->layer);
  }
  if (costliest == nullptr) return;
  finding.locations = side.paths.locate(side.paths.of_site(costliest->site), index);
  for (model::Location& location : finding.locations) location.layers = layers.size();
}

void add_findings(const Analysis& analysis, const Timing& timing, const WorkCheck& work, model::Report& report) {
  const bool changed = report.verdict == model::Verdict::slower || report.verdict == model::Verdict::faster;
  const bool shared = changed && std::ranges::none_of(work.faults, &Fault::fatal);
  Explanation explanation = explain_verdict(analysis, timing, shared, work.faults);
  const bool has_shares = shared && std::ranges::all_of(explanation.findings, [](const Resolved& each) {
                            return each.finding.share.has_value();
                          });
  if (has_shares) report.unexplained = 1;
  for (Resolved& each : explanation.findings) {
    if (has_shares) *report.unexplained -= *each.finding.share;
    if (each.finding.voids_comparison() && each.finding.locations.empty()) locate_launch(analysis.whole, each.finding);
    report.findings.push_back(std::move(each.finding));
  }
  prove_in_program(analysis, timing, report.findings);
  for (Resolved& each : explanation.observations) report.observations.push_back(std::move(each.finding));
}

void add_steps(const Analysis& analysis, model::Report& report) {
  const Timing& timing = analysis.timing;
  report.of_step = timing.of_step;
  if (timing.span) report.span_ratio = reported(*timing.span);
  if (!timing.step) return;
  report.step_ratio = reported(*timing.step);
  for (const size_t side : kSides) {
    (side == kBefore ? report.before : report.after).step = steps_of_side(
        analysis.recording, analysis.steps, side, analysis.whole.side(side), report.notes, timing.steps[side]);
  }
}

}  // namespace

bool work_differs(const model::Recording& recording) {
  const Analysis analysis(recording);
  return std::ranges::any_of(check_work(analysis.whole, {}, analysis.steps).faults, [&](const Fault& fault) {
    if (fault.finding.cause == model::Cause::missing_kernel) return wanted_stretches(analysis).empty();
    return !fault.finding.headline.is(model::Headline::prints_non_finite);
  });
}

bool kernels_stand_still(const model::Recording& recording) {
  const Comparison comparison(recording);
  const double most = recording.threshold * comparison.before.span / 2;
  return std::ranges::all_of(comparison.groups, [&](const KernelGroup& group) {
    return group.unchanged() && std::abs(group.cost[kAfter].time - group.cost[kBefore].time) <= most;
  });
}

CodePairs changed_code(const model::Recording& recording) { return changed_code(Analysis(recording).whole); }

CodePairs changed_code(const Comparison& comparison) {
  CodePairs pairs;
  for (const KernelGroup& group : comparison.groups) {
    // Where a library chose other kernels, their instructions explain nothing.
    if (group.one_sided() || group.code != CodeChange::changed ||
        (!group.library().empty() && group.before().name != group.after().name))
      continue;
    pairs.emplace_back(*group.before().total().code, *group.after().total().code);
  }
  return pairs;
}

std::vector<model::KernelCode> costliest_code(const model::Side& side) {
  std::vector<model::KernelCode> code;
  if (side.traced_runs().empty()) return code;
  for (const model::KernelTotal& kernel : kernel_totals(side, *side.traced_runs()[0])) {
    if (kernel.code) code.push_back(*kernel.code);
  }
  return code;
}

model::Report compare(const Analysis& analysis, const Caveats& caveats) {
  const Comparison& comparison = analysis.whole;
  const Timing& timing = analysis.timing;
  const model::Recording& recording = comparison.recording;
  const stats::Ratio& ratio = timing.ratio;
  const WorkCheck work = check_work(comparison, caveats.failures, analysis.steps);
  model::Report report{.verdict = verdict_of(timing.change),
                       .work = work.work,
                       .work_summary = work.summary,
                       .ratio = reported(ratio),
                       .threshold = recording.threshold,
                       .paired = recording.paired,
                       .range = recording.range,
                       .before = comparison.before.summary(),
                       .after = comparison.after.summary(),
                       .notes = caveats.notes,
                       .kernels = kernel_rows(comparison),
                       .operators = operator_rows(comparison)};
  std::ranges::copy(timing.notes, std::back_inserter(report.notes));
  add_steps(analysis, report);
  std::ranges::copy(work.notes, std::back_inserter(report.notes));
  const std::optional<model::Statement> doubt = !work.faults.empty() ? std::nullopt
                                                : timing.doubt       ? timing.doubt
                                                                     : why_no_verdict(comparison, report.verdict);
  if (doubt) report.notes.insert(report.notes.begin(), *doubt);
  const bool comparable = !doubt && caveats.times_compare;
  if (!comparable) report.verdict = model::Verdict::inconclusive;

  add_ranks(recording, report);
  if (comparable && report.slowest_rank && work.faults.empty()) {
    const model::Recording slowest = only_rank(recording, *report.slowest_rank);
    add_findings(Analysis(slowest), timing, work, report);
  } else if (comparable || !work.faults.empty()) {
    add_findings(analysis, timing, work, report);
  }
  if (!work.faults.empty()) report.verdict = model::Verdict::different_work;
  if (comparable && report.verdict == model::Verdict::inconclusive)
    report.more_runs = stats::more_pairs_needed(ratio, recording.threshold);
  if (report.more_runs == 0U) report.more_runs.reset();

  std::ranges::copy(rank_notes(recording, report), std::back_inserter(report.notes));
  if (comparable)
    std::ranges::copy(certainty_notes(recording, report, timing.allowance), std::back_inserter(report.notes));
  std::ranges::copy(comparison_notes(comparison, report), std::back_inserter(report.notes));
  return report;
}

}  // namespace cuwhy::explain
