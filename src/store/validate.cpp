#include "store/validate.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"

namespace cuwhy::store {
namespace {

// Four months, and for all the events of a list thirty years: no sum or difference overflows.
constexpr model::Ns kLongestRun = 10'000'000'000'000'000, kLongestSum = 100 * kLongestRun;

bool is_time(model::Ns time) { return time >= -kLongestRun && time <= kLongestRun; }
bool is_length(model::Ns time) { return time >= 0 && time <= kLongestRun; }

template <class Event>
bool is_interval(const Event& event) {
  return is_time(event.start) && is_time(event.end) && event.start <= event.end;
}

template <class Table>
bool is_index_or_none(uint32_t index, const Table& table) {
  return index == model::kNone || index < table.size();
}

template <class Enum>
bool is_up_to(Enum value, Enum last) {
  return static_cast<unsigned>(value) <= static_cast<unsigned>(last);
}

template <class Table, class Test>
void require_all(const Table& table, std::string_view what, Test test) {
  if (!std::ranges::all_of(table, test)) fail("one of its {} is out of range", what);
}

void validate_run(const model::Run& run) {
  using namespace model;
  if (!is_up_to(run.pass, Pass::detail) || !is_length(run.span) || !is_length(run.process_time) ||
      !is_length(run.early_compile)) {
    fail("a run's pass or span is out of range");
  }
  require_all(run.windows, "windows", is_interval<Window>);
  require_all(run.op_types, "kinds of operation", [&](const OpType& type) {
    return is_up_to(type.kind, OpKind::memset) && is_up_to(type.source, Memory::managed) &&
           is_up_to(type.target, Memory::managed) && is_index_or_none(type.device, run.devices) &&
           is_index_or_none(type.captured_at, run.sites);
  });
  require_all(run.unfinished, "unfinished operations", [&](uint32_t type) { return type < run.op_types.size(); });
  require_all(run.phases, "phases", [](const Phase& phase) {
    return is_interval(phase) && is_up_to(phase.kind, PhaseKind::gpu_page_faults);
  });
  for (model::StepMark previous{0, -kLongestRun}; const model::StepMark& mark : run.marks) {
    if (!is_time(mark.time) || mark.time < previous.time || mark.launch <= previous.launch)
      fail("the marks of its steps are out of order");
    previous = mark;
  }
  require_all(run.ranks, "ranks", [](const Rank& rank) { return is_interval(rank); });
  require_all(run.frames, "frames", [](const Frame& frame) { return is_up_to(frame.origin, Origin::system); });
  for (const Stack& stack : run.stacks)
    require_all(stack, "stacks", [&](uint32_t frame) { return frame < run.frames.size(); });
  require_all(run.scopes, "scopes", [&](const Scope& scope) {
    const auto is_operator = [&](uint32_t index) { return index < run.operators.size(); };
    return std::ranges::all_of(scope.operators, is_operator) && std::ranges::all_of(scope.forward, is_operator) &&
           is_up_to(scope.direction, Direction::backward);
  });
  require_all(run.sites, "call sites", [&](const Site& site) {
    return is_index_or_none(site.stack, run.stacks) && is_index_or_none(site.scope, run.scopes);
  });
  require_all(run.samples, "samples", [&](const Sample& sample) {
    return is_time(sample.time) && is_length(sample.weight) && is_index_or_none(sample.stack, run.stacks);
  });
  require_all(run.allocations, "allocations", [&](const Allocations& made) {
    return is_up_to(made.memory, Memory::managed) && is_index_or_none(made.site, run.sites);
  });
}

// The one walk that unpacks every block, so that no later walk meets a damaged one.
template <class Event, class Test>
void require_events(const model::Events<Event>& events, std::string_view what, Test test) {
  model::Ns latest = -kLongestRun;
  model::Ns sum = 0;
  for (const Event& event : events) {
    if (!is_interval(event) || !test(event)) fail("one of its {} is out of range", what);
    if (event.start < std::exchange(latest, event.start)) fail("its {} are out of order", what);
    sum += event.end - event.start;
    if (sum > kLongestSum) fail("its {} take too long", what);
  }
}

void validate_events(const model::Run& run, bool of_host) {
  if (of_host) {
    require_events(run.calls, "calls",
                   [sites = run.sites.size()](const model::Call& call) { return call.site < sites; });
    return;
  }
  require_events(run.ops, "operations", [types = run.op_types.size(), calls = run.calls.size()](const model::Op& op) {
    return op.type < types && (op.call == model::kNone || op.call < calls);
  });
}

}  // namespace

void validate(const model::Recording& recording) {
  if (recording.sides.empty() || recording.sides.size() > 2) fail("it has {} sides", recording.sides.size());
  if (!(recording.threshold >= 0)) fail("its threshold is negative");
  if (!is_up_to(recording.measure, model::Measure::span)) fail("its measure is out of range");
  if (recording.printed.side > 1 || !is_up_to(recording.printed.outcome, model::PrintedComparison::Outcome::non_finite))
    fail("its comparison of the printed results is out of range");
  for (const model::Experiment& experiment : recording.experiments) {
    require_all(experiment.units, "experiments",
                [](model::Swap unit) { return unit > 0 && unit < 2 * model::kPlacement; });
  }
  require_all(recording.interventions, "interventions", [&](const model::Intervention& made) {
    const auto is_positive = [](double time) { return time > 0 && time <= kLongestRun; };
    return is_up_to(made.change, model::Change::set_variables) && made.side < recording.sides.size() &&
           std::ranges::all_of(made.plain, is_positive) && std::ranges::all_of(made.changed, is_positive);
  });
  std::vector<std::pair<const model::Run*, bool>> lists;  // calls, the longest, first
  for (const model::Side& side : recording.sides) {
    if (std::ranges::all_of(side.runs_of(model::Pass::clock), &model::Run::captured)) fail("a side has no timed run");
    for (const model::Run& run : side.runs) {
      validate_run(run);
      if (!run.calls.empty()) lists.emplace_back(&run, true);
      if (!run.ops.empty()) lists.emplace_back(&run, false);
    }
    for (const model::Listing& listing : side.listings) {
      require_all(listing.instructions, "instructions", [&](const model::Instruction& instruction) {
        return instruction.target >= -1 && instruction.target < std::ssize(listing.instructions) &&
               instruction.file >= -1 && instruction.file < std::ssize(listing.files);
      });
    }
  }
  std::ranges::stable_partition(lists, [](const auto& list) { return list.second; });
  parallel_for(lists.size(), [&](size_t index) { validate_events(*lists[index].first, lists[index].second); });
}

}  // namespace cuwhy::store
