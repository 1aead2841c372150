#include "import/text/printed_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/trace/timeline.h"
#include "model/interner.h"
#include "model/names.h"
#include "model/operators.h"

namespace cuwhy::import::traces {
namespace {

model::Shape known_shape(const model::ProfileOp& op) {
  model::Shape shape = op.shape;
  if (!op.known.grid) shape.grid = {};
  if (!op.known.block) shape.block = {};
  if (!op.known.registers) shape.registers = 0;
  return shape;
}

template <class Row>
bool is_one_event(const Row& row) {
  return row.start && row.calls == 1 && *row.start < INT64_MAX / 2 && row.total <= model::kLongestProfile;
}

// The legacy profiler runs each launch alone, and stamps it on the host: its gaps are not the program's.
// Starts that were rounded for printing would make up gaps and overlaps.
bool has_timeline(const model::Profile& printed) {
  double time = 0;
  for (const model::ProfileOp& op : printed.ops) time += op.total;
  constexpr double kMostRounding = 0.05;
  return 1.0 * printed.start_step * printed.ops.size() <= kMostRounding * time &&
         printed.coverage == model::Coverage::trace && printed.profiler != model::Profiler::legacy &&
         std::ranges::all_of(printed.ops, [](const model::ProfileOp& op) {
           return op.paging || (is_one_event(op) && op.timed && op.counters.empty());
         });
}

model::ProfileRun printed_timeline(const model::Profile& printed) {
  Timeline timeline;
  for (size_t i = 0; i < printed.devices.size(); ++i) timeline.devices[i] = printed.devices[i];
  // One past the origin, since a time of zero stands for "not known".
  const auto time = [](const auto& row) { return model::Window{*row.start + 1, *row.start + 1 + row.total}; };
  for (const model::ProfileOp& op : printed.ops) {
    if (op.paging) continue;
    const GpuEvent event{.kind = op.kind,
                         .name = op.kind == model::OpKind::kernel ? timeline.name(op.name) : 0,
                         .shape = known_shape(op),
                         .source = op.source,
                         .target = op.target,
                         .device = op.device != model::kNone ? op.device : 0};
    timeline.add_op(event, time(op), op.bytes, op.stream, {0, op.correlation});
  }
  for (const model::ProfileCall& call : printed.api) {
    if (is_one_event(call) && printed.host_complete)
      timeline.add_call(timeline.name(call.name), time(call), {0, call.thread}, {0, call.correlation}, call.result);
  }
  for (const model::ProfileCall& range : printed.ranges) {
    if (is_one_event(range))
      timeline.add_range(timeline.name(range.name), time(range), {0, range.thread}, RangeKind::annotation);
  }
  return timeline.finish();
}

model::ProfileRun printed_totals(const model::Profile& printed) {
  model::ProfileRun profile{.run = {.devices = printed.devices}};
  model::Interner<model::OpType> types(profile.run.op_types);
  std::vector<model::OpTotal> totals;
  std::map<std::string, size_t> rows_alike;
  std::map<uint32_t, std::map<std::string, double>> counted_launches;
  for (const model::ProfileOp& op : printed.ops) {
    if (op.paging || op.calls == 0) continue;
    std::string name = op.kind == model::OpKind::kernel ? op.name : "";
    if (op.name_cut && printed.coverage == model::Coverage::summary && ++rows_alike[op.name] > 1)
      name += fmt::format("{}{}]", model::kAlikeMark, rows_alike[op.name]);
    const uint32_t type = types({op.kind, name, known_shape(op), op.source, op.target, false, op.device});
    totals.push_back({type, 1.0 * op.calls, 1.0 * op.bytes, 1.0 * op.total});
    if (!op.counters.empty())
      model::add_to_means(op.counters, op.calls, counted_launches[type], profile.facts.counters[type]);
  }
  profile.facts.not_shown = printed.not_shown.value_or(0);
  model::lay_end_to_end(totals, profile.run);
  profile.facts.depth = printed.coverage == model::Coverage::selected ? model::Depth::launches : model::Depth::totals;
  return profile;
}

void add_printed_paging(const model::Profile& printed, model::ProfileRun& profile) {
  model::RangeTotal migrations;
  for (const model::ProfileOp& op : printed.ops) {
    if (op.paging) model::add_to(migrations, op.calls, op.total);
  }
  profile.run.paging = printed.paging;
  profile.facts.remote_bytes = printed.remote_bytes;
  profile.facts.migrations = migrations.count;
  profile.facts.paging_time = std::max(migrations.time, printed.gpu_fault_time);  // faults wait for their migrations
  const bool traces_paging =
      printed.profiler != model::Profiler::legacy && printed.profiler != model::Profiler::pytorch;
  profile.facts.shows_paging =
      printed.paging.watched || migrations.count > 0 || (printed.shows_copies && traces_paging);
}

}  // namespace

model::ProfileRun run_of_printed(const model::Profile& printed) {
  constexpr std::array kTools{"Nsight Systems", "Nsight Compute", "nvprof", "the legacy profiler", "PyTorch"};
  model::ProfileRun profile = has_timeline(printed) ? printed_timeline(printed) : printed_totals(printed);
  model::ProfileFacts& facts = profile.facts;
  facts.tool = kTools.at(static_cast<size_t>(printed.profiler));
  facts.format = printed.format;
  facts.command = printed.command;
  facts.shows_kernels = printed.shows_kernels;
  facts.shows_copies = printed.shows_copies;
  facts.shows_every_kernel = !printed.not_shown && !printed.operators_as_kernels;
  facts.operators_as_kernels = printed.operators_as_kernels;
  facts.excerpt = printed.profiler == model::Profiler::pytorch;
  facts.shows_every_call = printed.host_complete && !printed.api.empty();
  facts.errors = printed.errors;
  facts.warnings.insert(facts.warnings.end(), printed.warnings.begin(), printed.warnings.end());
  if (!printed.complete) facts.depth = model::Depth::launches;
  for (const model::ProfileOp& op : printed.ops) {
    facts.directed_copies = facts.directed_copies && op.directed;
    if (op.kind != model::OpKind::kernel) continue;
    facts.timed = facts.timed && op.timed;
    facts.shows_shared = facts.shows_shared && op.known.shared;
    facts.flat_shapes = facts.flat_shapes || op.known.flat;
  }
  facts.calls.clear();
  profile.run.ranges.clear();
  for (const model::ProfileCall& call : printed.api)
    model::add_to(facts.calls[model::api_name(call.name)], call.calls, call.total);
  for (const model::ProfileCall& range : printed.ranges)
    model::add_to(profile.run.ranges[std::string(model::plain_range_name(range.name))], range.calls, range.total);
  for (const model::ProfileCall& call : printed.operators)
    model::add_to(facts.operator_times[call.name], call.calls, call.total);
  add_printed_paging(printed, profile);
  return profile;
}

}  // namespace cuwhy::import::traces
