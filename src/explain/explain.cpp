#include "explain/explain.h"

#include "explain/blind_spots.h"
#include "explain/causes.h"
#include "explain/notes.h"
#include "explain/ranks.h"
#include "explain/resources.h"
#include "explain/work.h"
#include "model/names.h"
#include "stats/stopping.h"

namespace cuwhy::explain {
namespace {

constexpr std::array<Rule, 23> kRules{
    explain_other_device, explain_fallback,       explain_page_faults,  explain_profile_roots,    explain_transfers,
    explain_graphs,       explain_library_choice, explain_launch_count, explain_profile_counters, explain_proven,
    explain_waves,        explain_launch_size,    explain_gpu_state,    explain_kernels,          explain_unproven,
    explain_overlap,      explain_allocation,     explain_waits,        explain_slow_calls,       explain_startup,
    explain_host_code,    explain_profile_gaps,   explain_settings,
};

// A smaller part of the change is within what tracing distorts, and stays unexplained.
constexpr double kLeastShare = 0.03;

model::Ratio reported(const stats::Ratio& ratio) {
  if (!ratio.interval) return {ratio.estimate};
  return {ratio.estimate, ratio.interval->low, ratio.interval->high};
}

std::vector<model::KernelRow> kernel_rows(const Comparison& comparison) {
  constexpr std::array kCodeNames{"identical", "changed", "unknown"};
  std::vector<model::KernelRow> rows;
  for (uint32_t number = 0; const KernelGroup& group : comparison.groups) {
    const auto& [before, after] = group.kernels;
    for (size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
      model::KernelRow& row =
          rows.emplace_back(model::KernelRow{.group = number, .code = kCodeNames.at(static_cast<size_t>(group.code))});
      if (i < before.size()) row.before = before[i]->total();
      if (i < after.size()) row.after = after[i]->total();
      if (!group.one_sided()) row.ratio = reported(group.ratio);
      if (i == 0 && group.code == CodeChange::changed && !group.one_sided())
        add_study(find_study(comparison.studies, *row.before->code, *row.after->code), row);
    }
    ++number;
  }
  return rows;
}

model::Verdict verdict_of(stats::Change change) {
  switch (change) {
    case stats::Change::same: return model::Verdict::same;
    case stats::Change::slower: return model::Verdict::slower;
    case stats::Change::faster: return model::Verdict::faster;
    default: return model::Verdict::inconclusive;
  }
}

void add_findings(const Comparison& comparison, WorkCheck& work, model::Report& report) {
  const double change = report.before.span * (report.ratio.estimate - 1);
  Shares shares = share_out(comparison, change);
  Findings findings;
  for (WorkCheck::Fault& fault : work.faults) {
    for (const size_t group : fault.groups) fault.finding.time += take(shares.groups[group]);
    // The launches and the overlap of kernels that do not run go with them.
    fault.finding.time += take_if_along(shares.host[{Doing::launch}], fault.finding.time) +
                          take_if_along(shares.overlap, -fault.finding.time);
    findings.push_back(fault.finding);
  }
  // A collective takes as long as the other ranks make it.
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (group.unchanged() && model::is_collective(group.after().name)) shares.groups[i] = 0;
  }
  for (const Rule rule : kRules) rule(comparison, shares, findings);
  drop_unfounded(comparison, findings);
  std::erase_if(findings, [&](const model::Finding& finding) {
    return !finding.voids_comparison() && !(std::abs(finding.time / change) >= kLeastShare);
  });
  report.unexplained = 1;
  for (model::Finding& finding : findings) {
    finding.share = finding.time / change;
    *report.unexplained -= *finding.share;
    if (finding.time < 0 && !finding.voids_comparison()) finding.next.clear();  // a gain needs no mending
  }
  std::ranges::stable_sort(findings, std::greater(), [](const model::Finding& finding) {
    return finding.voids_comparison() ? HUGE_VAL : *finding.share;
  });
  report.findings = std::move(findings);
}

}  // namespace

stats::Ratio span_ratio(const model::Side& before, const model::Side& after, bool paired) {
  const std::vector<double> first = clock_spans(before);
  const std::vector<double> second = clock_spans(after);
  // Recordings that were made apart are compared once, so that one look may spend all the risk.
  return paired ? stats::paired_ratio(first, second, stats::risk_at(std::min(first.size(), second.size())))
                : stats::unpaired_ratio(first, second, stats::kRisk);
}

bool work_differs(const model::Recording& recording) {
  return check_work(Comparison(recording), recording.threshold).work == model::Work::different;
}

bool kernels_stand_still(const model::Recording& recording) {
  const Comparison comparison(recording);
  const double most = recording.threshold * comparison.before.span / 2;
  return std::ranges::all_of(comparison.groups, [&](const KernelGroup& group) {
    return group.unchanged() && std::abs(group.cost[kAfter].time - group.cost[kBefore].time) <= most;
  });
}

CodePairs changed_code(const model::Recording& recording) { return changed_code(Comparison(recording)); }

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

model::Report compare(const model::Recording& recording, const Comparison& comparison) {
  const model::Side& before = recording.sides.at(kBefore);
  const model::Side& after = recording.sides.at(kAfter);
  const stats::Ratio ratio = span_ratio(before, after, recording.paired);
  WorkCheck work = check_work(comparison, recording.threshold);
  model::Report report{.verdict = verdict_of(stats::judge(ratio, recording.threshold)),
                       .work = work.work,
                       .work_summary = work.summary,
                       .ratio = reported(ratio),
                       .threshold = recording.threshold,
                       .paired = recording.paired,
                       .range = recording.range,
                       .before = comparison.before.summary(),
                       .after = comparison.after.summary(),
                       .notes = work.notes,
                       .kernels = kernel_rows(comparison)};
  if (report.verdict == model::Verdict::inconclusive)
    report.more_runs = stats::more_pairs_needed(ratio, recording.threshold);

  if (const std::string doubt = why_no_verdict(recording, report.verdict); !doubt.empty() && work.faults.empty()) {
    report.verdict = model::Verdict::inconclusive;
    report.more_runs = 0;
    report.notes.push_back(doubt);
  }
  const bool crashed = std::ranges::any_of(work.faults, &WorkCheck::Fault::fatal);
  const bool changed = report.verdict == model::Verdict::slower || report.verdict == model::Verdict::faster;
  report.ranks = rank_rows(recording);
  if (!report.ranks.empty()) report.slowest_rank = slowest_rank(report.ranks, ratio.estimate > 1).rank;
  if (changed && report.slowest_rank && work.faults.empty()) {
    const model::Recording slowest = only_rank(recording, *report.slowest_rank);
    add_findings(Comparison(slowest), work, report);
  } else if (changed && !crashed) {
    add_findings(comparison, work, report);
  } else {
    for (const WorkCheck::Fault& fault : work.faults) report.findings.push_back(fault.finding);
  }
  if (!work.faults.empty()) {
    report.verdict = model::Verdict::different_work;
    report.more_runs.reset();
  }
  std::ranges::copy(rank_notes(recording, report), std::back_inserter(report.notes));
  std::ranges::copy(comparison_notes(comparison, recording, report), std::back_inserter(report.notes));
  if (report.more_runs == 0U) report.more_runs.reset();
  return report;
}

}  // namespace cuwhy::explain
