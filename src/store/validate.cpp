#include "store/validate.h"

#include <algorithm>

#include "base/error.h"

namespace cuwhy::store {
namespace {

// Four months: sums over any number of events that fit in memory are taken as doubles, and differences cannot overflow.
constexpr model::Ns kLongestRun = 10'000'000'000'000'000;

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
           is_up_to(type.target, Memory::managed) && is_index_or_none(type.device, run.devices);
  });
  require_all(run.ops, "operations", [&](const Op& op) {
    return is_interval(op) && op.type < run.op_types.size() && is_index_or_none(op.call, run.calls);
  });
  require_all(run.unfinished, "unfinished operations", [&](uint32_t type) { return type < run.op_types.size(); });
  require_all(run.phases, "phases", [](const Phase& phase) {
    return is_interval(phase) && is_up_to(phase.kind, PhaseKind::gpu_page_faults);
  });
  require_all(run.ranks, "ranks", [](const Rank& rank) { return is_interval(rank); });
  require_all(run.frames, "frames", [](const Frame& frame) { return is_up_to(frame.origin, Origin::system); });
  for (const Stack& stack : run.stacks)
    require_all(stack, "stacks", [&](uint32_t frame) { return frame < run.frames.size(); });
  require_all(run.sites, "call sites", [&](const Site& site) { return is_index_or_none(site.stack, run.stacks); });
  require_all(run.calls, "calls", [&](const Call& call) { return is_interval(call) && call.site < run.sites.size(); });
  require_all(run.samples, "samples", [&](const Sample& sample) {
    return is_time(sample.time) && is_length(sample.weight) && is_index_or_none(sample.stack, run.stacks);
  });
  require_all(run.allocations, "allocations", [&](const Allocations& made) {
    return is_up_to(made.memory, Memory::managed) && is_index_or_none(made.site, run.sites);
  });
  if (!std::ranges::is_sorted(run.ops, {}, &Op::start) || !std::ranges::is_sorted(run.calls, {}, &Call::start)) {
    fail("its events are out of order");
  }
}

}  // namespace

void validate(const model::Recording& recording) {
  if (recording.sides.empty() || recording.sides.size() > 2) fail("it has {} sides", recording.sides.size());
  if (!(recording.threshold >= 0)) fail("its threshold is negative");
  for (const model::Experiment& experiment : recording.experiments) {
    require_all(experiment.units, "experiments",
                [](model::Swap unit) { return unit > 0 && unit < 2 * model::kPlacement; });
  }
  for (const model::Side& side : recording.sides) {
    if (side.runs_of(model::Pass::clock).empty()) fail("a side has no timed run");
    for (const model::Run& run : side.runs) validate_run(run);
    for (const model::Listing& listing : side.listings) {
      require_all(listing.instructions, "instructions", [&](const model::Instruction& instruction) {
        return instruction.target >= -1 && instruction.target < std::ssize(listing.instructions) &&
               instruction.file >= -1 && instruction.file < std::ssize(listing.files);
      });
    }
  }
}

}  // namespace cuwhy::store
