#include "investigate/step_plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "explain/steps/phases.h"
#include "explain/steps/timing.h"

namespace cuwhy::investigate {
namespace {

// A shorter loop may be a warm-up, an autotuner's, or lie within the step. After a long start, so may a longer one.
constexpr double kLeastTracedTime = 1.2e9, kLeastTracedPart = 0.1;
constexpr size_t kFewestTracedSteps = 8;

// A timed run is worth a part of what its start costs, and wants 20 steps unless those take long.
constexpr double kLeastTimedTime = 0.3e9, kTimedPartOfStart = 0.1, kWantedSteps = 20, kMostTimeForThose = 10e9;
constexpr double kFewestCycles = 2;

// An event costs the host and the GPU a few microseconds each.
constexpr double kTimeBetweenMarks = 1e6, kFewestMarks = 20;

// Of the budget: the time that a loop may take before the training begins. Each later start takes it again.
constexpr double kPatienceForTraining = 0.2;

bool has_yet_to_train(const model::Run& trace) { return trace.has_optimizer && !explain::has_backward_pass(trace); }

double traced_step(const explain::Steps& steps) {
  const explain::StepRange steady = steps.steady();
  return std::max(steps.pace().step_time(steady.first, steady.last()), 1.0);
}

// The same for both sides, so that they are compared on the same steps.
double steps_to_time(const model::Recording& recording, const explain::FoundSteps& found) {
  const explain::Steps &first = found.sides.front().main(), &last = found.sides.back().main();
  const double step = std::sqrt(traced_step(first) * traced_step(last));
  const double time = std::max(kLeastTimedTime, kTimedPartOfStart * recording.sides[0].detail()->process_time);
  return std::ceil(std::max({time / step, std::min(kWantedSteps, kMostTimeForThose / step), 1.0 * explain::kFewestSteps,
                             kFewestCycles * std::max(first.cycle, last.cycle)}));
}

// A stall that holds much of the time may be a server's wait for its first request. With more steps behind it, it
// becomes warm-up.
bool has_steady_steps(const explain::Pace& pace, double known_warm_up, double wanted) {
  constexpr double kMostInOneStall = 0.2, kPatience = 10;
  const double first = pace.warm_up(known_warm_up), steady = pace.steps.back() - first;
  double longest = 0;
  for (size_t end = 1; end < pace.steps.size(); ++end) {
    if (pace.steps[end] > first) longest = std::max(longest, pace.times[end] - pace.times[end - 1]);
  }
  const double time = pace.times.back() - pace.time_at(first);
  return steady >= wanted && (longest <= std::max(kMostInOneStall, 2 / steady) * time || steady >= kPatience * wanted);
}

uint64_t stride_of(const explain::SideSteps& steps) {
  const explain::Steps& main = steps.main();
  const double per_step = steps.marker.per_step;
  const double apart = std::clamp(std::ceil(kTimeBetweenMarks / traced_step(main)), 1.0,
                                  std::max(std::floor(main.count / kFewestMarks), 1.0));
  return std::max<uint64_t>(std::llround(per_step * apart), 1);
}

}  // namespace

run::Enough enough_to_trace(const run::RunOptions& options) {
  return [has_range = !options.range.empty(), stops = options.stop_early,
          patience = kPatienceForTraining * options.budget_seconds * 1e9](const model::Run& so_far) {
    const std::optional<explain::Steps> steps = explain::steps_so_far(so_far, has_range);
    // A trace that grows much longer is no longer searched.
    if (steps && so_far.ops.size() > explain::kMostSequenceOps / 2) return true;
    if (!steps || steps->count < kFewestTracedSteps) return false;
    const double time = steps->on_gpu.back().end - steps->on_gpu[0].start;
    if (!has_range && has_yet_to_train(so_far) && (!stops || time < patience)) return false;
    const bool long_enough = time >= std::max(kLeastTracedTime, kLeastTracedPart * so_far.process_time);
    constexpr size_t kManyLaunches = 200'000;
    return (!stops || long_enough || so_far.ops.size() > kManyLaunches) &&
           has_steady_steps(steps->pace(), steps->warm_up, explain::kFewestSteps);
  };
}

explain::FoundSteps plan_steps(model::Recording& recording, std::span<run::Subject* const> subjects) {
  explain::FoundSteps found = explain::find_steps(recording);
  const double wanted = found ? steps_to_time(recording, found) : 0;
  for (size_t side = 0; side < subjects.size(); ++side) {
    const model::Run& trace = *recording.sides[side].detail();
    if (trace.stopped && recording.range.empty() && has_yet_to_train(trace)) {
      if (explain::has_backward_pass(*recording.sides[subjects.size() - 1 - side].detail())) {
        fail("`{}` was stopped after {}, before its training began, and the other side only after that. Raise --budget",
             recording.sides[side].command, duration(trace.process_time));
      }
      recording.sides[side].runs[0].problems.emplace_back(
          "The program made an optimizer, but was stopped before any backward pass, so these steps may be an "
          "evaluation's. Raise --budget to wait longer for the training.");
    }
    run::Marking marking;
    if (found && recording.range.empty()) marking.marker = explain::choose_marker(trace, found.sides[side].main());
    if (!marking.marker.empty()) {
      found.sides[side].marker = explain::rate_of(marking.marker, trace, found.sides[side].main());
      marking.stride = stride_of(found.sides[side]);
    }
    if (found && (!marking.marker.empty() || !recording.range.empty())) {
      marking.enough = [steps = found.sides[side], wanted](const model::Run& so_far) {
        const std::optional<explain::Pace> pace = explain::pace_of_run(so_far, steps);
        return pace && has_steady_steps(*pace, steps.main().warm_up, wanted);
      };
    } else if (trace.stopped && std::ranges::none_of(subjects, &run::Subject::broken)) {
      fail(
          "`{}` was stopped after {}, and no steady step was found that --stop-early could time. Raise --budget if it "
          "starts slowly, name its step with --range, or give it an end",
          recording.sides[side].command, duration(trace.process_time));
    }
    subjects[side]->mark_steps(std::move(marking));
  }
  return found;
}

}  // namespace cuwhy::investigate
