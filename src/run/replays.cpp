#include "run/replays.h"

#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/process.h"
#include "run/cupti_choice.h"
#include "run/installation.h"
#include "store/facts.h"
#include "wire/counterparts.h"
#include "wire/log.h"
#include "wire/replay_steps.h"

namespace cuwhy::run {
namespace {

static_assert(+wire::kCode == model::kCode && +wire::kShape == model::kShape && +wire::kScalars == model::kScalars &&
              +wire::kData == model::kData && +wire::kPlacement == model::kPlacement);

constexpr size_t kMostFailures = 12;
// For a launch whose time is not known. The replay allows a kernel a hundred times as long.
constexpr double kAssumedKernelTime = 0.3e9;
constexpr double kMostReplaySeconds = 300, kMostLaunchesInReplay = 3000;

std::string word_of(const ReplayStep& step) {
  std::string word = step.name;
  for (size_t i = 0; i < step.swaps.size(); ++i) word += fmt::format("{}{}", i == 0 ? ':' : ',', step.swaps[i]);
  return word;
}

bool reads_counters(const ReplayStep& step) {
  return step.name == wire::kCountStep || step.name == wire::kCountersStep || step.name == wire::kStallsStep;
}

std::string reason_for(const ProcessResult& result, const store::ReplayProgress& progress) {
  if (!progress.failure.empty()) return progress.failure;
  if (result.signal == SIGALRM || result.timed_out) return "the kernel did not end";
  if (result.signal != 0)
    return fmt::format("the replay was killed by signal {} ({})", result.signal, strsignal(result.signal));
  return fmt::format("the replay exited with status {}", result.status);
}

// What cannot work after this step has failed.
void drop_dependants(const ReplayStep& failed, const std::string& reason, std::vector<ReplayStep>& steps) {
  if (reason == wire::kNoPermission) std::erase_if(steps, reads_counters);
  if (failed.name != wire::kTryStep) return;
  std::erase_if(steps, [&](ReplayStep& step) {
    const bool on_plain = failed.swaps[0] == 0 && (step.name == wire::kWritesStep || step.name == wire::kScalarsStep ||
                                                   step.name == wire::kNudgeStep);
    if (step.name == wire::kNudgeStep) return on_plain || step.swaps[0] == failed.swaps[0];
    if (step.name == wire::kCoversStep) return std::ranges::count(step.swaps, failed.swaps[0]) > 0;
    return (std::erase(step.swaps, failed.swaps[0]) > 0 && step.swaps.empty()) || on_plain;
  });
}

}  // namespace

std::vector<ReplayStep> counter_steps(const std::vector<model::Swap>& swaps) {
  return {{wire::kCountStep, swaps}, {wire::kCountersStep, swaps}, {wire::kStallsStep, swaps}};
}

void replay(const std::array<fs::path, 2>& capsules, std::vector<ReplayStep> steps, model::Experiment& experiment) {
  const double known_time = std::ranges::max(experiment.program_times);
  const double expected = known_time > 0 ? known_time : kAssumedKernelTime;
  while (!steps.empty() && experiment.failures.size() < kMostFailures) {
    const TempDir folder;
    const fs::path results = folder.path() / "results";
    ProcessSpec spec{
        .arguments = {find_replay(), results, capsules[0], capsules[1], std::to_string(expected)},
        .environment = {{wire::kCuptiVariable, find_cupti()}},
        .timeout = std::chrono::duration<double>(kMostReplaySeconds + kMostLaunchesInReplay * expected * 1e-9)};
    std::ranges::transform(steps, std::back_inserter(spec.arguments), word_of);
    const ProcessResult result = run_process(spec);
    const store::ReplayProgress progress =
        store::add_replay_results(fs::exists(results) ? read_file(results) : "", experiment);
    if (progress.begun == 0) fail("{}", reason_for(result, progress));
    const ReplayStep last = steps.at(progress.begun - 1);
    steps.erase(steps.begin(), steps.begin() + progress.begun);
    if (progress.ended == progress.begun) continue;
    if (reads_counters(last) && progress.begun > 1 && progress.failure != wire::kNoPermission) {
      steps.insert(steps.begin(), last);  // CUPTI's profilers do not promise to follow one another in a process
      continue;
    }
    experiment.failures.push_back({word_of(last), reason_for(result, progress)});
    drop_dependants(last, experiment.failures.back().reason, steps);
  }
}

void trim_capsule(const fs::path& capsule) {
  const TempDir folder;
  const fs::path journal = folder.path() / "journal";
  write_file(journal, "");
  const uintmax_t size = fs::file_size(capsule);
  const int64_t started = now_ns();
  for (uintmax_t trials = 0;; trials = fs::file_size(journal)) {
    const std::chrono::duration<double> left(kMostReplaySeconds - (now_ns() - started) * 1e-9);
    const ProcessResult result =
        run_process({.arguments = {find_replay(), wire::kTrimOption, capsule, journal}, .timeout = left});
    if (result.ok()) return;
    fs::resize_file(capsule, size);
    if (result.timed_out || fs::file_size(journal) == trials) return;
  }
}

std::string_view name_of(wire::Place place) {
  return std::array{"device", "host", "peer", "managed"}.at(static_cast<size_t>(place));
}

}  // namespace cuwhy::run
