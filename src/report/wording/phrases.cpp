#include "report/wording/phrases.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "model/callables.h"
#include "model/names.h"
#include "report/wording/findings.h"

namespace cuwhy::report {

namespace {

std::string beginning_of(const model::StepSummary& step, const std::string& range) {
  if (step.named) return range.empty() ? "as marked" : "each an NVTX range " + range;
  const std::string kernel = step.kernel.empty() ? "" : " with " + model::short_name(step.kernel);
  if (!step.location) return "found from the launches" + (kernel.empty() ? "" : ", each beginning" + kernel);
  const std::string place = place_phrase(*step.location);
  return fmt::format("each beginning {}{}", place.starts_with("in ") ? "" : "at ", place);
}

}  // namespace

std::string verdict_title(model::Verdict verdict) {
  std::string title(name_of(verdict));
  std::ranges::transform(title, title.begin(),
                         [](char c) { return c == '-' ? ' ' : static_cast<char>(c - 'a' + 'A'); });
  return title;
}

std::string ratio_phrase(const model::Report& report) {
  if (std::isnan(report.ratio.estimate)) return "no times to compare";
  const auto number = [&](double ratio) {  // near 1, three digits would hide the change
    return std::abs(report.ratio.estimate - 1) < 0.1 && ratio < 10 ? fmt::format("{:.3f}", ratio) : three_digits(ratio);
  };
  const size_t before = report.runs_of(report.before);
  const size_t after = report.runs_of(report.after);
  const std::string runs = report.paired     ? counted(before, "pair") + " of runs"
                           : before == after ? counted(before, "run") + " per side"
                                             : fmt::format("{} and {} runs", before, after);
  if (!report.ratio.low) return fmt::format("{}x (no interval, {})", number(report.ratio.estimate), runs);
  return fmt::format("{}x ({} to {}, {})", number(report.ratio.estimate), number(*report.ratio.low),
                     number(*report.ratio.high), runs);
}

std::string span_phrase(const model::Report& report) {
  if (report.before.measure == "none") return {};
  if (report.of_step)
    return fmt::format("{} -> {} per step", duration(report.time_of(report.before)),
                       duration(report.time_of(report.after)));
  if (report.before.measure != "span")
    return fmt::format("{} {} -> {}", report.before.measure, duration(report.before.span), duration(report.after.span));
  return fmt::format("{} -> {}{}", duration(report.before.span), duration(report.after.span),
                     report.range.empty() ? "" : " in range " + report.range);
}

std::string step_phrase(const model::Report& report) {
  if (!report.before.step || !report.after.step) return {};
  const model::StepSummary &before = *report.before.step, &after = *report.after.step;
  if (report.range == model::kCallRange)
    return fmt::format("A step is one call, until the GPU has finished it. A run is {:.0f} calls.", after.count);
  std::string text = !report.span_ratio            ? "Steady steps"
                     : before.count == after.count ? counted(std::llround(after.count), "step")
                                                   : fmt::format("{:.0f} and {:.0f} steps", before.count, after.count);
  text += ", " + beginning_of(after, report.range) + ".";
  if (report.of_step && report.span_ratio && before.start_up)
    text += fmt::format(" Span, with start-up: {} -> {}.", duration(report.before.span), duration(report.after.span));
  constexpr double kStartUpWorthShowing = 10e6;
  if (!report.span_ratio && before.start_up && after.start_up &&
      *before.start_up + *after.start_up > kStartUpWorthShowing)
    text += fmt::format(" Start-up {} -> {}.", duration(*before.start_up), duration(*after.start_up));
  return text;
}

std::string process_phrase(const model::Report& report) {
  if (const std::string& format = report.before.format; !format.empty())
    return format == report.after.format ? format : "two formats";
  if (report.range == model::kCallRange) return "both in one process";
  if (!report.span_ratio) return "stopped early";
  return fmt::format("whole process {} -> {}", duration(report.before.process_time),
                     duration(report.after.process_time));
}

std::string static_phrase(const model::Report& report) {
  if (report.verdict == model::Verdict::same) return "The device code is the same.";
  const size_t alone = std::ranges::count_if(report.kernels, [](const auto& row) { return !row.before || !row.after; });
  return fmt::format("The device code differs{}. Only `cuwhy run` can tell what that costs.",
                     alone > 0 ? fmt::format(", with {} not compared", counted(alone, "kernel")) : "");
}

std::string observations_title(const model::Report& report) {
  return report.findings.empty() ? "These parts changed, without deciding the verdict:" : "Also changed:";
}

std::string share_phrase(const std::optional<double>& share) {
  return share ? fmt::format("{}%", std::llround(*share * 100)) : "";
}

std::string side_phrase(const model::SideSummary& side) {
  const std::string step =
      !side.step ? ""
                 : fmt::format("{} per step{}, {}; ", duration(side.step->time),
                               side.stopped_early ? "" : fmt::format(" in {:.0f} steps", side.step->count),
                               beginning_of(*side.step, ""));
  if (side.stopped_early) return fmt::format("{}stopped early in {}", step, counted(side.spans.size(), "run"));
  if (!side.format.empty()) {
    return fmt::format("{}{}, {}{}{}", step, side.format, counted(side.spans.size(), "run"),
                       side.measure == "none" ? "" : fmt::format(", {} {}", side.measure, duration(side.span)),
                       side.devices.empty() ? "" : ", on " + listed(side.devices));
  }
  return fmt::format("{}span {} over {}, whole process {}{}", step, duration(side.span),
                     counted(side.spans.size(), "run"), duration(side.process_time),
                     side.devices.empty() ? "" : ", on " + listed(side.devices));
}

std::string binary_phrase(const model::BinaryOverview& overview) {
  const auto code = [](std::string_view kind, const std::vector<std::string>& archs) {
    return archs.empty() ? fmt::format("No {}.", kind) : fmt::format("Has {} for {}.", kind, listed(archs, 20));
  };
  std::set<std::string> compilers;
  for (const auto& kernel : overview.kernels) {
    if (!kernel.facts.code->compiler.empty()) compilers.insert(kernel.facts.code->compiler);
  }
  return fmt::format("{}{}. {} {}", counted(overview.kernels.size(), "kernel"),
                     compilers.empty() ? "" : ", built by CUDA " + listed({compilers.begin(), compilers.end()}),
                     code("machine code", overview.archs), code("PTX", overview.ptx_archs));
}

}  // namespace cuwhy::report
