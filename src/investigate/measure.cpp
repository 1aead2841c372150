#include "investigate/measure.h"

#include <fmt/core.h>

#include <array>
#include <random>

#include "base/process.h"
#include "base/text.h"
#include "explain/explain.h"
#include "stats/stopping.h"

namespace cuwhy::investigate {
namespace {

using model::Pass;

// Three are the fewest that give a usable interval, for the span and for each kernel.
constexpr size_t kFewestRepeats = 3;
// Kernel times are repeated unless that is slow and the change is far beyond any noise.
constexpr double kSlowPairSeconds = 5, kPlainChange = 1.2;

class Comparison {
 public:
  Comparison(const std::string& before, const std::string& after, const CompareOptions& options,
             const Progress& progress)
      : options_(options),
        progress_(progress),
        subjects_{Subject("the before command", {"/bin/sh", "-c", before}, before, options.run),
                  Subject("the after command", {"/bin/sh", "-c", after}, after, options.run)} {}

  model::Recording measure() {
    progress_("warming up", -1);
    for (Subject& subject : subjects_) subject.warm_up();
    pair_seconds_ = elapsed();
    const bool broken = subjects_[0].broken() || subjects_[1].broken();
    const size_t likely_pairs = std::min(options_.max_runs, stats::kFewestPairsToStop);
    if (!broken) run_pair(Pass::timeline, "tracing the GPU", likely_pairs + 2);
    run_pair(Pass::detail, "tracing the host", likely_pairs + 1);

    // Different work settles the verdict, and the ratio is then only for information.
    const bool different = explain::work_differs(subjects_[0].side(), subjects_[1].side());
    const std::string bound = time_pairs(broken ? 1 : different ? kFewestRepeats : SIZE_MAX);

    const double change = std::max(ratio().estimate, 1 / ratio().estimate);
    const bool repeat = !broken && !different && (pair_seconds_ < kSlowPairSeconds || change < kPlainChange);
    const size_t timelines = std::min(kFewestRepeats, options_.max_runs);
    for (size_t done = 1; repeat && done < timelines && affords(1); ++done) {
      run_pair(Pass::timeline, "tracing the GPU again", timelines - done);
    }
    model::Recording recording{
        .paired = true, .range = options_.run.range, .threshold = options_.threshold, .bound = bound};
    for (Subject& subject : subjects_) recording.sides.push_back(std::move(subject.side()));
    return recording;
  }

 private:
  double elapsed() const { return (now_ns() - started_) * 1e-9; }
  bool affords(size_t pairs) const { return elapsed() + pairs * pair_seconds_ <= options_.budget_seconds; }
  stats::Ratio ratio() { return explain::span_ratio(subjects_[0].side(), subjects_[1].side(), true); }

  // Of each two pairs, one starts with each side, in random order.
  void run_pair(Pass pass, const std::string& step, size_t pairs_left) {
    const double in_budget = std::max(options_.budget_seconds - elapsed(), pair_seconds_);
    progress_(step, std::min(pairs_left * pair_seconds_, in_budget));
    const size_t done = subjects_[0].side().runs_of(pass).size();
    first_ = done % 2 == 0 ? random_() % 2 : 1 - first_;
    const double start = elapsed();
    subjects_[first_].run(pass);
    subjects_[1 - first_].run(pass);
    if (pass == Pass::clock) pair_seconds_ = elapsed() - start;
  }

  // Returns the bound that ended the runs early, if one did.
  std::string time_pairs(size_t enough) {
    std::string so_far;
    size_t needed = stats::kFewestPairsToStop;
    for (size_t done = 0; done < enough; ++done) {
      if (done == options_.max_runs) return fmt::format("--max-runs {}", options_.max_runs);
      if (done >= kFewestRepeats && !affords(1)) return fmt::format("--budget {}", options_.budget_seconds);
      run_pair(Pass::clock, fmt::format("timing pair {}{}", done + 1, so_far),
               std::min({needed, enough - done, options_.max_runs - done}));
      const stats::Ratio now = ratio();
      if (stats::settled(now, options_.threshold)) break;
      needed = stats::more_pairs_needed(now, options_.threshold).value_or(SIZE_MAX);
      so_far = fmt::format(", {}x so far", three_digits(now.estimate));
    }
    return {};
  }

  const CompareOptions& options_;
  const Progress& progress_;
  std::array<Subject, 2> subjects_;
  int64_t started_ = now_ns();
  double pair_seconds_ = 0;
  std::random_device random_;
  size_t first_ = 0;
};

}  // namespace

model::Recording measure_both(const std::string& before, const std::string& after, const CompareOptions& options,
                              const Progress& progress) {
  return Comparison(before, after, options, progress).measure();
}

model::Recording measure_one(const std::vector<std::string>& command, size_t runs, const RunOptions& options,
                             const Progress& progress) {
  Subject subject("the command", command, shell_join(command), options);
  progress("warming up", -1);
  const int64_t started = now_ns();
  subject.warm_up();
  const double seconds = (now_ns() - started) * 1e-9;
  std::vector<Pass> passes(subject.broken() ? 1 : runs, Pass::clock);
  passes.insert(passes.end(), subject.broken() ? 0 : std::min(runs, kFewestRepeats), Pass::timeline);
  passes.push_back(Pass::detail);
  for (size_t i = 0; i < passes.size(); ++i) {
    progress(fmt::format("run {} of {}, {} pass", i + 1, passes.size(), name_of(passes[i])),
             seconds * (passes.size() - i));
    subject.run(passes[i]);
  }
  model::Recording recording{.range = options.range};
  recording.sides.push_back(std::move(subject.side()));
  return recording;
}

}  // namespace cuwhy::investigate
