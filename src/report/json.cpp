// Scripts depend on these fields: add freely, but never rename or remove one.
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/render.h"

namespace cuwhy::report {
namespace {

using Json = nlohmann::ordered_json;
constexpr int kSchemaVersion = 1;

Json json_of(double value) { return value; }
Json json_of(size_t value) { return value; }
Json json_of(const std::string& text) { return text; }
Json json_of(const model::Frame& frame);
Json json_of(const model::Ratio& ratio);
Json json_of(const model::KernelTotal& kernel);
Json json_of(const model::KernelRow& row);
Json json_of(const model::Finding& finding);
Json json_of(const model::SideSummary& side);
Json json_of(const model::Overview::TracedRun& run);
Json json_of(const model::Check& check);

template <class T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

template <class T>
Json json_of(const std::vector<T>& values) {
  Json array = Json::array();
  for (const T& value : values) array.push_back(json_of(value));
  return array;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const model::Frame& frame) {
  return {{"function", text_or_null(frame.function)},
          {"file", text_or_null(frame.file)},
          {"line", frame.line != 0 ? Json(frame.line) : Json()},
          {"module", text_or_null(frame.module)}};
}

Json json_of(const model::Ratio& ratio) {
  return {{"estimate", ratio.estimate}, {"low", json_of(ratio.low)}, {"high", json_of(ratio.high)}};
}

Json json_of(const model::KernelTotal& kernel) {
  const model::Shape& shape = kernel.shape;
  return {{"name", kernel.name},
          {"calls", kernel.calls},
          {"total_ns", kernel.total},
          {"symbol", kernel.symbol},
          {"grid", shape.grid},
          {"block", shape.block},
          {"registers", shape.registers},
          {"shared_bytes", shape.static_shared},
          {"dynamic_shared_bytes", shape.dynamic_shared}};
}

Json json_of(const model::KernelRow& row) {
  return {{"before", json_of(row.before)},
          {"after", json_of(row.after)},
          {"group", row.group},
          {"ratio", json_of(row.ratio)},
          {"code", row.code}};
}

Json json_of(const model::Finding& finding) {
  return {{"cause", finding.cause},
          {"evidence", name_of(finding.evidence)},
          {"summary", finding.summary},
          {"kernel", json_of(finding.kernel)},
          {"share", json_of(finding.share)},
          {"change_ns", finding.share ? Json(std::llround(finding.time)) : Json()},
          {"caller", json_of(finding.caller)},
          {"details", finding.details},
          {"next", text_or_null(finding.next)}};
}

Json json_of(const model::SideSummary& side) {
  Json spans = Json::array();
  for (const double span : side.spans) spans.push_back(std::llround(span));
  return {{"command", side.command},
          {"span_ns", std::llround(side.span)},
          {"process_ns", std::llround(side.process_time)},
          {"spans_ns", spans},
          {"devices", side.devices}};
}

Json totals_json(const std::map<std::string, model::RangeTotal>& totals) {
  Json array = Json::array();
  for (const auto& [name, total] : totals)
    array.push_back({{"name", name}, {"calls", total.count}, {"total_ns", total.time}});
  return array;
}

Json json_of(const model::Overview::TracedRun& run) {
  return {{"side", run.side},
          {"pass", name_of(run.pass)},
          {"span_ns", run.span},
          {"kernels", json_of(run.kernels)},
          {"api_calls", totals_json(run.calls)},
          {"ranges", totals_json(run.ranges)}};
}

Json json_of(const model::Check& check) { return {{"name", check.name}, {"ok", check.ok}, {"summary", check.summary}}; }

Json notes_json(const std::vector<std::string>& notes) {
  Json array = Json::array();
  for (const std::string& note : notes) array.push_back({{"summary", note}});
  return array;
}

std::string dumped(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace

std::string to_json(const model::Report& report) {
  return dumped({{"schema", kSchemaVersion},
                 {"verdict", name_of(report.verdict)},
                 {"work", name_of(report.work)},
                 {"work_summary", report.work_summary},
                 {"ratio", json_of(report.ratio)},
                 {"threshold", report.threshold},
                 {"paired", report.paired},
                 {"range", text_or_null(report.range)},
                 {"more_runs", json_of(report.more_runs)},
                 {"before", json_of(report.before)},
                 {"after", json_of(report.after)},
                 {"findings", json_of(report.findings)},
                 {"unexplained", json_of(report.unexplained)},
                 {"notes", notes_json(report.notes)},
                 {"kernels", json_of(report.kernels)}});
}

std::string to_json(const model::Overview& overview) {
  return dumped({{"schema", kSchemaVersion},
                 {"sides", json_of(overview.sides)},
                 {"runs", json_of(overview.runs)},
                 {"findings", json_of(overview.findings)},
                 {"notes", notes_json(overview.notes)}});
}

std::string to_json(const std::vector<model::Check>& checks) {
  return dumped({{"schema", kSchemaVersion}, {"checks", json_of(checks)}});
}

}  // namespace cuwhy::report
