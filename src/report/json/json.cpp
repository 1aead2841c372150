// Scripts depend on these fields: add freely, but never rename or remove one.
#include <cmath>
#include <nlohmann/json.hpp>

#include <fmt/ranges.h>
#include "report/json/parts.h"
#include "report/render.h"
#include "report/wording/findings.h"
#include "report/wording/replay_tables.h"
#include "report/wording/sentences.h"

namespace cuwhy::report {
namespace {

using Json = nlohmann::ordered_json;
constexpr int kSchemaVersion = 1;

Json json_of(double value) { return value; }
Json json_of(size_t value) { return value; }
Json json_of(const model::Frame& frame);
Json json_of(const model::Location& location);
Json json_of(const model::OperatorTotal& total);
Json json_of(const model::OperatorRow& row);
Json json_of(const model::Ratio& ratio);
Json json_of(const model::KernelTotal& kernel);
Json json_of(const model::KernelRow& row);
Json json_of(const model::Finding& finding);
Json json_of(const model::SideSummary& side);
Json json_of(const model::Overview::TracedRun& run);
Json json_of(const model::Check& check);
Json json_of(const model::Occupancy& occupancy);
Json json_of(const model::SassLine& line);
Json json_of(const model::RankTime& time);
Json json_of(const model::RankRow& row);
Json json_of(const model::CollectiveTotal& total);
Json json_of(const model::CollectiveRow& row);
Json json_of(const model::ReplayRow& row);
Json json_of(const model::CounterRow::Value& value);
Json json_of(const model::CounterRow& row);
Json json_of(const model::CapsuleReport::Buffer& buffer);
Json json_of(const model::BinaryOverview::Kernel& kernel);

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

Json json_of(const model::Location& location) {
  Json json = json_of(location.frame);
  json["side"] = location.side == 0 ? "before" : "after";
  json["kind"] = std::array{"host", "package", "kernel"}.at(static_cast<size_t>(location.kind));
  json["text"] = text_or_null(location.text);
  json["operator"] = text_or_null(location.operation);
  json["layer"] = text_or_null(location.layer);
  json["phase"] = text_or_null(std::array{"", "forward", "backward"}.at(static_cast<size_t>(location.direction)));
  return json;
}

Json json_of(const model::OperatorTotal& total) {
  Json shapes = Json::array();
  for (const std::vector<model::Tensor>& inputs : total.shapes) {
    std::vector<std::string> tensors;
    std::ranges::transform(inputs, std::back_inserter(tensors), tensor_phrase);
    shapes.push_back(fmt::format("{}", fmt::join(tensors, ", ")));
  }
  return {{"calls", total.calls}, {"total_ns", total.total}, {"shapes", shapes}};
}

Json json_of(const model::OperatorRow& row) {
  return {{"name", row.name},
          {"location", json_of(row.location)},
          {"before", json_of(row.before)},
          {"after", json_of(row.after)}};
}

Json json_of(const model::Ratio& ratio) {
  return {{"estimate", ratio.estimate}, {"low", json_of(ratio.low)}, {"high", json_of(ratio.high)}};
}

// A library has tens of thousands of kernels, and initialiser lists would copy each field several times.
class Fields {
 public:
  explicit Fields(size_t most) { fields_.reserve(most); }

  template <class T>
  Fields& add(const char* name, T&& value) {
    fields_.emplace_back(name, std::forward<T>(value));
    return *this;
  }
  Json done() { return std::move(fields_); }

 private:
  Json::object_t fields_;
};

Json json_of(const model::Occupancy& occupancy) {
  return Fields(5)
      .add("block_threads", occupancy.block_threads)
      .add("blocks", occupancy.blocks)
      .add("warps", occupancy.warps)
      .add("most_warps", occupancy.most_warps)
      .add("limiter", occupancy.limiter)
      .done();
}

Json json_of(const model::SassLine& line) {
  return Fields(3)
      .add("before", text_or_null(line.before))
      .add("after", text_or_null(line.after))
      .add("source", text_or_null(line.source))
      .done();
}

Json json_of(const model::KernelTotal& kernel) {
  const model::Shape& shape = kernel.shape;
  Fields fields(20);
  fields.add("name", kernel.name).add("calls", kernel.calls).add("total_ns", kernel.total).add("symbol", kernel.symbol);
  if (kernel.calls > 0 && shape.threads() > 0)
    fields.add("grid", shape.grid).add("block", shape.block).add("dynamic_shared_bytes", shape.dynamic_shared);
  fields.add("registers", shape.registers)
      .add("shared_bytes", shape.static_shared)
      .add("occupancy", json_of(kernel.occupancy));
  if (const auto& code = kernel.code) {
    fields.add("arch", code->arch)
        .add("stack_bytes", code->stack_bytes)
        .add("constant_bytes", code->constant_bytes)
        .add("code_bytes", code->code_bytes)
        .add("max_threads", code->max_threads != 0 ? Json(code->max_threads) : Json())
        .add("debug", code->debug)
        .add("compiler", text_or_null(code->compiler))
        .add("options", text_or_null(code->options));
  }
  return fields.done();
}

Json json_of(const model::BinaryOverview::Kernel& kernel) {
  Json json = json_of(kernel.facts);
  if (!kernel.regions.empty()) json["loops"] = kernel.regions;
  if (!kernel.sass.empty()) json["sass"] = json_of(kernel.sass);
  return json;
}

Json json_of(const model::KernelRow& row) {
  return Fields(8)
      .add("before", json_of(row.before))
      .add("after", json_of(row.after))
      .add("group", row.group)
      .add("ratio", json_of(row.ratio))
      .add("code", row.code)
      .add("same_ptx", row.same_ptx)
      .add("loops", row.regions)
      .add("sass", json_of(row.sass))
      .done();
}

Json json_of(const model::RankTime& time) {
  return {{"work_ns", std::llround(time.work)},       {"waiting_ns", std::llround(time.waiting)},
          {"exposed_ns", std::llround(time.exposed)}, {"collective_ns", std::llround(time.in_collectives)},
          {"late_ns", std::llround(time.late)},       {"awaited_ns", std::llround(time.awaited)},
          {"bytes", std::llround(time.bytes)}};
}

Json json_of(const model::RankRow& row) {
  return {{"rank", row.rank}, {"before", json_of(row.sides[0])}, {"after", json_of(row.sides[1])}};
}

Json json_of(const model::CollectiveTotal& total) {
  return {{"calls", total.calls},
          {"bytes", std::llround(total.bytes)},
          {"total_ns", std::llround(total.time)},
          {"late_ns", total.late ? Json(std::llround(*total.late)) : Json()},
          {"bandwidth", json_of(total.bandwidth)},
          {"bus_bandwidth", json_of(total.bus_bandwidth)}};
}

Json json_of(const model::CollectiveRow& row) {
  return {{"name", row.name},
          {"ranks", row.ranks > 0 ? Json(row.ranks) : Json()},
          {"before", json_of(row.sides[0])},
          {"after", json_of(row.sides[1])}};
}

Json json_of(const model::ReplayRow& row) {
  const auto time = [&](double model::Counter::* field) {
    return row.time ? Json(std::llround(*row.time.*field)) : Json();
  };
  return {{"label", replay_label(row)},
          {"swapped", model::factor_names(row.swap)},
          {"time_ns", time(&model::Counter::value)},
          {"low_ns", time(&model::Counter::low)},
          {"high_ns", time(&model::Counter::high)},
          {"output", output_phrase(row)}};
}

Json json_of(const model::CounterRow::Value& value) {
  return {{"value", value.measured.value},
          {"low", value.measured.low},
          {"high", value.measured.high},
          {"readings", value.measured.readings},
          {"ideal", json_of(value.ideal)}};
}

Json json_of(const model::CounterRow& row) {
  return {{"name", row.name},
          {"metric", text_or_null(row.metric)},
          {"kind", row.kind},
          {"unit", text_or_null(row.unit)},
          {"values", json_of(row.values)}};
}

Json json_of(const model::CapsuleReport::Buffer& buffer) {
  return {{"name", buffer.name}, {"bytes", buffer.bytes}, {"place", buffer.place}, {"changed", buffer.written}};
}

Json json_of(const model::Finding& finding) {
  const auto caller = std::ranges::find_if(finding.locations, [](const model::Location& location) {
    return location.kind == model::Location::Kind::host && location.frame != model::Frame();
  });
  return {{"cause", name_of(finding.cause)},
          {"evidence", name_of(finding.evidence)},
          {"summary", summary_of(finding)},
          {"kernel", text_or_null(finding.kernel())},
          {"kernels", finding.kernels},
          {"share", json_of(finding.share)},
          {"change_ns", finding.timed ? Json(std::llround(finding.time)) : Json()},
          {"at_start_up", finding.at_start_up},
          {"caller", caller != finding.locations.end() ? json_of(caller->frame) : Json()},
          {"locations", json_of(finding.locations)},
          {"details", details_of(finding)},
          {"next", text_or_null(advice_of(finding))},
          {"experiments", json_of(finding.experiments)},
          {"cleared", model::factor_names(finding.cleared)},
          {"counters", json_of(finding.counters)}};
}

Json times_json(const std::vector<double>& times) {
  Json array = Json::array();
  for (const double time : times) array.push_back(std::llround(time));
  return array;
}

Json json_of(const model::StepSummary& step) {
  return {{"time_ns", std::llround(step.time)},
          {"times_ns", times_json(step.times)},
          {"count", std::llround(step.count)},
          {"cycle", step.cycle},
          {"start_up_ns", step.start_up ? Json(std::llround(*step.start_up)) : Json()},
          {"kernel", text_or_null(step.kernel)},
          {"location", json_of(step.location)}};
}

Json step_json(const model::Report& report) {
  if (!report.step_ratio || !report.before.step || !report.after.step) return {};
  const model::StepSummary &before = *report.before.step, &after = *report.after.step;
  return {{"before_ns", std::llround(before.time)},
          {"after_ns", std::llround(after.time)},
          {"counts", {std::llround(before.count), std::llround(after.count)}},
          {"ratio", json_of(*report.step_ratio)}};
}

Json measure_json(const model::Report& report) {
  return !report.timed || report.before.measure == "none" ? Json()
                                                          : Json(report.of_step ? "step" : report.before.measure);
}

Json json_of(const model::SideSummary& side) {
  return {{"command", side.command},
          {"span_ns", std::llround(side.span)},
          {"process_ns", side.format.empty() ? Json(std::llround(side.process_time)) : Json()},
          {"format", text_or_null(side.format)},
          {"measure", side.measure},
          {"spans_ns", times_json(side.spans)},
          {"step", side.step ? json_of(*side.step) : Json()},
          {"stopped_early", side.stopped_early},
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
          {"operators", json_of(run.operators)},
          {"api_calls", totals_json(run.calls)},
          {"ranges", totals_json(run.ranges)}};
}

Json json_of(const model::Check& check) { return {{"name", check.name}, {"ok", check.ok}, {"summary", check.summary}}; }

Json notes_json(const model::Statements& notes) {
  Json array = Json::array();
  for (const std::string& note : sentences(notes)) array.push_back({{"summary", note}});
  return array;
}

std::string dumped(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace

Json location_json(const std::optional<model::Location>& location) { return json_of(location); }
Json finding_json(const model::Finding& finding) { return json_of(finding); }
Json side_json(const model::SideSummary& side) { return json_of(side); }

std::string result_json(const Json& fields, const model::Statements& notes) {
  Json json{{"schema", kSchemaVersion}};
  json.update(fields);
  json["notes"] = notes_json(notes);
  return dumped(json);
}

std::string to_json(const model::Report& report) {
  return dumped(
      {{"schema", kSchemaVersion},
       {"verdict", name_of(report.verdict)},
       {"work", name_of(report.work)},
       {"work_summary", sentence(report.work_summary)},
       {"ratio",
        report.timed ? json_of(report.ratio) : Json{{"estimate", nullptr}, {"low", nullptr}, {"high", nullptr}}},
       {"measure", measure_json(report)},
       {"step", step_json(report)},
       {"span",
        report.span_ratio && report.before.measure == "span" ? Json{{"ratio", json_of(*report.span_ratio)}} : Json()},
       {"threshold", report.threshold},
       {"paired", report.paired},
       {"range", text_or_null(report.range)},
       {"more_runs", json_of(report.more_runs)},
       {"before", json_of(report.before)},
       {"after", json_of(report.after)},
       {"ranks", json_of(report.ranks)},
       {"slowest_rank", report.slowest_rank ? Json(*report.slowest_rank) : Json()},
       {"collectives", json_of(report.collectives)},
       {"findings", json_of(report.findings)},
       {"unexplained", json_of(report.unexplained)},
       {"observations", json_of(report.observations)},
       {"notes", notes_json(report.notes)},
       {"operators", json_of(report.operators)},
       {"kernels", json_of(report.kernels)}});
}

std::string to_json(const model::Overview& overview) {
  return dumped({{"schema", kSchemaVersion},
                 {"sides", json_of(overview.sides)},
                 {"runs", json_of(overview.runs)},
                 {"ranks", json_of(overview.ranks)},
                 {"collectives", json_of(overview.collectives)},
                 {"findings", json_of(overview.findings)},
                 {"notes", notes_json(overview.notes)}});
}

std::string to_json(const model::BinaryOverview& overview) {
  return dumped({{"schema", kSchemaVersion},
                 {"archs", overview.archs},
                 {"ptx_archs", overview.ptx_archs},
                 {"findings", json_of(overview.findings)},
                 {"notes", notes_json(overview.notes)},
                 {"kernels", json_of(overview.kernels)}});
}

std::string to_json(const model::CapsuleReport& report) {
  return dumped({{"schema", kSchemaVersion},
                 {"name", report.name},
                 {"symbol", report.symbol},
                 {"launch", report.launch},
                 {"device", report.device},
                 {"grid", report.shape.grid},
                 {"block", report.shape.block},
                 {"dynamic_shared_bytes", report.shape.dynamic_shared},
                 {"registers", report.shape.registers},
                 {"buffers", json_of(report.buffers)},
                 {"replays", json_of(report.replays)},
                 {"counters", json_of(report.counters)},
                 {"notes", notes_json(report.notes)}});
}

std::string to_json(const std::vector<model::Check>& checks) {
  return dumped({{"schema", kSchemaVersion}, {"checks", json_of(checks)}});
}

}  // namespace cuwhy::report
