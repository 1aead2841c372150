#include "report/wording/workflow_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "report/wording/findings.h"
#include "report/wording/phrases.h"

namespace cuwhy::report {
namespace {

std::string brief_hash(const std::string& hash) { return hash.substr(0, 10); }

std::string first_cause(const model::Report& report) {
  return report.findings.empty() ? "" : std::string(name_of(report.findings[0].cause));
}

std::string bar_of(double value, double most, size_t width, char ink) {
  std::string bar(most > 0 ? std::lround(width * value / most) : 0, ink);
  return bar;
}

// The ideal part of each bar is drawn with =, and the excess with #.
void add_traffic_lines(const model::SweepReport& report, const model::SweepCurve& curve, size_t width,
                       std::vector<std::string>& lines) {
  double most = 0;
  for (const auto& point : curve.points)
    most = std::max(most, report.variants[point.variant].traffic.value_or(model::Traffic()).measured);
  if (most == 0) return;
  lines.emplace_back("Memory traffic of a launch, measured and ideal (=)");
  for (const auto& point : curve.points) {
    const auto& traffic = report.variants[point.variant].traffic;
    if (!traffic) continue;
    std::string bar = bar_of(traffic->ideal, most, width, '=');
    bar.resize(bar_of(traffic->measured, most, width, '#').size(), '#');
    lines.push_back(fmt::format("{:>10.10g} {:>9}  {:<{}} {}", point.value, byte_size(traffic->measured), bar, width,
                                byte_size(traffic->ideal)));
  }
}

}  // namespace

std::string interval_phrase(const model::Ratio& ratio) {
  const auto number = [&](double value) {
    return std::abs(ratio.estimate - 1) < 0.1 && value < 10 ? fmt::format("{:.3f}", value) : three_digits(value);
  };
  if (!ratio.low) return number(ratio.estimate) + "x";
  return fmt::format("{}x ({} to {})", number(ratio.estimate), number(*ratio.low), number(*ratio.high));
}

std::string commit_phrase(const model::Commit& commit) { return brief_hash(commit.hash) + " " + commit.subject; }

std::string bisect_title(const model::BisectReport& report) {
  if (!report.guilty) return "No single commit was found. The two ends are compared below";
  const model::BisectStep& step = report.steps[*report.guilty];
  if (step.candidates.empty())
    return fmt::format("The first commit that {} is {} ({})",
                       report.work_differs ? "changed the work" : "moved the time", commit_phrase(step.commit),
                       step.commit.author);
  return fmt::format("It is one of {}, which cannot be told apart. Together they are compared with {} below",
                     counted(step.candidates.size(), "commit"), brief_hash(step.parent.hash));
}

std::string ends_phrase(const model::BisectReport& report) {
  return fmt::format("From {} to {}: {}, {}. {} tried.", brief_hash(report.good.hash), brief_hash(report.bad.hash),
                     counted(report.commits, "commit"),
                     report.work_differs ? "different work" : interval_phrase(report.ratio),
                     counted(report.path.size(), "candidate"));
}

Table candidate_table(const model::BisectReport& report) {
  constexpr size_t kMostCandidates = 20;
  Table table{{"candidate", "author"}};
  if (!report.guilty) return table;
  const auto& all = report.steps[*report.guilty].candidates;
  for (size_t i = 0; i < std::min(all.size(), kMostCandidates); ++i)
    table.push_back({commit_phrase(all[i]), all[i].author});
  if (all.size() > kMostCandidates) table.push_back({fmt::format("and {} more", all.size() - kMostCandidates), ""});
  return table;
}

Table step_table(const model::BisectReport& report) {
  constexpr double kNotableRest = 0.2;
  Table table{{"commit", "share", "ratio", "cause"}};
  if (report.steps.size() == 1 && report.guilty && std::abs(report.unexplained.value_or(0)) < kNotableRest)
    return table;
  for (const model::BisectStep& step : report.steps) {
    table.push_back({step.candidates.empty()
                         ? commit_phrase(step.commit)
                         : fmt::format("one of {} up to {}", step.candidates.size(), commit_phrase(step.commit)),
                     share_phrase(step.share), interval_phrase(step.report.ratio), first_cause(step.report)});
  }
  if (report.unexplained && !report.steps.empty())
    table.push_back({"elsewhere, or noise", share_phrase(report.unexplained), "", ""});
  return table;
}

Table path_table(const model::BisectReport& report) {
  Table table{{"tried", "against", "ratio", "pairs", "outcome"}};
  for (const model::BisectProbe& probe : report.path) {
    table.push_back({commit_phrase(probe.commit), brief_hash(probe.reference.hash),
                     probe.ratio ? interval_phrase(*probe.ratio) : "", probe.ratio ? with_commas(probe.pairs) : "",
                     probe.outcome});
  }
  return table;
}

std::vector<std::string> bisect_notes(const model::BisectReport& report) {
  std::vector<std::string> notes = report.notes;
  std::map<std::string, std::vector<std::string>> skipped;
  for (const model::BisectProbe& probe : report.path) {
    if (!probe.reason.empty()) skipped[probe.reason].push_back(brief_hash(probe.commit.hash));
  }
  for (const auto& [reason, commits] : skipped)
    notes.push_back(fmt::format("Skipped {}: {}.", listed(commits), reason));
  return notes;
}

std::string sweep_title(const model::SweepReport& report) {
  if (!report.winner) return "No variant wins";
  std::vector<std::string> tied;
  tied.reserve(report.tied.size());
  for (const size_t variant : report.tied) tied.push_back(report.label(variant));
  const std::string rest = tied.empty() ? "" : fmt::format(". It is within noise of {}", listed(tied));
  if (*report.winner == 0)
    return fmt::format("No variant was shown to do the same work faster than the first, {}{}", report.label(0), rest);
  return fmt::format("{} is fastest: {} of {}{}", report.label(*report.winner),
                     interval_phrase(report.variants[*report.winner].report->ratio), report.label(0), rest);
}

Table ranking_table(const model::SweepReport& report) {
  std::vector<size_t> order(report.variants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return report.variants[i].rank.value_or(SIZE_MAX); });
  const bool traffic = std::ranges::any_of(report.variants, [](const auto& each) { return each.traffic.has_value(); });
  Table table{{"variant", "rank", "time", "ratio", "verdict", "registers", "stack", "warps"}};
  if (traffic) table[0].emplace_back("traffic / ideal");
  for (const size_t index : order) {
    const model::SweepVariant& variant = report.variants[index];
    const auto& kernel = variant.kernel;
    const bool reference = variant.same_as.value_or(index) == 0;
    auto& row = table.emplace_back(std::vector<std::string>{
        report.label(index), variant.rank ? with_commas(*variant.rank) : "",
        variant.report ? duration(variant.time) : "",
        variant.report && !reference ? interval_phrase(variant.report->ratio) : "",
        !variant.report ? "failed"
        : index == 0    ? "first"
                        : std::string(name_of(variant.report->verdict)),
        kernel ? with_commas(kernel->shape.registers) : "",
        kernel && kernel->code ? with_commas(kernel->code->stack_bytes) : "",
        kernel && kernel->occupancy ? fmt::format("{}/{}", kernel->occupancy->warps, kernel->occupancy->most_warps)
                                    : ""});
    if (traffic)
      row.push_back(variant.traffic ? byte_size(variant.traffic->measured) + " / " + byte_size(variant.traffic->ideal)
                                    : "");
  }
  return table;
}

std::vector<std::pair<std::string, std::string>> variant_remarks(const model::SweepReport& report) {
  std::vector<std::pair<std::string, std::string>> remarks;
  for (size_t i = 0; i < report.variants.size(); ++i) {
    const model::SweepVariant& variant = report.variants[i];
    std::string text;
    if (variant.same_as) {
      text =
          fmt::format("the same code and command as {}, so it was not measured again", report.label(*variant.same_as));
    } else if (!variant.report) {
      text = variant.error.substr(0, variant.error.find('\n'));
      if (const size_t last = variant.error.rfind("\n  | "); last != std::string::npos)
        text += variant.error.substr(last + 4);
    } else if (!variant.report->findings.empty()) {
      const model::Finding& top = variant.report->findings[0];
      text = fmt::format("{} ({}{}, {})", summary_of(top), top.share ? share_phrase(top.share) + ", " : "",
                         name_of(top.evidence), name_of(top.cause));
    }
    if (!text.empty()) remarks.emplace_back(report.label(i), text);
  }
  return remarks;
}

std::vector<std::string> curve_lines(const model::SweepReport& report, const model::SweepCurve& curve, size_t columns) {
  const size_t width = std::clamp<size_t>(columns, 60, 90) - 36;
  std::vector<std::string> lines{
      fmt::format("Time against {}{}", curve.name, curve.held.empty() ? "" : ", with " + curve.held)};
  double most = 0;
  for (const auto& point : curve.points) most = std::max(most, report.variants[point.variant].time);
  for (size_t i = 0; i < curve.points.size(); ++i) {
    const auto step = std::ranges::find(curve.steps, i, &model::SweepCurve::Step::point);
    const auto boundary = std::ranges::find(curve.boundaries, i, &model::SweepCurve::WaveBoundary::point);
    if (step != curve.steps.end())
      lines.push_back(fmt::format("{:>10} jump of {}x{}", "--", three_digits(step->ratio),
                                  step->summary.empty() ? "" : "; " + step->summary));
    if (boundary != curve.boundaries.end() && (step == curve.steps.end() || step->cause != "launch.waves"))
      lines.push_back(fmt::format("{:>10} wave boundary at {} blocks", "..", with_commas(boundary->blocks)));
    const double time = report.variants[curve.points[i].variant].time;
    lines.push_back(
        fmt::format("{:>10.10g} {:>9}  {}", curve.points[i].value, duration(time), bar_of(time, most, width, '#')));
  }
  add_traffic_lines(report, curve, width, lines);
  return lines;
}

std::string gate_title(const model::GateReport& report) {
  const size_t failed = std::ranges::count_if(report.entries, [](const auto& entry) { return entry.status != 0; });
  const size_t all = report.entries.size();
  size_t uncompared = 0;
  for (const model::GateEntry& entry : report.entries) uncompared += entry.uncompared;
  return fmt::format("{}: {}{} against {}{}{}", failed > 0 ? "FAILED" : "PASSED",
                     failed > 0 ? fmt::format("{} of ", failed) : "", counted(all, report.timed ? "benchmark" : "file"),
                     report.base, report.base_hash.empty() ? "" : " (" + brief_hash(report.base_hash) + ")",
                     uncompared > 0 ? fmt::format(", with {} not compared", counted(uncompared, "kernel")) : "");
}

std::string outcome_phrase(const model::GateReport& report, const model::GateEntry& entry) {
  if (!entry.report) return entry.skipped ? "new" : "error";
  if (report.timed || entry.verdict == model::Verdict::inconclusive) return std::string(name_of(entry.verdict));
  return entry.report->findings.empty() ? "no fault" : counted(entry.report->findings.size(), "fault");
}

Table gate_table(const model::GateReport& report) {
  Table table{report.timed
                  ? std::vector<std::string>{"benchmark", "verdict", "ratio", "base", "now", "threshold", "work"}
                  : std::vector<std::string>{"binary", "result", "kernels", "changed", "not compared"}};
  for (const model::GateEntry& entry : report.entries) {
    auto& row = table.emplace_back(std::vector{entry.name, outcome_phrase(report, entry)});
    if (const auto& found = entry.report; found && report.timed) {
      row.insert(row.end(), {interval_phrase(found->ratio), duration(found->time_of(found->before)),
                             duration(found->time_of(found->after)), fmt::format("{:g}%", 100 * found->threshold),
                             std::string(name_of(found->work))});
    } else if (found) {
      const size_t identical = std::ranges::count(found->kernels, "identical", &model::KernelRow::code);
      row.insert(row.end(), {with_commas(found->kernels.size()), with_commas(found->kernels.size() - identical),
                             with_commas(entry.uncompared)});
    }
    row.resize(table[0].size());
  }
  return table;
}

}  // namespace cuwhy::report
