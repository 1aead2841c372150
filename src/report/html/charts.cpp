#include "report/html/charts.h"

#include <cmath>

#include "base/text.h"
#include "model/names.h"
#include "report/html/lanes.h"
#include "report/wording/findings.h"

namespace cuwhy::report {
namespace {

using ChartView = nlohmann::json;

// Further digits would only make the page larger.
double hundredths(double value) { return std::round(value * 100) / 100; }

ChartView pair_view(const std::array<double, 2>& pair) {
  return ChartView::array({hundredths(pair[0]), hundredths(pair[1])});
}

template <class Item, class Make>
ChartView list_view(const std::vector<Item>& items, Make make) {
  ChartView view = ChartView::array();
  for (const Item& item : items) view.push_back(make(item));
  return view;
}

ChartView step_times_view(const model::StepTimes& times) {
  const auto interval_view = [](const model::StepTimes::Interval& each) {
    return ChartView::array({hundredths(each.first), hundredths(each.last), std::llround(each.time), each.slow});
  };
  return {{"timed", pair_view({times.first_timed, times.last_timed})},
          {"runs", list_view(times.runs, [&](const auto& run) { return list_view(run, interval_view); })}};
}

std::string operation_title(model::OpKind kind, const std::string& name) {
  return kind == model::OpKind::kernel ? model::short_name(name) : copy_title(kind);
}

ChartView typical_step_view(const model::TypicalStep& step) {
  const auto label_view = [](const model::TypicalStep::Label& label) {
    model::Location place = label.location.value_or(model::Location());
    const std::string layer = std::exchange(place.layer, {});
    return ChartView{{"title", operation_title(label.kind, label.name)},
                     {"copy", label.kind != model::OpKind::kernel},
                     {"place", place_phrase(place)},
                     {"operator", place.operation},
                     {"layer", layer}};
  };
  const auto launch_view = [](const model::TypicalStep::Launch& each) {
    return ChartView::array({each.start, each.end - each.start, each.label, each.stream, each.partner, each.stretch});
  };
  const auto stretch_view = [](const model::TypicalStep::Stretch& each) {
    const auto& [before, after] = each.windows;
    return ChartView{{"windows", ChartView::array({{before.start, before.end}, {after.start, after.end}})},
                     {"time", each.time},
                     {"idle", each.idle},
                     {"call", each.call != model::kNone ? ChartView(each.call) : ChartView()}};
  };
  return {{"labels", list_view(step.labels, label_view)},
          {"launches",
           ChartView::array({list_view(step.launches[0], launch_view), list_view(step.launches[1], launch_view)})},
          {"length", step.length},
          {"number", step.number},
          {"stretches", list_view(step.stretches, stretch_view)}};
}

ChartView line_view(const model::PairedLine& line) {
  return {{"file", file_name(line.file)}, {"function", line.function},
          {"number", line.number},        {"text", ChartView::array({line.text[0], line.text[1]})},
          {"time", pair_view(line.time)}, {"idle", pair_view(line.idle)}};
}

ChartView cost_view(const model::PathCost& cost) {
  std::string title;
  switch (cost.kind) {
    case model::PathCost::Kind::operation: title = operation_title(cost.op_kind, cost.name); break;
    case model::PathCost::Kind::idle_in_call: title = "GPU idle at " + cost.name; break;
    case model::PathCost::Kind::other_idle: title = "GPU idle: launching and host code"; break;
    case model::PathCost::Kind::rest: title = "smaller call paths"; break;
  }
  return {{"title", title},
          {"idle", cost.kind == model::PathCost::Kind::idle_in_call || cost.kind == model::PathCost::Kind::other_idle},
          {"functions", cost.functions},
          {"lines", cost.lines},
          {"layer", cost.layer},
          {"operator", cost.operation},
          {"backward", cost.direction == model::Direction::backward},
          {"time", pair_view(cost.time)},
          {"count", pair_view(cost.count)}};
}

}  // namespace

nlohmann::json charts_view(const std::shared_ptr<const model::Charts>& charts) {
  if (!charts) return {};
  const auto source_view = [](const model::KernelSource& source) {
    return ChartView{{"kernel", model::short_name(source.kernel)}, {"lines", list_view(source.lines, line_view)}};
  };
  return {{"step_times", list_view(charts->step_times, step_times_view)},
          {"typical_step", charts->typical_step ? typical_step_view(*charts->typical_step) : ChartView()},
          {"per_step", charts->per_step},
          {"costs", list_view(charts->costs, cost_view)},
          {"lines", list_view(charts->lines, line_view)},
          {"kernel_sources", list_view(charts->kernel_sources, source_view)}};
}

}  // namespace cuwhy::report
