#include "report/html/html.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/names.h"
#include "report/html/charts.h"
#include "report/html/page.h"
#include "report/html/timelines.h"
#include "report/wording/advice_text.h"
#include "report/wording/cause_manual.h"
#include "report/wording/findings.h"
#include "report/wording/phrases.h"
#include "report/wording/replay_tables.h"
#include "report/wording/tables.h"

namespace cuwhy::report {
namespace {

using View = nlohmann::json;

View code_view(const std::vector<model::CodeLine>& lines) {
  View view = View::array();
  for (const model::CodeLine& line : lines) {
    view.push_back(View::array({line.offset, line.text, line.source, line.warps,
                                std::round(line.stall_share * 1e4) / 1e4, line.stall_reason}));
  }
  return view;
}

View kernel_view(const model::KernelTotal& kernel, const KernelLabels& labels) {
  View view{{"short", labels[kernel]}, {"key", name_key(kernel.name)}};
  if (const auto& exhibit = kernel.exhibit) {
    view["counters"] = counter_table(exhibit->counters);
    view["code"] = View::array({code_view(exhibit->code[0]), code_view(exhibit->code[1])});
    view["code_left_out"] = exhibit->code_left_out;
    View& rows = view["rows"] = View::array();
    for (const model::AlignedRow& row : exhibit->rows) rows.push_back(View::array({row.before, row.after}));
  }
  return view;
}

View finding_views(const std::vector<model::Finding>& findings) {
  View views = View::array();
  for (const model::Finding& finding : findings) {
    View places = View::array();
    for (const model::Location& location : finding.locations)
      places.push_back(View::array({place_phrase(location), location.text}));
    views.push_back({{"counters", counter_table(finding.counters)},
                     {"about", describe_cause(finding.cause)},
                     {"key", name_key(finding.kernel())},
                     {"size", size_phrase(finding)},
                     {"in_program", !finding.experiments.empty() && finding.experiments[0].label.has_value()},
                     {"places", places}});
  }
  return views;
}

View side_view(const model::Overview& overview, size_t side) {
  View view{{"phrase", side_phrase(overview.sides[side])}, {"kernels", View::array()}, {"tables", View::array()}};
  const auto run =
      std::ranges::find_if(overview.runs, [&](const auto& each) { return each.side == side && !each.kernels.empty(); });
  if (run != overview.runs.end()) {
    view["run"] = run - overview.runs.begin();
    const KernelLabels labels(run->kernels);
    for (const model::KernelTotal& kernel : run->kernels) view["kernels"].push_back(kernel_view(kernel, labels));
  }
  constexpr size_t kMostRows = 600;
  for (const Table& table : side_tables(overview, side, kMostRows)) {
    if (table[0][0] != "kernel") view["tables"].push_back(table);
  }
  return view;
}

}  // namespace

nlohmann::json report_view(const model::Report& report) {
  View view{{"timed", report.timed}, {"findings", finding_views(report.findings)}, {"kernels", View::array()}};
  constexpr size_t kMostOperators = 40;
  view["charts"] = charts_view(report.charts);
  view["observations"] = finding_views(report.observations);
  view["operators"] = operator_changes(report, kMostOperators);
  view["ranks"] = rank_table(report.ranks, SIZE_MAX);
  view["collectives"] = collective_table(report.collectives, SIZE_MAX);
  if (report.timed) {
    view["ratio"] = ratio_phrase(report);
    view["span"] = span_phrase(report);
    view["steps"] = step_phrase(report);
    view["process"] = process_phrase(report);
  } else {
    view["static"] = static_phrase(report);
  }
  const KernelLabels labels(report);
  for (const model::KernelRow& row : report.kernels) {
    view["kernels"].push_back(View::array({row.before ? kernel_view(*row.before, labels) : View(),
                                           row.after ? kernel_view(*row.after, labels) : View()}));
  }
  return view;
}

std::string to_html(const model::Report& report) {
  const std::string title =
      fmt::format("{} {}", verdict_title(report.verdict), report.timed ? ratio_phrase(report) : "");
  Page page = page_of(report, "report", std::string(trim(title)), report_view(report));
  page.timelines = {report.timelines};
  return page_html(page);
}

std::string to_html(const model::AdviceReport& report) {
  constexpr size_t kMostPlaces = 40;
  View view{{"title", advice_title(report)},
            {"pace", pace_phrase(report)},
            {"phrase", side_phrase(report.side)},
            {"findings", finding_views(report.findings)},
            {"places", place_table(report, kMostPlaces)},
            {"charts", charts_view(report.charts)},
            {"standings", standing_table(report, SIZE_MAX)},
            {"kernels", View::array()}};
  for (const model::KernelStanding& kernel : report.kernels)
    view["kernels"].push_back({{"short", model::short_name(kernel.name)}, {"key", name_key(kernel.name)}});
  Page page = page_of(report, "advice", advice_title(report), std::move(view));
  page.timelines = {report.timelines};
  return page_html(page);
}

std::string to_html(const model::Overview& overview) {
  View view{{"findings", finding_views(overview.findings)}, {"sides", View::array()}};
  view["charts"] = charts_view(overview.charts);
  for (size_t side = 0; side < overview.sides.size(); ++side) view["sides"].push_back(side_view(overview, side));
  const std::string& command = overview.sides.at(0).command;
  Page page = page_of(overview, "overview", command.empty() ? "Recording" : command, std::move(view));
  page.timelines = {overview.timelines};
  return page_html(page);
}

std::string to_html(const model::BinaryOverview& overview) {
  View view{{"name", overview.name},
            {"phrase", binary_phrase(overview)},
            {"findings", finding_views(overview.findings)},
            {"kernels", View::array()}};
  const KernelLabels labels(overview);
  for (const model::BinaryOverview::Kernel& kernel : overview.kernels)
    view["kernels"].push_back(kernel_view(kernel.facts, labels));
  return page_html(page_of(overview, "binary", overview.name, std::move(view)));
}

std::string to_html(const model::CapsuleReport& report) {
  const std::string name = model::short_name(report.name);
  return page_html(page_of(report, "capsule", name,
                           {{"name", name},
                            {"phrase", launch_phrase(report)},
                            {"buffers", buffer_table(report, SIZE_MAX)},
                            {"counters", counter_table(report.counters)}}));
}

std::string to_html(const std::vector<model::Check>& checks) {
  return page_html(page_of(checks, "doctor", "This machine", View::object()));
}

}  // namespace cuwhy::report
