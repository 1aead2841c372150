#include "workflows/gate.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "investigate/step_plan.h"
#include "stats/stopping.h"
#include "workflows/base_cache.h"
#include "workflows/checkout.h"
#include "workflows/neighbours.h"
#include "workflows/static_gate.h"

namespace cuwhy::workflows {
namespace {

constexpr int kFailedEntryStatus = 2;

int gravity_of(const model::GateEntry& entry) {
  constexpr std::array kByVerdict{1, 2, 4, 5, 3};
  return !entry.report ? 0 : kByVerdict.at(static_cast<size_t>(entry.verdict)) + (entry.status != 0 ? 10 : 0);
}

// Sets the statuses, and finds the entry that matters most.
void conclude(const GateJob& job, model::GateReport& report) {
  for (model::GateEntry& entry : report.entries) {
    // The static gate runs nothing, so it is not asked for the work.
    const model::Work work = entry.report && report.timed ? entry.report->work : model::Work::same;
    entry.status = entry.skipped ? 0 : entry.report ? job.exit_status(entry.verdict, work) : kFailedEntryStatus;
  }
  const auto worst = std::ranges::max_element(report.entries, {}, gravity_of);
  if (!worst->report) fail("nothing could be compared with the base. In {}, {}", worst->name, worst->error);
  report.worst = worst - report.entries.begin();
  report.status = worst->status;
  for (model::GateEntry& entry : report.entries) {
    if (entry.status == kFailedEntryStatus) report.status = kFailedEntryStatus;
    if (job.comparing.redact && entry.status == kFailedEntryStatus) entry.error = "it could not be compared";
  }
}

StaticJob static_job(const GateJob& job, std::array<fs::path, 2> builds, Words binaries) {
  return {.builds = std::move(builds),
          .binaries = std::move(binaries),
          .policy = job.config.policy,
          .policy_file = job.policy_file,
          .exhibits = job.comparing.exhibits && !job.comparing.redact,
          .redact = job.comparing.redact};
}

model::GateReport gate_built(const GateJob& job, const Progress& progress) {
  const auto& [before, after] = *job.built;
  for (const fs::path& side : *job.built) {
    if (!fs::exists(side)) fail("{} does not exist", side.string());
  }
  if (fs::is_directory(before) != fs::is_directory(after))
    fail("{} and {} are a file and a folder. Give two of a kind", before.string(), after.string());
  if (fs::equivalent(before, after)) fail("{} would be compared with itself", after.string());
  if (!fs::is_directory(after) && !job.config.binaries.empty()) fail("--binary chooses among the files of two folders");
  model::GateReport report{.base = before, .timed = false};
  check_builds(static_job(job, *job.built, job.config.binaries.empty() ? Words{"."} : job.config.binaries), progress,
               report);
  conclude(job, report);
  return report;
}

class Gate {
 public:
  Gate(const GateJob& job, const Progress& progress)
      : job_(job),
        config_(job.config),
        progress_(progress),
        repository_(Repository::around(job.folder)),
        own_code_(repository_.root) {}

  model::GateReport run() {
    const std::string named = repository_.resolve(config_.base);
    report_ = {.base = config_.base, .base_hash = repository_.fork_point(named), .timed = job_.timed};
    if (report_.base_hash != named) {
      report_.notes.push_back(
          fmt::format("{} has commits that the working tree lacks, so the base is their merge base, {}.", config_.base,
                      short_hash(report_.base_hash)));
    }
    Words runs = config_.binaries;
    for (const Benchmark& benchmark : config_.benchmarks) runs.push_back(benchmark.run);
    Builder builder(runs);
    if (job_.timed) {
      build_both(builder, runs);
      for (const Benchmark& benchmark : config_.benchmarks)
        add_entry(benchmark.name, [&](model::GateEntry& entry) { measure(benchmark, entry); });
    } else {
      build_tree(builder, runs);
      inspect(builder);
    }
    if (std::string note = own_code_.note(!job_.comparing.redact); !note.empty())
      report_.notes.push_back(std::move(note));
    conclude(job_, report_);
    return std::move(report_);
  }

 private:
  const fs::path& copies() const { return restored_ ? restored_->folder() : folder_.path(); }
  // The two names are equally long, so that no path makes the sides differ.
  fs::path base_folder() const { return copies() / "base" / repository_.prefix; }
  fs::path tree_folder() const { return copies() / "tree" / repository_.prefix; }
  Program in_copy(const char* name, const std::string& command) {
    return {copies() / name / repository_.prefix, command, copies() / name, &own_code_};
  }

  void note_reuse() {
    report_.notes.emplace_back("The base's build is that of an earlier check. --fresh builds it again.");
  }

  void keep_base(const BaseCache& cache, const fs::path& folder) {
    try {
      cache.keep(folder, copies() / "base");
    } catch (const std::runtime_error& error) {
      report_.notes.push_back(fmt::format("The base's build was not kept for the next check{}.",
                                          job_.comparing.redact ? "" : fmt::format(": {}", error.what())));
    }
  }

  // The base is kept before it runs, so that each check finds it as the build left it.
  void build_both(Builder& builder, const Words& runs) {
    std::optional<BaseCache> cache;
    if (!trim(config_.build).empty()) cache.emplace(repository_, report_.base_hash, config_.build, Words());
    try {
      if (const auto kept = cache && !job_.fresh ? cache->find() : std::nullopt)
        restored_.emplace(*kept, folder_.path());
    } catch (const Error& error) {
      progress_(fmt::format("the earlier build of the base is not used: {}", error.what()), -1);
    }
    build_tree(builder, runs);
    if (restored_) return note_reuse();
    build_base(builder);
    if (cache) keep_base(*cache, copies() / "base");
  }

  void build_base(Builder& builder) {
    progress_("building " + printable(config_.base), -1);
    check_out(repository_, report_.base_hash, copies() / "base");
    if (const std::string failure = builder.build(in_copy("base", config_.build)); !failure.empty())
      fail("in a checkout of the base, {}, {}", config_.base, failure);
  }

  void build_tree(Builder& builder, const Words& runs) {
    progress_("building the working tree", -1);
    copy_working_tree(repository_, copies() / "tree");
    if (const std::string failure = builder.build(in_copy("tree", config_.build)); !failure.empty())
      fail("in a copy of the working tree, without the files that git ignores, {}", failure);
    const auto leads_back = [&](const std::string& command) {
      return contains(command, repository_.root.string() + "/");
    };
    if (leads_back(config_.build) || std::ranges::any_of(runs, leads_back)) {
      report_.notes.emplace_back(
          "A command names a file of the checkout by its absolute path. Both sides use that one file, so a change in "
          "it is not seen.");
    }
  }

  void add_entry(const std::string& name, const std::function<void(model::GateEntry&)>& compare) {
    model::GateEntry entry{name};
    const int64_t started = now_ns();
    try {
      compare(entry);
    } catch (const Error& error) {
      entry.error = error.what();
      entry.report.reset();
    }
    entry.seconds = (now_ns() - started) * 1e-9;
    report_.entries.push_back(std::move(entry));
  }

  void measure(const Benchmark& benchmark, model::GateEntry& entry) {
    const BenchmarkSettings settings = benchmark.settings.over(config_.settings);
    Comparing how = job_.comparing;
    investigate::CompareOptions& options = how.options;
    options.strict = true;
    options.threshold = settings.threshold.value_or(options.threshold);
    options.max_runs = settings.max_runs.value_or(options.max_runs);
    options.measure = settings.measure.value_or(model::Measure::automatic);
    options.run.budget_seconds = settings.budget.value_or(options.run.budget_seconds);
    options.run.prepare = settings.prepare.value_or("");
    options.run.stop_early = settings.stop_early.value_or(false);
    options.run.range = settings.range.value_or("");
    options.run.timeout_seconds = settings.timeout;
    if (settings.input && options.run.input.name().empty())
      options.run.input = run::StandardInput(job_.folder / *settings.input);
    const Program base = in_copy("base", benchmark.run), tree = in_copy("tree", benchmark.run);
    try {
      Compared compared = compare_programs(base, tree, how, benchmark.name, progress_);
      allow_for_neighbours(compared.recording, compared.report);
      entry.report = std::move(compared.report);
    } catch (const Error&) {
      if (!is_new(benchmark) || runs_alone(base, options.run) || !runs_alone(tree, options.run)) throw;
      entry.skipped = true;
      entry.error = "it is new, and does not run on the base";
      return;
    }
    judge_strictly(*entry.report);
    entry.verdict = entry.report->verdict;
  }

  static bool runs_alone(const Program& program, const run::RunOptions& options) {
    model::Side side{program.command};
    try {
      run::Subject subject("the command", program.arguments(), program.with_folder(options), side);
      subject.start_first(investigate::enough_to_trace(options));
      return !subject.broken();
    } catch (const Error&) {
      return false;
    }
  }

  // Only the base's own file can show that, so a benchmark that never runs there cannot pass for ever.
  bool is_new(const Benchmark& benchmark) const {
    if (job_.config_file.empty()) return false;
    try {
      const GateConfig earlier = parse_config(read_file(base_folder() / job_.config_file), kConfigName);
      return std::ranges::count(earlier.benchmarks, benchmark.name, &Benchmark::name) == 0;
    } catch (const Error&) {
      return false;
    }
  }

  // Those named, or else the files with CUDA code that the benchmarks' commands name.
  Words binaries() const {
    if (!config_.binaries.empty()) return config_.binaries;
    Words found;
    for (const Benchmark& benchmark : config_.benchmarks) {
      for (const std::string& word : rough_words(benchmark.run)) {
        const fs::path file = fs::path(word).lexically_normal();
        if (file.is_relative() && std::ranges::count(found, file.string()) == 0 && holds_kernels(tree_folder() / file))
          found.push_back(file);
      }
    }
    if (found.empty())
      fail("--static found no file with CUDA code in the commands to run. Name one with --binary, or in `binaries`");
    return found;
  }

  void inspect(Builder& builder) {
    StaticJob job = static_job(job_, {base_folder(), tree_folder()}, binaries());
    job.built_in = {copies().filename() / "base/", copies().filename() / "tree/"};
    const BaseCache cache(repository_, report_.base_hash, config_.build, job.binaries);
    const std::optional<BaseCache::Kept> kept = job_.fresh ? std::nullopt : cache.find();
    if (kept) {
      job.builds[0] = kept->folder;
      job.built_in[0] = kept->built_in.parent_path().filename() / "base/";
      note_reuse();
    } else {
      build_base(builder);
    }
    check_builds(job, progress_, report_);
    const auto is_unread = [](const model::GateEntry& entry) { return !entry.report && !entry.skipped; };
    if (!kept && std::ranges::none_of(report_.entries, is_unread)) keep_base(cache, base_folder());
  }

  const GateJob& job_;
  const GateConfig& config_;
  const Progress& progress_;
  Repository repository_;
  OwnCode own_code_;
  TempDir folder_;
  std::optional<RestoredBase> restored_;
  model::GateReport report_;
};

}  // namespace

void judge_strictly(model::Report& report) {
  if (report.verdict != model::Verdict::slower || report.ratio.low.value_or(0) > 1 + report.threshold) return;
  report.withdraw_verdict();
  if (report.ratio.low) {
    // The interval narrows with the root of the pairs.
    const double room = std::log(report.ratio.estimate / (1 + report.threshold));
    const double margin = std::log(report.ratio.estimate / *report.ratio.low);
    const double more = std::ceil(report.runs_of(report.after) * (std::pow(margin / room, 2) - 1));
    constexpr double kHopeless = 10'000;
    if (more < kHopeless) report.more_runs = static_cast<size_t>(std::max(more, 1.0));
  }
  report.notes.insert(report.notes.begin(),
                      state(model::Note::too_close_for_the_gate, model::kNumber(100 * report.threshold),
                            report.more_runs ? std::optional(model::kCount(*report.more_runs)) : std::nullopt));
}

model::GateReport run_gate(const GateJob& job, const Progress& progress) {
  for (const std::string& binary : job.config.binaries) {
    if (fs::path(binary).is_absolute())
      fail("the binary {} would be compared with itself. Give its path relative to the sources", binary);
  }
  return job.built ? gate_built(job, progress) : Gate(job, progress).run();
}

}  // namespace cuwhy::workflows
