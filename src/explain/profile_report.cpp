// The report on two profiles: that on a recording, with no more certainty than the files give.
#include <fmt/core.h>

#include "explain/counter_causes.h"
#include "explain/explain.h"
#include "explain/profile_parts.h"
#include "model/names.h"
#include "stats/stopping.h"

namespace cuwhy::explain {
namespace {

void withdraw_verdict(model::Report& report) {
  report.verdict = model::Verdict::inconclusive;
  report.findings.clear();
  report.unexplained.reset();
  report.more_runs.reset();
}

// A failure is the root of the kernel that went missing through it, and takes that finding's share.
void add_failures(const Levelled& levelled, model::Report& report) {
  if (levelled.failures.empty()) return;
  if (levelled.crashed) withdraw_verdict(report);
  Findings failures = levelled.failures;
  if (report.unexplained) {
    for (model::Finding& failure : failures) failure.share = 0;
  }
  std::erase_if(report.findings, [&](const model::Finding& finding) {
    const bool follows = finding.cause == "work.missing-kernel" || finding.cause == "launch.count" ||
                         (finding.cause == "host.overlap" && finding.share < 0);
    if (!follows) return false;
    auto root = std::ranges::find(failures, finding.kernel, &model::Finding::kernel);
    if (root == failures.end()) root = failures.begin();
    root->time += finding.time;
    if (finding.share) root->share = *root->share + *finding.share;
    return true;
  });
  report.findings.insert(report.findings.begin(), failures.begin(), failures.end());
  report.verdict = model::Verdict::different_work;
  report.work = model::Work::different;
  report.more_runs.reset();
}

// Nsight Compute holds the clock at its base rate and empties the caches, unless it is told not to.
void allow_for_tools(const std::array<const model::ProfileFacts*, 2>& facts, model::Report& report) {
  if (facts[kBefore]->tool == facts[kAfter]->tool) return;
  const std::string& slower = facts[report.ratio.estimate > 1 ? kAfter : kBefore]->tool;
  if (slower != "Nsight Compute") {
    report.notes.push_back(fmt::format("The profiles are by {} and by {}, so only their times on the GPU compare.",
                                       facts[kBefore]->tool, facts[kAfter]->tool));
    return;
  }
  report.notes.insert(report.notes.begin(),
                      "Nsight Compute lowers the clock and empties the caches, which alone can double a kernel's time. "
                      "Profile both sides with one tool.");
  if (spread(1, report.ratio.estimate) < 2) withdraw_verdict(report);
}

void temper_findings(const Levelled& levelled, model::Report& report) {
  // No untraced run checks a trace's host times, and they move by this much from one run to the next.
  std::erase_if(report.findings, [&](const model::Finding& finding) {
    const bool noise = finding.cause.starts_with("host.") && std::abs(finding.share.value_or(1)) < 0.1;
    if (noise) *report.unexplained += *finding.share;
    return noise;
  });
  for (model::Finding& finding : report.findings) {
    std::erase_if(finding.details, [](const std::string& text) {
      return (text.starts_with("Multiprocessors: ") && contains_any(text, {" 0 ->", "-> 0."})) ||
             text == "In all they move 0 B -> 0 B.";
    });
    if (finding.cause == "work.missing-kernel") {
      finding.details[0].resize(finding.details[0].find(" No launch"));
      finding.details.emplace_back(
          levelled.depth == model::Depth::host_timeline
              ? "A trace cannot show whether another kernel's code took it in: `cuwhy run` can."
              : "These files cannot show a refused launch, or work that moved to the CPU: `cuwhy run` can.");
    }
    if (finding.kernel && levelled.guessed.contains(*finding.kernel)) {
      finding.evidence = model::Evidence::suspected;
      finding.details.emplace_back("Its name differs between the profiles: that both do the same job is a guess.");
    }
    if (finding.cause == "library.kernel-choice" && report.before.format != report.after.format)
      finding.evidence = model::Evidence::suspected;  // the names may only be spelled differently
    if (contains(finding.summary, "DataLoader") && !finding.next.empty())
      finding.next = "give the DataLoader more workers (num_workers), or make its transforms cheaper.";
  }
}

void note_steps(const Levelled& levelled, model::Report& report) {
  const double steps = levelled.recording.sides[kAfter].profile->step_ratio;
  if (steps == 1 || report.verdict == model::Verdict::different_work) return;
  const double per_step = report.ratio.estimate / steps;
  report.notes.insert(report.notes.begin(),
                      fmt::format("Nearly all kernels are launched {}x as often. If the profiles only hold different "
                                  "numbers of steps, the ratio for a step is {}x.",
                                  three_digits(steps), three_digits(per_step)));
  if (spread(1, per_step) > 1 + stats::kSingleRunThreshold && !same_sign(per_step - 1, report.ratio.estimate - 1))
    withdraw_verdict(report);
}

// Without a timeline, nothing says whether the GPU waited for these calls.
void note_calls(const std::array<const model::ProfileFacts*, 2>& facts, model::Report& report) {
  std::map<std::string, std::array<model::RangeTotal, 2>> calls;
  for (const size_t side : {kBefore, kAfter}) {
    for (const auto& [api, total] : facts[side]->calls) calls[api][side] = total;
  }
  std::vector<std::pair<double, std::string>> changes;
  for (const auto& [api, totals] : calls) {
    const auto& [before, after] = totals;
    const double change = std::abs(1.0 * after.time - before.time);
    const bool known =
        (before.count > 0 || facts[kBefore]->shows_every_call) && (after.count > 0 || facts[kAfter]->shows_every_call);
    if (!known || spread(before.count, after.count) < 1.5 || change < 0.05 * report.before.span) continue;
    changes.emplace_back(change, fmt::format("{} ({} calls, {})", api, count_change(before.count, after.count),
                                             time_change(before.time, after.time)));
  }
  std::ranges::sort(changes, std::greater());
  std::vector<std::string> phrases;
  phrases.reserve(changes.size());
  for (const auto& [change, phrase] : changes) phrases.push_back(phrase);
  if (!phrases.empty())
    report.notes.insert(report.notes.begin(), fmt::format("CUDA calls changed in number: {}.", listed(phrases, 2)));
}

// Counters without times give no verdict, but still tell what changed.
void note_counters(const model::Recording& recording, model::Report& report) {
  std::vector<std::string> notes;
  for (const model::KernelRow& row : report.kernels) {
    if (!row.before || !row.after) continue;
    const auto counters = [&](size_t side, const std::string& name) {
      return counters_of(recording.sides[side].runs[0], *recording.sides[side].profile, name);
    };
    const CounterPair pair{counters(kBefore, row.before->name), counters(kAfter, row.after->name)};
    for (const double direction : {0.1, -0.1}) {
      for (const CounterCause& cause : counter_causes(pair, direction, CodeChange::unknown))
        notes.push_back(fmt::format("{} {}. {}", model::short_name(row.after->name), cause.summary, cause.details[0]));
    }
  }
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
}

// The table gives the launches that each file holds, and not as many as were compared.
void restore_rows(const Levelled& levelled, model::Report& report) {
  for (const size_t side : {kBefore, kAfter}) {
    const auto field = side == kBefore ? &model::KernelRow::before : &model::KernelRow::after;
    for (const model::KernelTotal& kernel : levelled.as_read[side]) {
      const auto row = std::ranges::find_if(report.kernels, [&](const model::KernelRow& each) {
        return each.*field && (each.*field)->name == kernel.name;
      });
      if (row == report.kernels.end()) {
        const auto group = static_cast<uint32_t>(report.kernels.size());
        report.kernels.emplace_back(model::KernelRow{.group = group, .code = "unknown"}).*field = kernel;
      } else {
        std::tie(((*row).*field)->calls, ((*row).*field)->total) = std::pair(kernel.calls, kernel.total);
      }
    }
  }
}

}  // namespace

model::Report compare_profiles(const Levelled& levelled, const Focus& focus) {
  const model::Recording& recording = levelled.recording;
  const std::array facts{&*recording.sides[kBefore].profile, &*recording.sides[kAfter].profile};
  model::Report report = compare(recording, Comparison(recording));
  const auto ran = [&](size_t side) { return recording.sides[side].runs[0].span > 0; };
  const bool timed = levelled.timed && ran(kBefore) && ran(kAfter);
  for (const size_t side : {kBefore, kAfter}) {
    model::SideSummary& summary = side == kBefore ? report.before : report.after;
    summary.format = facts[side]->format;
    summary.measure = measure_at(levelled.depth, timed);
    std::erase(summary.devices, "");
  }
  if (!timed) {
    if (report.verdict != model::Verdict::different_work) withdraw_verdict(report);
    report.ratio = {NAN};
    report.notes.clear();
    if (levelled.timed) report.notes.emplace_back("There is no time on the GPU that both profiles show.");
    for (model::KernelRow& row : report.kernels) row.ratio.reset();
    note_counters(recording, report);
  }
  if (timed) allow_for_tools(facts, report);
  add_failures(levelled, report);
  temper_findings(levelled, report);
  if (report.work != model::Work::different) report.work = model::Work::unchecked;
  report.work_summary = report.work == model::Work::different
                            ? "The sides did different work, so their times do not compare."
                            : "Work unchecked: a profile holds no outputs.";
  report.notes.insert(report.notes.begin(), limit_at(levelled.depth));
  if (timed) note_steps(levelled, report);
  if (levelled.depth != model::Depth::host_timeline && !facts[kBefore]->calls.empty() && !facts[kAfter]->calls.empty())
    note_calls(facts, report);
  report.notes.insert(report.notes.begin(), levelled.notes.begin(), levelled.notes.end());

  restore_rows(levelled, report);
  std::erase_if(report.kernels, [&](const model::KernelRow& row) {
    const auto wanted = [&](const auto& kernel) { return kernel && focus.wants(kernel->name, kernel->symbol); };
    return !wanted(row.before) && !wanted(row.after);
  });
  if (focus.kernel.given() && report.kernels.empty())
    report.notes.insert(report.notes.begin(), fmt::format("No kernel matches {}.", focus.kernel.text()));
  return report;
}

}  // namespace cuwhy::explain
