#include "investigate/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <map>
#include <random>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "explain/explain.h"
#include "explain/measure/side_view.h"
#include "explain/work/printed.h"
#include "investigate/interventions.h"
#include "investigate/recordings.h"
#include "investigate/sources.h"
#include "investigate/step_plan.h"
#include "run/gpu_hold.h"
#include "stats/stopping.h"

namespace cuwhy::investigate {
namespace {

using model::Pass;

// Three are the fewest that give a usable interval, for the span and for each kernel.
constexpr size_t kFewestRepeats = 3;
// Kernel times are repeated unless nothing moved, or the change is far beyond any noise and
// the first timelines miss the clock's spans by only a small part of the change.
constexpr double kPlainChange = 1.2, kSmallPartOfChange = 0.1;

// Up to this time for a pair of starts, all passes and five pairs take less than six plain runs and 10 s. A program
// that takes longer gets as few starts as will settle the verdict.
constexpr double kQuickPairSeconds = 1.2;

// Of processor time. Kernels are disassembled, those that matter most first, until this is spent.
constexpr double kDisassemblySeconds = 10;

// Disassembles in the background, from now on.
class PendingListings {
 public:
  explicit PendingListings(const run::Disassembly& work)
      : slow_(work.cost() > 0),
        listings_(std::async(std::launch::async, [this, work] { return work.run(problems_); })) {}

  // Only the first call does anything.
  void keep(model::Recording& recording, const Progress& progress) {
    if (!listings_.valid()) return;
    if (slow_) progress("reading machine code", -1);
    const auto listings = listings_.get();
    for (model::Side& side : recording.sides) {
      for (const auto& [identity, listing] : listings) {
        if (std::ranges::count(side.code, identity, &model::KernelCode::identity) > 0 &&
            find_listing(side.listings, identity) == nullptr)
          side.listings.push_back(listing);
      }
      std::ranges::copy(problems_, std::back_inserter(side.runs[0].problems));
    }
  }

 private:
  bool slow_;
  std::vector<std::string> problems_;
  std::future<std::map<uint64_t, model::Listing>> listings_;
};

run::RunOptions with_prelude(run::RunOptions options, const std::string& prelude) {
  options.prelude = prelude;
  return options;
}

class Measurement {
 public:
  Measurement(const std::string& before, const std::string& after, const CompareOptions& options,
              const Progress& progress)
      : options_(options),
        progress_(progress),
        recording_{.sides = {{before}, {after}},
                   .paired = true,
                   .range = options.run.range,
                   .threshold = options.threshold,
                   .measure = options.measure,
                   .pairs = options.pairs},
        subjects_{run::Subject("the before command", {"/bin/sh", "-c", options.preludes[0] + before},
                               with_prelude(options.run, options.preludes[0]), recording_.sides[0]),
                  run::Subject("the after command", {"/bin/sh", "-c", options.preludes[1] + after},
                               with_prelude(options.run, options.preludes[1]), recording_.sides[1])} {}

  model::Recording measure() {
    progress_("tracing the first start", -1);
    for (run::Subject& subject : subjects_) hold_.add(subject.start_first(enough_to_trace(options_.run)));
    pair_seconds_ = elapsed();
    for (size_t side = 0; side < 2 && options_.on_loaded; ++side)
      options_.on_loaded(side, subjects_[side].loaded_files());
    steps_ = plan_steps(recording_, both());
    time_pair(stats::kFewestPairsToStop);
    quick_ = pair_seconds_ <= kQuickPairSeconds && !options_.run.stop_early;
    // No number of runs compares a program that is broken, or that does its work only once.
    const std::optional<model::Statement> doubt = timing().doubt;
    const bool futile =
        subjects_[0].broken() || subjects_[1].broken() || (doubt && doubt->is(model::Note::uneven_runs));
    if (!futile) investigate();
    PendingListings(code_to_read({})).keep(recording_, progress_);
    add_sources(recording_);
    recording_.printed = explain::compare_printed(recording_);
    return std::move(recording_);
  }

 private:
  void investigate() {
    if (quick_) {
      retrace();
      if (traced_in_full()) run_pair(Pass::timeline, "tracing the GPU", stats::kFewestPairsToStop);
    }
    // Different work settles the verdict, and the ratio is then only for information.
    bool different = explain::work_differs(recording_);
    if (!different && !quick_ && timing().of_step && recording_.range.empty() && pairs_ < options_.max_runs) {
      experiment(true);
      if (wants_stretches()) experiment(true);
      different = explain::work_differs(recording_);
    }
    recording_.bound = time_pairs(!different ? SIZE_MAX : quick_ ? kFewestRepeats : stats::kFewestSlowPairs);
    if (different) return;
    if (!quick_ && first_trace_was_cold() && affords(1)) retrace();
    const bool repeat = quick_ && traced_in_full() && !one_timeline_will_do();
    const size_t timelines = std::min(kFewestRepeats, options_.max_runs);
    for (size_t done = 1; repeat && done < timelines && affords(1); ++done)
      run_pair(Pass::timeline, "tracing the GPU again", timelines - done);
    experiment(false);
    if (wants_stretches()) experiment(false);
    if (options_.experiments.wanted && timing().moved() && !explain::work_differs(recording_)) {
      run_interventions(
          recording_, {&subjects_[0], &subjects_[1]}, [&](const std::string& step) { progress_(step, -1); },
          [&](size_t starts) { return affords((starts + 1) / 2); });
    }
  }

  // What the first replays showed may call for others.
  bool wants_stretches() const {
    return options_.experiments.wanted && (!recording_.experiments.empty() || !recording_.stretches.empty()) &&
           !explain::wanted_stretches(explain::Analysis(recording_)).empty();
  }

  // With `timed`, the start that captures goes on to time its steps, and so counts as a pair.
  void experiment(bool timed) {
    if (!options_.experiments.wanted) return;
    // Nothing may run beside a timed start, so the code is read first. What it shows spares replays.
    if (timed) {
      PendingListings(code_to_read({})).keep(recording_, progress_);
      if (!recording_.sides[0].listings.empty()) add_studies(recording_, explain::Analysis(recording_).whole, false);
    }
    if ((!recording_.experiments.empty() || !recording_.stretches.empty()) && !affords(1)) return;
    std::vector<explain::WantedExperiment> wanted;
    {
      const explain::Analysis analysis(recording_);
      wanted = explain::wanted_experiments(analysis, timed);
      stretches_.want(explain::wanted_stretches(analysis));
    }
    PendingListings listings(code_to_read(wanted));
    if (timed) listings.keep(recording_, progress_);
    std::array<std::optional<model::Run>, 2> runs;
    run_experiments(std::move(wanted), stretches_, recording_, {&subjects_[0], &subjects_[1]}, options_.experiments,
                    {.progress = [&](const std::string& step) { progress_(step, -1); },
                     .has_time = [&] { return affords(0); },
                     .before_replays = [&] { listings.keep(recording_, progress_); },
                     .timed_runs = timed ? &runs : nullptr});
    listings.keep(recording_, progress_);
    if (!timed || !has_enough_steps(runs[0], 0) || !has_enough_steps(runs[1], 1)) return;
    for (const size_t side : {0, 1}) recording_.sides[side].runs.push_back(std::move(*runs[side]));
    ++pairs_;
  }

  // All runs are compared on the steps that they share, so one whose captures came late would spoil the others.
  bool has_enough_steps(const std::optional<model::Run>& run, size_t side) const {
    const auto pace = run ? explain::pace_of_run(*run, steps_.sides[side]) : std::nullopt;
    const explain::StepRange others = explain::paces_of(recording_.sides[side], steps_.sides[side]).steady;
    return pace && std::min(pace->steps.back(), others.last()) - pace->warm_up(others.first) >= others.length / 2;
  }

  // The code that changed, and that which is sure to be replayed, unless it has been read.
  run::Disassembly code_to_read(std::span<const explain::WantedExperiment> wanted) {
    run::Disassembly work;
    const explain::CodePairs changed =
        std::exchange(changed_code_read_, true) ? explain::CodePairs() : explain::changed_code(recording_);
    for (size_t i = 0; i < changed.size() && (i == 0 || work.cost() < kDisassemblySeconds); ++i) {
      subjects_[0].add_kernel(work, changed[i].first);
      subjects_[1].add_kernel(work, changed[i].second);
    }
    for (const auto& [experiment, timed, counted] : wanted.first(std::min(wanted.size(), kAlwaysReplayed))) {
      for (const size_t side : {0, 1}) {
        const model::Side& own = recording_.sides[side];
        const auto found = std::ranges::find(own.code, experiment.symbols[side], &model::KernelCode::symbol);
        if (found != own.code.end() && find_listing(own.listings, found->identity) == nullptr)
          subjects_[side].add_kernel(work, *found);
      }
    }
    return work;
  }

  std::array<run::Subject*, 2> both() { return {&subjects_[0], &subjects_[1]}; }
  double elapsed() const { return (now_ns() - started_) * 1e-9; }
  bool affords(size_t pairs) const { return elapsed() + pairs * pair_seconds_ <= options_.run.budget_seconds; }
  explain::Timing timing() const { return explain::time_sides(recording_, steps_); }
  const model::Run& detail(size_t side) const { return *recording_.sides[side].detail(); }
  bool traced_in_full() const { return !detail(0).trace_closed && !detail(1).trace_closed; }
  double span_of(size_t side) const { return stats::typical(explain::clock_spans(recording_.sides[side])); }

  // The marker stays, so the runs that have been timed still count.
  void retrace() {
    run_pair(Pass::detail, "tracing the host", stats::kFewestPairsToStop);
    steps_ = explain::find_steps(recording_);
  }

  // The first start filled the caches. That matters where the span is to be explained, and its traces miss the change.
  bool first_trace_was_cold() const {
    const explain::Timing now = timing();
    const double change = span_of(1) - span_of(0);
    return !now.of_step && now.moved() && traced_in_full() &&
           std::abs(detail(1).span - detail(0).span - change) > std::abs(change) / 2;
  }

  bool one_timeline_will_do() const {
    const explain::Timing now = timing();
    if (now.change == stats::Change::same) return explain::kernels_stand_still(recording_);
    if (explain::spread(1, now.ratio.estimate) < kPlainChange) return false;
    double missed = 0;
    for (const size_t side : {0, 1})
      missed += std::abs(recording_.sides[side].runs_of(Pass::timeline)[0]->span - span_of(side));
    return missed < kSmallPartOfChange * std::abs(span_of(1) - span_of(0));
  }

  // Of each two pairs, one starts with each side, in random order.
  void run_pair(Pass pass, const std::string& doing, size_t pairs_left) {
    const double in_budget = std::max(options_.run.budget_seconds - elapsed(), pair_seconds_);
    progress_(doing, std::min(pairs_left * pair_seconds_, in_budget));
    const size_t done = recording_.sides[0].runs_of(pass).size();
    size_t& first = first_sides_[pass];
    first = done % 2 == 0 ? random_() % 2 : 1 - first;
    subjects_[first].run(pass);
    subjects_[1 - first].run(pass);
  }

  void time_pair(size_t pairs_left, const std::string& so_far = {}) {
    const double start = elapsed();
    run_pair(Pass::clock, fmt::format("timing pair {}{}", ++pairs_, so_far), pairs_left);
    pair_seconds_ = elapsed() - start;
  }

  // Returns the bound that ended the runs early, if one did.
  std::string time_pairs(size_t enough) {
    const size_t fewest = quick_ ? stats::kFewestPairsToStop : stats::kFewestSlowPairs;
    // By then the noise is known well enough to tell whether more pairs can settle the verdict.
    const size_t patience = (quick_ ? 2 : 1) * stats::kFewestPairsToStop;
    for (; pairs_ < enough;) {
      const explain::Timing now = timing();
      const bool wavers = options_.strict && stats::barely_slower(now.ratio, options_.threshold);
      if (now.settled(options_.threshold, fewest) && !wavers) break;
      const size_t needed =
          std::max<size_t>(stats::more_pairs_needed(now.ratio, options_.threshold).value_or(SIZE_MAX / 2), 1);
      // An estimate of the pairs that are needed is rough.
      const size_t hoped = pairs_ >= patience ? (needed + 1) / 2 : 1;
      if (pairs_ + hoped > options_.max_runs) return fmt::format("--max-runs {}", options_.max_runs);
      if (pairs_ >= std::min(fewest, kFewestRepeats) && !affords(hoped))
        return fmt::format("--budget {}", options_.run.budget_seconds);
      time_pair(
          std::min({std::max(needed, fewest - std::min(pairs_, fewest)), enough - pairs_, options_.max_runs - pairs_}),
          fmt::format(", {}x so far", three_digits(now.ratio.estimate)));
    }
    return {};
  }

  const CompareOptions& options_;
  const Progress& progress_;
  model::Recording recording_;
  std::array<run::Subject, 2> subjects_;
  run::GpuHold hold_;
  StretchChecks stretches_{options_.experiments.most_bytes};
  explain::FoundSteps steps_;
  int64_t started_ = now_ns();
  double pair_seconds_ = 0;
  size_t pairs_ = 0;
  bool quick_ = false, changed_code_read_ = false;
  std::random_device random_;
  std::map<Pass, size_t> first_sides_;
};

}  // namespace

model::Recording measure_both(const std::string& before, const std::string& after, const CompareOptions& options,
                              const Progress& progress) {
  if (options.run.stop_early && options.measure == model::Measure::span)
    fail("--measure span needs whole runs. Leave --stop-early out");
  return Measurement(before, after, options, progress).measure();
}

model::Recording measure_one(const std::vector<std::string>& command, const std::string& shown, size_t runs,
                             const run::RunOptions& options, const Progress& progress) {
  model::Recording recording{.sides = {{shown}}, .range = options.range};
  run::Subject subject("the command", command, options, recording.sides[0]);
  progress("tracing the first start", -1);
  run::GpuHold hold;
  hold.add(subject.start_first(enough_to_trace(options)));
  plan_steps(recording, std::array{&subject});
  const model::Side& side = recording.sides[0];
  const double seconds = side.detail()->process_time * 1e-9;
  std::vector<Pass> passes(subject.broken() ? 1 : runs, Pass::clock);
  // The other side is not known yet, so the trace must also serve to explain the span.
  if (!subject.broken() && !side.detail()->trace_closed) {
    passes.insert(passes.end(), 2 * seconds <= kQuickPairSeconds ? std::min(runs, kFewestRepeats) : 1, Pass::timeline);
    passes.push_back(Pass::detail);
  }
  for (size_t i = 0; i < passes.size(); ++i) {
    progress(fmt::format("run {} of {}, {} pass", i + 1, passes.size(), name_of(passes[i])),
             seconds * (passes.size() - i));
    // A first start that did other work than the rest is evidence.
    if (passes[i] != Pass::detail || explain::as_many(side.detail()->launches, side.runs[1].launches))
      subject.run(passes[i]);
  }
  run::Disassembly work;
  for (const model::KernelCode& kernel : explain::costliest_code(recording.sides[0])) {
    if (work.cost() < kDisassemblySeconds) subject.add_kernel(work, kernel);
  }
  PendingListings(work).keep(recording, progress);
  add_sources(recording);
  return recording;
}

}  // namespace cuwhy::investigate
