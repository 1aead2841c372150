#include "investigate/experiments.h"

#include <bit>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "explain/proof/swaps.h"
#include "explain/work/agreement.h"
#include "explain/work/kernel_work.h"
#include "explain/work/printed.h"
#include "model/names.h"
#include "sass/containers/cubin.h"
#include "sass/flow/traits.h"
#include "wire/counterparts.h"
#include "wire/replay_steps.h"

namespace cuwhy::investigate {
namespace {

using model::Swap;

// Each batch costs one more run of both programs, and its capsules lie on disk together.
constexpr size_t kKernelsInBatch = 12;

uint32_t alignment_of(const wire::Capsule& capsule) {
  uint64_t bits = 128;
  for (const wire::Slot& slot : wire::pointer_slots(capsule)) {
    const wire::Buffer& buffer = capsule.buffers[slot.buffer];
    if (slot.within < buffer.size) bits |= buffer.address + slot.within;
  }
  return 1U << std::countr_zero(bits);
}

// Memory is always a factor, since its two copies cannot be known to be alike before they are replayed.
std::vector<Swap> units_of(const wire::Capsule& before, const wire::Capsule& after, const wire::Counterparts& pairs) {
  Swap factors = model::kData;
  if (pairs.fit != wire::Fit::bytes || code_of(before).identity != code_of(after).identity) factors |= model::kCode;
  if (before.shape != after.shape) factors |= model::kShape;
  if (pairs.scalars_differ || pairs.fit == wire::Fit::none) factors |= model::kScalars;
  if (!pairs.moved.empty()) factors |= model::kPlacement;
  if (pairs.fit == wire::Fit::none) return {factors};

  // One side's sizes would run past the other's buffers.
  const Swap problem = pairs.same_sizes ? 0 : factors & (model::kData | model::kShape | model::kScalars);
  const Swap signature = pairs.fit == wire::Fit::pointers ? model::kCode | model::kScalars : 0;
  std::vector<Swap> units;
  for (const Swap tie : {(problem & signature) != 0 ? problem | signature : problem, signature}) {
    if (tie == 0 || (tie & factors) != tie) continue;
    units.push_back(tie);
    factors ^= tie;
  }
  for (; factors != 0; factors &= factors - 1) units.push_back(factors & -factors);
  std::ranges::sort(units);
  return units;
}

void describe_pair(const wire::Capsule& before, const wire::Capsule& after, model::Experiment& experiment) {
  const wire::Counterparts pairs(before, after);
  experiment.units = units_of(before, after, pairs);
  experiment.has_scalars = pairs.has_scalars;
  experiment.same_sizes = pairs.same_sizes;
  experiment.alignments = {alignment_of(before), alignment_of(after)};
  experiment.unsaved_variables =
      std::ranges::any_of(before.buffers, [](const wire::Buffer& buffer) { return buffer.input.empty(); });
  const auto has_variables = [](const wire::Capsule& capsule) {
    return std::ranges::any_of(capsule.buffers, [](const wire::Buffer& buffer) {
      return !buffer.symbol.empty() && !buffer.symbol.starts_with('$');
    });
  };
  experiment.interchangeable = before.symbol == after.symbol && before.parameters == after.parameters &&
                               pairs.same_sizes && experiment.other_launch() == model::kCode &&
                               !has_variables(before) && !has_variables(after);
  const std::vector<wire::Region> regions = wire::regions_of(after);
  for (const auto& [ours, theirs] : pairs.moved) {
    experiment.moved.push_back({std::ranges::find(regions, theirs, &wire::Region::buffer)->name,
                                after.buffers[theirs].size,
                                {std::string(run::name_of(before.buffers[ours].place)),
                                 std::string(run::name_of(after.buffers[theirs].place))}});
  }
}

bool has_doubled_buffer(const wire::Capsule& before, const wire::Capsule& after) {
  return std::ranges::any_of(wire::Counterparts(before, after).buffers, [&](const auto& pair) {
    return after.buffers[pair.second].size == 2 * before.buffers[pair.first].size;
  });
}

// Every mix of the units if the time is to be explained. Otherwise only those that the work check reads.
std::vector<Swap> swaps_for(const model::Experiment& experiment, bool timed) {
  const Swap all = experiment.all();
  const Swap launch = experiment.other_launch();
  std::vector<Swap> swaps;
  for (Swap swap = 0; swap <= all; ++swap) {
    const bool whole_units =
        std::ranges::all_of(experiment.units, [&](Swap unit) { return (swap & unit) == 0 || (swap & unit) == unit; });
    const bool for_work = swap == 0 || swap == all || swap == launch || swap == (launch & ~model::kScalars) ||
                          swap == model::kScalars || swap == (all ^ model::kScalars);
    if ((swap & ~all) == 0 && whole_units && (timed || for_work)) swaps.push_back(swap);
  }
  return swaps;
}

// TF32 has the mantissa of f16, and nothing is moved further than bf16.
Swap nudged_type(const model::Experiment& experiment) {
  const std::string narrowest = explain::narrowest_of(explain::types_of(experiment));
  const std::string_view type = narrowest == "tf32" ? "f16" : narrowest == "fp8" ? "bf16" : std::string_view(narrowest);
  return std::ranges::find(wire::kNudgedTypes.begin(), wire::kNudgedTypes.end() - 1, type) - wire::kNudgedTypes.begin();
}

// Swaps that share memory follow one another, since memory is slow to set up.
std::vector<run::ReplayStep> steps_for(const explain::WantedExperiment& wanted, bool counters) {
  const auto& [experiment, timed, counted] = wanted;
  std::map<Swap, std::vector<Swap>> by_memory;
  for (const Swap swap : swaps_for(experiment, timed))
    by_memory[swap & (model::kData | model::kPlacement)].push_back(swap);
  std::vector<run::ReplayStep> steps;
  const Swap launch = experiment.other_launch();
  for (const auto& [memory, swaps] : by_memory) {
    for (const Swap swap : swaps) steps.push_back({wire::kTryStep, {swap}});
    if (timed) steps.push_back({wire::kTimeStep, swaps});
    // Stale results can hide that one side's code, in the other's shape or with its counts, does only part of the work.
    const Swap own_launch = memory | ((memory & model::kData) != 0 ? experiment.all() & ~model::kPlacement : 0);
    for (const Swap swap : swaps) {
      if (timed && (launch & model::kCode) != 0 && experiment.mixes_launches(swap))
        steps.push_back({wire::kCoversStep, {own_launch, swap}});
    }
    if (memory != 0 || (launch & (model::kCode | model::kShape)) == 0) continue;
    steps.insert(
        steps.end(),
        {{wire::kInputsStep}, {wire::kNudgeStep, {launch, nudged_type(experiment)}}, {wire::kWritesStep, {launch}}});
    if (std::ranges::count(experiment.units, model::kScalars) > 0) steps.push_back({wire::kScalarsStep, {launch}});
  }
  if (!counters || !timed) return steps;
  const std::vector<run::ReplayStep> all_counters = run::counter_steps({experiment.all(), 0});
  steps.insert(steps.end(), all_counters.begin(), counted ? all_counters.end() : all_counters.begin() + 1);
  return steps;
}

// One kernel's two capsules, and the experiment that is made on them. Whatever goes wrong becomes its refusal.
class ReplayJob {
 public:
  ReplayJob(const std::array<run::Captured, 2>& captured, explain::WantedExperiment& wanted,
            model::Recording& recording)
      : wanted_(wanted), capsules_{captured[0].capsule, captured[1].capsule} {
    unless_refused([&] {
      for (const run::Captured& side : captured) {
        if (side.capsule.empty()) fail("it was not captured, because {}", side.refusal);
      }
      const run::OpenCapsule before(capsules_[0]), after(capsules_[1]);
      describe_pair(*before, *after, experiment());
      for (const size_t side : {0, 1}) {
        const model::Listing* listing = listing_of(side == 0 ? *before : *after, recording.sides[side].listings);
        if (listing != nullptr) experiment().traits[side] = sass::traits_of(*listing);
      }
      // That replay would only fault, which takes seconds.
      if (!wanted.timed && explain::turned_to_doubles(experiment()) && has_doubled_buffer(*before, *after))
        fail("its code would run past the before side's buffers");
      for (const wire::Buffer& buffer : before->buffers) bytes_ += buffer.size;
      for (const size_t axis : {0, 1, 2}) threads_ *= 1.0 * before->shape.grid[axis] * before->shape.block[axis];
    });
  }

  model::Experiment& experiment() const { return wanted_.experiment; }

  // A context, and the memory with its backup.
  uint64_t gpu_bytes() const { return (uint64_t{512} << 20) + 2 * bytes_; }

  // For a job that is not timed. It may fail only for want of memory, or because the GPU admits one process at a time,
  // so any failure but a fault is left for finish() to meet again.
  void replay_beside_others() {
    const model::Experiment fresh = experiment();
    unless_refused([&] { run::replay(capsules_, steps_for(wanted_, false), experiment()); });
    const auto is_its_own = [](const model::FailedStep& failure) {
      return contains_any(failure.reason, {"ILLEGAL", "MISALIGNED"});
    };
    replayed_ = experiment().refusal.empty() && std::ranges::all_of(experiment().failures, is_its_own);
    if (!replayed_) experiment() = fresh;
  }

  // With the GPU to itself.
  void finish(bool counters) {
    unless_refused([&] {
      if (!replayed_) run::replay(capsules_, steps_for(wanted_, counters), experiment());
      if (explain::may_be_cold(experiment())) time_cold();
      // On buffers of other sizes, fewer working threads would be no fault.
      const bool may_differ =
          (experiment().other_launch() & (model::kCode | model::kShape)) != 0 &&
          (experiment().same_sizes || explain::output_holds(experiment(), experiment().other_launch()));
      if (counters && !wanted_.timed && may_differ && !explain::outputs_settle_the_work(experiment(), threads_))
        run::replay(capsules_, {{wire::kCountStep, {experiment().all(), 0}}}, experiment());
    });
  }

 private:
  // It stands if it comes closer to the program.
  void time_cold() {
    std::vector<run::ReplayStep> steps;
    for (run::ReplayStep& step : steps_for(wanted_, false)) {
      std::erase_if(step.swaps, [&](Swap swap) { return entry_for(experiment().timings, swap) == nullptr; });
      if (step.name == wire::kTimeStep && !step.swaps.empty()) steps.push_back({wire::kColdStep, step.swaps});
    }
    model::Experiment cold = experiment();
    cold.timings.clear();
    cold.cold = true;
    run::replay(capsules_, steps, cold);
    if (explain::infidelity(cold) < explain::infidelity(experiment())) experiment() = std::move(cold);
  }

  void unless_refused(const std::function<void()>& action) const {
    try {
      if (experiment().refusal.empty()) action();
    } catch (const Error& error) {
      experiment().refusal = error.what();
    }
  }

  explain::WantedExperiment& wanted_;
  std::array<fs::path, 2> capsules_;
  uint64_t bytes_ = 0;
  double threads_ = 1;
  bool replayed_ = false;
};

// Most of a replay's time goes into starting it and comparing memory on the host. Together they take no more of the
// GPU's memory than one of the largest size may.
void replay_together(std::span<ReplayJob> typical, std::span<ReplayJob> firsts, uint64_t most_bytes) {
  std::vector<ReplayJob*> jobs;
  for (const std::span<ReplayJob> some : {typical, firsts}) {
    for (ReplayJob& job : some) jobs.push_back(&job);
  }
  if (jobs.size() < 2) return;
  const uint64_t largest = std::ranges::max(jobs, {}, &ReplayJob::gpu_bytes)->gpu_bytes();
  parallel_for(jobs.size(), std::max<uint64_t>(2 * most_bytes / largest, 1),
               [&](size_t i) { jobs[i]->replay_beside_others(); });
}

bool print_different_results(const model::Recording& recording) {
  using enum model::PrintedComparison::Outcome;
  const auto outcome = explain::compare_printed(recording).outcome;
  return outcome == differ || outcome == non_finite;
}

// One that now times a kernel takes the place of that which only checked its work.
void keep_experiment(model::Experiment experiment, model::Recording& recording) {
  const auto earlier = std::ranges::find_if(recording.experiments, [&](const model::Experiment& made) {
    return made.symbols == experiment.symbols && made.of_first_launches == experiment.of_first_launches;
  });
  if (earlier == recording.experiments.end()) {
    recording.experiments.push_back(std::move(experiment));
  } else if (!experiment.timings.empty()) {
    *earlier = std::move(experiment);
  }
}

std::vector<run::Captured> capture_side(const run::Subject& subject, size_t side,
                                        std::span<const explain::WantedExperiment> batch, uint64_t most_bytes,
                                        const fs::path& folder, std::optional<model::Run>* timed_run,
                                        const StretchChecks& stretches) {
  std::vector<run::CaptureRequest> requests;
  for (const auto& [experiment, timed, counted] : batch)
    requests.push_back({experiment.symbols[side], false, experiment.launches[side], most_bytes});
  try {
    return subject.capture(requests, folder, timed_run, stretches.requests(side));
  } catch (const Error&) {
    return {batch.size(), {.refusal = "the program did not run again"}};
  }
}

// Where few kernels changed, their first launches are captured too, in case that their later inputs differ.
void add_first_launches(std::vector<explain::WantedExperiment>& batch, const model::Recording& recording) {
  constexpr size_t kMostFirstLaunches = 3;
  std::vector<explain::WantedExperiment> firsts;
  for (const explain::WantedExperiment& wanted : batch) {
    const model::Experiment& typical = wanted.experiment;
    const auto code_on = [&](size_t side) {
      const auto found =
          std::ranges::find(recording.sides[side].code, typical.symbols[side], &model::KernelCode::symbol);
      return found != recording.sides[side].code.end() ? found->identity : 0;
    };
    if (typical.launches[0] > 0 && typical.launches[1] > 0 && code_on(0) != code_on(1))
      firsts.push_back(
          {{.symbols = typical.symbols, .program_times = typical.program_times, .of_first_launches = true}});
  }
  if (firsts.size() <= kMostFirstLaunches) std::ranges::move(firsts, std::back_inserter(batch));
}

}  // namespace

model::KernelCode code_of(const wire::Capsule& capsule) {
  const std::vector<model::KernelCode> kernels = sass::read_cubin(capsule.cubin);
  const auto found = std::ranges::find(kernels, capsule.symbol, &model::KernelCode::symbol);
  if (found == kernels.end()) fail("its code lacks the kernel");
  return *found;
}

const model::Listing* listing_of(const wire::Capsule& capsule, std::vector<model::Listing>& known) {
  const model::KernelCode code = code_of(capsule);
  if (const model::Listing* found = find_listing(known, code.identity)) return found;
  run::Disassembly work;
  work.add(capsule.symbol, [&] { return capsule.cubin; }, code);
  std::vector<std::string> problems;
  auto listings = work.run(problems);
  return listings.empty() ? nullptr : &known.emplace_back(std::move(listings.begin()->second));
}

void run_experiments(std::vector<explain::WantedExperiment> wanted, StretchChecks& stretches,
                     model::Recording& recording, const std::array<const run::Subject*, 2>& subjects,
                     const ExperimentOptions& options, const ExperimentHooks& hooks) {
  const auto& [progress, has_time, before_replays, timed_runs] = hooks;
  bool counters = options.counters;
  for (size_t first = 0; stretches.any_wanted() || (first < wanted.size() && (first == 0 || has_time()));
       first += kKernelsInBatch) {
    const size_t count = std::min(kKernelsInBatch, wanted.size() - first);
    std::vector<explain::WantedExperiment> batch(wanted.begin() + first, wanted.begin() + first + count);
    add_first_launches(batch, recording);
    progress(count > 0 ? fmt::format("capturing {}", counted(count, "kernel")) : "capturing the launches that changed");
    const std::shared_ptr<CaptureFolders> folders(
        new CaptureFolders{TempDir(run::kSharedFolderVariable), TempDir(run::kSharedFolderVariable)});
    std::array<std::vector<run::Captured>, 2> captured;
    for (const size_t side : {0, 1}) {
      captured[side] = capture_side(*subjects[side], side, batch, options.most_bytes, (*folders)[side].path(),
                                    first == 0 && timed_runs != nullptr ? &(*timed_runs)[side] : nullptr, stretches);
    }
    before_replays();
    if (stretches.any_wanted()) {
      progress("checking the work of the launches that changed");
      stretches.compare(folders, recording);
      if (explain::work_differs(recording)) return;
    }
    const auto jobs_for = [&](size_t begin, size_t end) {
      std::vector<ReplayJob> jobs;
      for (size_t i = begin; i < end; ++i)
        jobs.emplace_back(std::array{captured[0][i], captured[1][i]}, batch[i], recording);
      return jobs;
    };
    std::vector<ReplayJob> firsts = jobs_for(count, batch.size());
    // Those that are timed come first, one by one. The rest come all at once.
    for (size_t next = 0; next < count && (first + next < kAlwaysReplayed || has_time());) {
      const size_t end = batch[next].timed ? next + 1 : count;
      progress(end - next > 1
                   ? fmt::format("checking the work of {}", counted(end - next, "kernel"))
                   : "replaying " + printable(model::short_name(model::demangle(batch[next].experiment.symbols[1]))));
      // After different results the first launches are most likely wanted, so they do not wait for the typical ones.
      const bool with_firsts = !batch[next].timed && !firsts.empty() && print_different_results(recording);
      std::vector<ReplayJob> jobs = jobs_for(std::exchange(next, end), end);
      replay_together(jobs, with_firsts ? firsts : std::span<ReplayJob>(), options.most_bytes);
      for (ReplayJob& job : jobs) {
        job.finish(counters);
        if (std::ranges::count(job.experiment().failures, wire::kNoPermission, &model::FailedStep::reason) > 0)
          counters = false;
        keep_experiment(std::move(job.experiment()), recording);
      }
    }
    for (ReplayJob& job : firsts) {
      const auto typical =
          std::ranges::find(recording.experiments, job.experiment().symbols, &model::Experiment::symbols);
      if (typical == recording.experiments.end() || !explain::wants_first_launches(*typical)) continue;
      job.finish(false);
      keep_experiment(std::move(job.experiment()), recording);
    }
  }
}

}  // namespace cuwhy::investigate
