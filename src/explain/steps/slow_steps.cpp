#include "explain/steps/slow_steps.h"

#include <algorithm>
#include <map>

#include "model/names.h"

namespace cuwhy::explain {
namespace {

constexpr double kLeastPartOfAll = 0.02;
constexpr size_t kMostSlowSteps = 3;  // more are the program's way, and no accident

// The innermost function of the program that samples show for at least half of `excess` more than in another step.
std::string busy_function(const model::Run& trace, const CallPaths& paths, const Steps& steps, size_t slow,
                          double excess) {
  std::map<uint32_t, double> by_stack;
  for (const model::Sample& sample : trace.samples) {
    if (sample.time <= steps.on_host[steps.warm_up].start || sample.time > steps.on_host.back().end) continue;
    const bool inside = sample.time > steps.on_host[slow].start && sample.time <= steps.on_host[slow].end;
    by_stack[sample.stack] += inside ? sample.weight : -sample.weight / (steps.steady().length - 1);
  }
  std::map<std::string, std::pair<double, size_t>> functions;  // with how deep each is called
  for (const auto& [stack, time] : by_stack) {
    const std::vector<const model::Frame*> own = paths.of_stack(stack).own;
    for (size_t index = 0; index < own.size(); ++index) {
      auto& [total, depth] = functions[own[index]->function];
      total += time;
      depth = std::max(depth, own.size() - index);
    }
  }
  std::erase_if(functions,
                [&](const auto& entry) { return entry.second.first < excess / 2 || entry.first == "<module>"; });
  const auto deepest = std::ranges::max_element(functions, {}, [](const auto& entry) { return entry.second.second; });
  return deepest != functions.end() ? deepest->first : "";
}

int64_t number_of(const model::Side& side, const SideSteps& steps, size_t step) {
  if (steps.main().source != Steps::Source::profiler) return static_cast<int64_t>(step);
  const std::vector<model::Window>& marks = side.runs[steps.main_run].named_steps;
  return side.profile->first_step +
         (std::ranges::find(marks, steps.main().on_host[step].start, &model::Window::start) - marks.begin());
}

}  // namespace

model::Statements slow_step_notes(const model::Side& side, const SideSteps& steps, const CallPaths& paths) {
  const Steps& main = steps.main();
  const auto time_of = [&](size_t step) { return 1.0 * (main.on_gpu[step].end - main.on_gpu[step].start); };
  std::vector<double> times;
  for (size_t step = main.warm_up; step < main.on_gpu.size(); ++step) times.push_back(time_of(step));
  std::ranges::sort(times);
  const double usual = times[(times.size() - 1) / 2];
  const double least = std::max(kSlowStep * usual, usual + kLeastPartOfAll * usual * times.size());
  if (times.size() < kFewestSteps || times[times.size() - 1 - kMostSlowSteps] > least) return {};

  const SidePaces timed = paces_of(side, steps);
  model::Statements notes;
  for (size_t step = main.warm_up; step < main.on_gpu.size(); ++step) {
    const double excess = time_of(step) - usual;
    // Tracing has stalls of its own.
    const auto stalls_there = [&](const Pace& pace) {
      const auto next = std::ranges::upper_bound(pace.steps, step + 1.0) - pace.steps.begin();
      const auto last = static_cast<size_t>(std::min<ptrdiff_t>(next + 1, std::ssize(pace.steps) - 1));
      const auto first = static_cast<size_t>(std::max<ptrdiff_t>(next - 3, 0));
      return pace.times[last] - pace.times[first] > usual * (pace.steps[last] - pace.steps[first]) + excess / 2;
    };
    const bool recurs =
        main.cycle > 1 && ((step >= main.cycle && time_of(step - main.cycle) > least) ||
                           (step + main.cycle < main.on_gpu.size() && time_of(step + main.cycle) > least));
    if (time_of(step) <= least || recurs || timed.paces.empty() || !std::ranges::all_of(timed.paces, stalls_there))
      continue;
    const model::Run& trace = side.runs[steps.main_run];
    notes.push_back(state(model::Note::slow_step, model::kNumber(number_of(side, steps, step)),
                          model::kTime(time_of(step)), model::kTime(usual),
                          model::kernel_named(busy_function(trace, paths, main, step, excess))));
  }
  return notes;
}

}  // namespace cuwhy::explain
