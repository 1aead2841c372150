#include "investigate/charts/charts.h"

#include <algorithm>
#include <cmath>

#include "explain/ranks.h"
#include "investigate/charts/parts.h"

namespace cuwhy::investigate {
namespace {

void add_compared_costs(const explain::Comparison& comparison, const model::Report& report, model::Charts& charts) {
  const double steps = std::max(comparison.steps, 1.0);
  charts.per_step = comparison.steps > 0;
  const bool waits_blamed = std::ranges::count(report.findings, model::Cause::sync, &model::Finding::cause) > 0;
  add_path_costs({&comparison.before, &comparison.after}, comparison.places, steps, waits_blamed, charts);
  std::set<std::string> blamed;
  for (const auto* findings : {&report.findings, &report.observations}) {
    for (const model::Finding& finding : *findings) blamed.insert(finding.kernels.begin(), finding.kernels.end());
  }
  charts.kernel_sources = kernel_sources_of(comparison, blamed, steps);
}

// `timing` may be that of a wider recording.
void add_change(const explain::Analysis& analysis, const explain::Timing& timing, const model::Report& report,
                model::Charts& charts) {
  if (!timing.of_step || !analysis.steps) return add_compared_costs(analysis.whole, report, charts);
  const explain::Comparison steady(analysis.recording, explain::steady_portions(analysis, timing));
  add_compared_costs(steady, report, charts);
  charts.typical_step = typical_step_of(steady, analysis.steps, timing.steps[1]->time - timing.steps[0]->time);
}

void add_own_costs(const model::Side& side, const explain::FoundSteps& found, model::Charts& charts) {
  const auto add = [&](const explain::SideView& view, double steps) {
    add_path_costs({nullptr, &view}, explain::Places(view, view), steps, false, charts);
  };
  if (side.traced_runs().empty()) return;
  if (charts.step_times.empty()) {
    const std::optional<double> span = side.profile ? std::optional<double>(side.runs[0].span) : std::nullopt;
    return add(explain::SideView(side, explain::whole_span, span), 1);
  }
  const explain::SideSteps& steps = found.sides[0];
  const auto whole_cycles = [&](const explain::StepRange& range) {
    return explain::common_steps({range, range}, steps.main().cycle)[0];
  };
  const explain::SidePaces paces = explain::paces_of(side, steps);
  const double time = explain::summary_of_steps(side, steps, paces, whole_cycles(paces.steady)).time;
  const explain::StepRange traced = whole_cycles(steps.main().steady());
  const auto portion_of = [&](const model::Run& run) {
    const std::optional<explain::Steps>& own = steps.by_run[&run - side.runs.data()];
    return own && own->on_gpu.size() >= traced.last()
               ? own->portion(static_cast<size_t>(traced.first), static_cast<size_t>(traced.last()))
               : explain::Portion{.usable = false};
  };
  charts.per_step = true;
  add(explain::SideView(side, portion_of, time * traced.length), traced.length);
}

}  // namespace

std::shared_ptr<const model::Charts> charts_of(const explain::Analysis& analysis, const model::Report& report) {
  auto charts = std::make_shared<model::Charts>();
  charts->step_times = step_times_of(analysis.recording, analysis.steps);
  // Without a finding, the differences between two traces are noise.
  if (std::isnan(report.ratio.estimate) || (report.findings.empty() && report.observations.empty())) return charts;
  // Of a folder of profiles, the recording holds only the slowest rank already.
  const auto holds_ranks = [](const model::Run& run) { return run.ranks.size() > 1; };
  if (report.slowest_rank && std::ranges::any_of(analysis.recording.sides[1].runs, holds_ranks)) {
    const model::Recording slowest = explain::only_rank(analysis.recording, *report.slowest_rank);
    add_change(explain::Analysis(slowest), analysis.timing, report, *charts);
  } else {
    add_change(analysis, analysis.timing, report, *charts);
  }
  return charts;
}

std::shared_ptr<const model::Charts> charts_of(const model::Recording& recording) {
  auto charts = std::make_shared<model::Charts>();
  const explain::FoundSteps found = explain::find_steps(recording);
  charts->step_times = step_times_of(recording, found);
  if (recording.sides.size() == 1) add_own_costs(recording.sides[0], found, *charts);
  return charts;
}

}  // namespace cuwhy::investigate
