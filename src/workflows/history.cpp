#include "workflows/history.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "investigate/step_plan.h"
#include "run/cupti_choice.h"
#include "run/installation.h"
#include "run/nvml.h"
#include "workflows/checkout.h"

namespace cuwhy::workflows {
namespace {

std::string setting_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

}  // namespace

bool forget_other_conditions(BisectFolder& folder, const run::RunOptions& options) {
  std::string building = stamp_of(find_in_path("nvcc")) + stamp_of(setting_of("CUDACXX")) +
                         stamp_of(run::toolkit_roots().front() / "bin/nvcc");
  std::string running = run::Nvml::get().driver() + "\n" + setting_of("CUDA_VISIBLE_DEVICES") + "\n" +
                        stamp_of(run::find_cupti()) +
                        std::to_string(std::hash<std::string_view>()(MappedFile(options.input.path()).bytes()));
  for (const run::GpuReading& gpu : run::Nvml::get().read()) {
    building += gpu.name + "\n";  // a build may ask for the native architecture
    running += "\n" + gpu.uuid;
  }
  const bool rebuilds = folder.recall("toolkit").value_or(building) != building;
  const bool reruns = rebuilds || folder.recall("machine").value_or(running) != running;
  if (reruns) folder.forget_all_but(rebuilds ? "toolkit" : "build ");
  folder.note("toolkit", building);
  folder.note("machine", running);
  return reruns;
}

History::History(const Repository& repository, const BisectJob& job, BisectFolder& folder, const Progress& progress)
    : repository_(repository),
      job_(job),
      folder_(folder),
      progress_(progress),
      builder_({job.run}),
      own_code_(repository.root) {}

// Git's own choice of midpoints, which needs none of the state of `git bisect`.
std::vector<History::Hash> History::between(const Stretch& stretch) {
  std::vector<Hash> commits;
  for (const std::string& line : items_of(git(
           repository_.root, {"rev-list", "--bisect-all", "--ancestry-path", stretch.high, "^" + stretch.low, "--"}))) {
    if (!line.starts_with(stretch.high)) commits.push_back(line.substr(0, line.find(' ')));
  }
  return commits;
}

std::vector<History::Hash> History::gained(const Stretch& stretch) {
  return items_of(
      git(repository_.root, {"rev-list", "--topo-order", "--reverse", stretch.high, "^" + stretch.low, "--"}));
}

std::vector<History::Stretch> History::merged(const Stretch& stretch) {
  std::vector<Stretch> branches;
  for (const Hash& parent : items_of(git(repository_.root, {"rev-parse", stretch.high + "^@"}))) {
    if (parent != stretch.low) branches.push_back({repository_.merge_base(stretch.low, parent).value_or(""), parent});
  }
  return branches;
}

const std::string& History::tree_of(const Hash& commit) {
  std::string& tree = trees_[commit];
  if (tree.empty()) tree = git(repository_.root, {"rev-parse", commit + "^{tree}"});
  return tree;
}

Program History::in_checkout(const Hash& commit, const std::string& command) {
  const fs::path checkout = folder_.path() / tree_of(commit);
  return {checkout / repository_.prefix, command, checkout, &own_code_};
}

std::string History::build(const Hash& commit) {
  const fs::path checkout = folder_.path() / tree_of(commit);
  const std::string question = "build " + tree_of(commit);
  const auto known = folder_.recall(question);
  if (known && (!known->empty() || fs::exists(checkout))) return *known;
  progress_("building " + short_hash(commit), -1);
  fs::remove_all(checkout);  // an interrupt may have left half of it
  std::string failure;
  try {
    check_out(repository_, commit, checkout);
  } catch (const Error& error) {
    failure = fmt::format("it cannot be checked out: {}", error.what());
  }
  if (failure.empty()) failure = builder_.build(in_checkout(commit, job_.build));
  if (!failure.empty()) fs::remove_all(checkout);
  folder_.note(question, failure);
  return failure;
}

History::Runner& History::runner_of(const Hash& commit) {
  std::unique_ptr<Runner>& kept = runners_[tree_of(commit)];
  if (!kept) {
    progress_("tracing " + short_hash(commit), -1);
    auto runner = std::make_unique<Runner>("the command", program_of(commit), job_.comparing.options.run);
    runner->subject.start_first(investigate::enough_to_trace(job_.comparing.options.run));
    investigate::plan_steps(runner->recording, std::array{&runner->subject});
    kept = std::move(runner);
  }
  return *kept;
}

std::string History::obstacle(const Hash& commit) {
  if (std::string failure = build(commit); !failure.empty()) return failure;
  try {
    runner_of(commit);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

void History::require_own_code(const Stretch& ends) {
  for (const auto& [commit, other] : {std::pair(ends.low, ends.high), {ends.high, ends.low}}) {
    const run::Subject& subject = runner_of(commit).subject;
    try {
      own_code_.require(subject.loaded_files(), program_of(commit).copy, program_of(other).copy);
    } catch (const Redirected&) {
      runners_.clear();
      return require_own_code(ends);
    }
  }
}

explain::Timing History::run_pair(const Stretch& stretch, size_t index, model::Recording& both) {
  progress_(fmt::format("timing {} against {}, pair {}", short_hash(stretch.high), short_hash(stretch.low), index + 1),
            -1);
  after_first_ = index % 2 == 0 ? random_() % 2 == 0 : !after_first_;  // of each two pairs, one starts with each side
  both.sides.resize(2);
  both.paired = true;
  both.range = job_.comparing.options.run.range;
  both.threshold = job_.comparing.options.threshold;
  for (const size_t side : {after_first_ ? 1 : 0, after_first_ ? 0 : 1}) {
    const Hash& commit = side == 0 ? stretch.low : stretch.high;
    try {
      Runner& runner = runner_of(commit);
      model::Side& own = runner.recording.sides[0];
      if (both.sides[side].runs.empty()) both.sides[side] = {.marker = own.marker, .runs = {*own.detail()}};
      runner.subject.run(model::Pass::clock);
      both.sides[side].runs.push_back(own.runs.back());
    } catch (const Error& error) {
      fail("at {}, {}", short_hash(commit), error.what());
    }
  }
  return explain::time_sides(both, explain::find_steps(both));
}

void History::choose_measure(const Stretch& ends) {
  const investigate::CompareOptions& options = job_.comparing.options;
  measure_ = options.measure;
  if (measure_ == model::Measure::automatic && options.run.stop_early) measure_ = model::Measure::step;
  if (measure_ != model::Measure::automatic) return;
  if (!folder_.recall("measure")) {
    model::Recording both;
    explain::Timing timing = run_pair(ends, 0, both);
    for (size_t done = 1;
         timing.step && done < stats::kFewestPairsToStop && !timing.settled(options.threshold, stats::kFewestSlowPairs);
         ++done)
      timing = run_pair(ends, done, both);
    folder_.note("measure", timing.of_step ? "step" : "span");
  }
  measure_ = folder_.recall("measure") == "step" ? model::Measure::step : model::Measure::span;
}

History::Pair History::time_pair(const Stretch& stretch, size_t index) {
  const std::string question = fmt::format("time {} {} {}", stretch.low, stretch.high, index);
  if (const auto known = folder_.recall(question)) {
    char* rest = nullptr;
    const double before = std::strtod(known->c_str(), &rest);
    return {before, std::strtod(rest, nullptr)};
  }
  model::Recording both;
  const explain::Timing timing = run_pair(stretch, index, both);
  if (!timing.span && !timing.step)
    fail("the steps of {} and {} could not be timed. Name them with --range", short_hash(stretch.low),
         short_hash(stretch.high));
  // A commit that has lost its loop still has a span.
  const Pair pair = measure_ == model::Measure::step && timing.step
                        ? Pair{timing.steps[0]->time, timing.steps[1]->time}
                        : Pair{1.0 * both.sides[0].runs.back().span, 1.0 * both.sides[1].runs.back().span};
  folder_.note(question, fmt::format("{} {}", pair.before, pair.after));
  return pair;
}

bool History::work_differs(const Stretch& stretch) {
  if (tree_of(stretch.low) == tree_of(stretch.high)) return false;
  const std::string question = fmt::format("work {} {}", stretch.low, stretch.high);
  if (const auto known = folder_.recall(question)) return *known == "differs";
  Comparing briefly = job_.comparing;
  briefly.options.max_runs = 1;  // error codes and outputs are exact
  const bool differs = changes_work(explain(stretch, briefly));
  folder_.note(question, differs ? "differs" : "not seen to differ");
  return differs;
}

model::Report History::explain(const Stretch& stretch, const Comparing& how) {
  const std::string label = fmt::format("{} against {}", short_hash(stretch.high), short_hash(stretch.low));
  try {
    Comparing measured = how;
    measured.options.measure = measure_;
    return compare_programs(program_of(stretch.low), program_of(stretch.high), measured, label, progress_).report;
  } catch (const Error& error) {
    fail("in comparing {}, {}", label, error.what());
  }
}

}  // namespace cuwhy::workflows
