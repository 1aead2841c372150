#include "investigate/advise.h"

#include <future>

#include "base/error.h"
#include "base/text.h"
#include "investigate/exhibits.h"
#include "investigate/interventions.h"
#include "investigate/recordings.h"
#include "investigate/sources.h"
#include "investigate/step_plan.h"
#include "model/names.h"
#include "run/gpu_hold.h"
#include "sass/flow/indirect.h"
#include "wire/replay_steps.h"

namespace cuwhy::investigate {
namespace {

class AdviceMeasurement {
 public:
  AdviceMeasurement(const std::vector<std::string>& command, const std::string& shown, const run::RunOptions& options,
                    const ExperimentOptions& experiments, const Progress& progress)
      : options_(options),
        experiments_(experiments),
        progress_(progress),
        recording_{.sides = {{shown}}, .range = options.range},
        subject_("the command", command, options, side()) {}

  model::Recording measure() {
    progress_("tracing the first start", -1);
    hold_.add(subject_.start_first(enough_to_trace(options_)));
    const explain::FoundSteps steps = plan_steps(recording_, std::array{&subject_});
    progress_("timing it", elapsed());
    subject_.run(model::Pass::clock);
    start_seconds_ = side().runs.back().process_time * 1e-9;
    if (experiments_.wanted && !subject_.broken()) {
      explain::WantedForAdvice wanted = explain::wanted_for_advice(recording_);
      if (!wanted.changes.empty() && affords(start_seconds_)) {
        progress_(fmt::format("trying {} in the running program", counted(wanted.changes.size(), "change")),
                  start_seconds_);
        intervene_in_calls(recording_, 0, subject_, steps.sides[0], wanted.changes);
      }
      if (experiments_.counters && !wanted.replays.empty() && affords(start_seconds_ + kReplaySeconds))
        replay(wanted.replays);
    }
    add_sources(recording_);
    return std::move(recording_);
  }

 private:
  using Replay = explain::WantedForAdvice::Replay;

  // The promise is four plain runs and 10 s.
  static constexpr double kPlainRuns = 4, kSpareSeconds = 10, kReplaySeconds = 3;

  model::Side& side() { return recording_.sides[0]; }
  double elapsed() const { return (now_ns() - started_) * 1e-9; }
  bool affords(double seconds) const {
    return elapsed() + seconds <= kPlainRuns * start_seconds_ + kSpareSeconds && elapsed() <= options_.budget_seconds;
  }

  void replay(std::vector<Replay>& replays) {
    progress_(fmt::format("capturing {}", counted(replays.size(), "kernel")), start_seconds_);
    std::vector<run::CaptureRequest> requests;
    run::Disassembly work;
    for (const auto& [experiment, own] : replays) {
      requests.push_back({experiment.symbols[0], false, experiment.launches[0], experiments_.most_bytes});
      for (const model::KernelCode& code : side().code) {
        if (own && code.symbol == experiment.symbols[0]) subject_.add_kernel(work, code);
      }
    }
    std::vector<std::string> problems;
    auto listings = std::async(std::launch::async, [&] { return work.run(problems); });
    const TempDir folder(run::kSharedFolderVariable);
    std::vector<run::Captured> captured;
    try {
      captured = subject_.capture(requests, folder.path());
    } catch (const Error&) {
      captured.assign(replays.size(), {.refusal = "the program did not run again"});
    }
    for (size_t index = 0; index < replays.size() && (index == 0 || affords(kReplaySeconds)); ++index) {
      model::Experiment& experiment = recording_.experiments.emplace_back(std::move(replays[index].experiment));
      progress_("replaying " + printable(model::short_name(model::demangle(experiment.symbols[0]))), -1);
      read_counters(captured[index], replays[index].own, experiment);
      if (std::ranges::count(experiment.failures, wire::kNoPermission, &model::FailedStep::reason) > 0) break;
    }
    for (auto& [identity, listing] : listings.get()) side().listings.push_back(std::move(listing));
    std::ranges::copy(problems, std::back_inserter(side().runs[0].problems));
  }

  // Of a library's kernel, only the traffic is of use.
  static void read_counters(const run::Captured& captured, bool own, model::Experiment& experiment) {
    try {
      if (captured.capsule.empty()) fail("it was not captured, because {}", captured.refusal);
      run::replay({captured.capsule, captured.capsule},
                  own ? run::counter_steps({0}) : std::vector<run::ReplayStep>{{wire::kCountersStep, {0}}}, experiment);
    } catch (const Error& error) {
      experiment.refusal = error.what();
    }
  }

  const run::RunOptions& options_;
  const ExperimentOptions& experiments_;
  const Progress& progress_;
  model::Recording recording_;
  run::Subject subject_;
  run::GpuHold hold_;
  int64_t started_ = now_ns();
  double start_seconds_ = 0;
};

}  // namespace

model::Recording measure_for_advice(const std::vector<std::string>& command, const std::string& shown,
                                    const run::RunOptions& options, const ExperimentOptions& experiments,
                                    const Progress& progress) {
  return AdviceMeasurement(command, shown, options, experiments, progress).measure();
}

model::AdviceReport advise_on(model::Recording& recording, bool with_timelines) {
  add_occupancy(recording);
  explain::IndirectAccesses indirect;
  for (const model::Listing& listing : recording.sides.back().listings)
    indirect[listing.identity] = sass::indirect_accesses(listing);
  model::AdviceReport report = explain::advise(recording, indirect);
  if (!with_timelines) return report;
  model::Overview shown;
  add_exhibits(recording, shown);
  if (recording.sides.size() == 1) report.charts = shown.charts;
  for (model::Timeline& timeline : shown.timelines) {
    if (std::exchange(timeline.side, 0) + 1 == recording.sides.size()) report.timelines.push_back(std::move(timeline));
  }
  return report;
}

}  // namespace cuwhy::investigate
