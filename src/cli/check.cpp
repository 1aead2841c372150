#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/comparing.h"
#include "cli/measuring.h"
#include "workflows/gate.h"

namespace cuwhy::cli {
namespace {

struct CheckRequest {
  std::string config, base, junit, before, after;
  std::optional<std::string> build, run;
  std::vector<std::string> binaries, only;
  bool untimed = false, fresh = false, quiet = false;
  workflows::Comparing comparing;
  Judging judging;
  Output output;
};

// The nearest cuwhy.toml up to the root of the checkout. Empty if there is none.
fs::path find_config() {
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    if (fs::exists(folder / workflows::kConfigName))
      return (fs::relative(folder) / workflows::kConfigName).lexically_normal();
    if (fs::exists(folder / ".git") || folder == folder.root_path()) return {};
  }
}

void keep_only(const std::vector<std::string>& names, std::vector<workflows::Benchmark>& benchmarks) {
  std::vector<std::string> known;
  known.reserve(benchmarks.size());
  for (const workflows::Benchmark& benchmark : benchmarks) known.push_back(benchmark.name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0)
      fail("--only {}: there is no such benchmark. Choose among {}", name, listed(known, 20));
  }
  if (!names.empty())
    std::erase_if(benchmarks, [&](const auto& each) { return std::ranges::count(names, each.name) == 0; });
}

// A command line that says what to compare stands alone, unless it names a file too. The static policy is the
// project's, and holds for any binaries.
void read_config(const CheckRequest& request, workflows::GateJob& job) {
  const bool stands_alone =
      job.built || (request.config.empty() && (request.run || (!request.binaries.empty() && request.build)));
  if (stands_alone && (job.timed || request.run)) return;
  const fs::path file = request.config.empty() ? find_config() : fs::path(request.config).lexically_normal();
  if (file.empty() && stands_alone) return;
  if (file.empty()) fail("there is no {} here. Write one, or give --base, --build and --run", workflows::kConfigName);
  workflows::GateConfig config = workflows::parse_config(MappedFile(file).bytes(), file);
  job.policy_file = file;
  if (stands_alone) {
    job.config.policy = std::move(config.policy);
    job.config.fail_on = job.built ? config.fail_on : std::nullopt;
    return;
  }
  job.config = std::move(config);
  job.folder = fs::absolute(file).parent_path();
  job.config_file = request.run ? "" : file.filename();
}

workflows::GateJob gate_job(const CheckRequest& request, const CLI::App& options) {
  workflows::GateJob job{
      .folder = fs::current_path(), .timed = !request.untimed, .fresh = request.fresh, .comparing = request.comparing};
  if (options.count("BEFORE") > 0) {
    if (request.after.empty()) fail("{} is one build. Name the base's first, and then the new one", request.before);
    if (!request.base.empty() || request.build || request.run || !request.only.empty())
      fail("BEFORE and AFTER are built already. Leave out --base, --build, --run and --only");
    job.built = {request.before, request.after};
  }
  read_config(request, job);
  workflows::GateConfig& config = job.config;
  if (!request.base.empty()) config.base = request.base;
  if (request.build) config.build = *request.build;
  if (request.run && trim(*request.run).empty()) fail("--run is empty. Give the command to measure");
  if (request.run) config.benchmarks = {{"benchmark", *request.run}};
  if (!request.binaries.empty()) config.binaries = request.binaries;
  if (config.base.empty() && !job.built)
    fail("there is no base to compare with. Give --base REV, or set base in {}", workflows::kConfigName);
  if (job.timed && config.benchmarks.empty()) fail("there is no benchmark to run. Add one, or give --static");
  keep_only(request.only, config.benchmarks);

  const investigate::CompareOptions& given = request.comparing.options;
  workflows::BenchmarkSettings chosen{.threshold = request.judging.threshold(), .timeout = given.run.timeout_seconds};
  if (options.count("--budget") > 0) chosen.budget = given.run.budget_seconds;
  if (options.count("--max-runs") > 0) chosen.max_runs = given.max_runs;
  if (options.count("--measure") > 0) chosen.measure = given.measure;
  if (options.count("--prepare") > 0) chosen.prepare = given.run.prepare;
  if (given.run.stop_early) chosen.stop_early = true;
  if (options.count("--range") > 0) chosen.range = given.run.range;
  for (workflows::Benchmark& benchmark : config.benchmarks) benchmark.settings = chosen.over(benchmark.settings);
  return job;
}

int run_check(CheckRequest& request, const CLI::App& options) {
  workflows::GateJob job = gate_job(request, options);
  job.comparing.exhibits = request.output.wants_exhibits();
  request.judging.default_failing(job.config.fail_on);
  job.exit_status = [&](model::Verdict verdict, model::Work work) {
    return request.judging.exit_status(verdict, work);
  };
  if (request.junit == "-") fail("--junit cannot go to standard output. Name a file");
  Used used{{job.policy_file, request.before, request.after, job.comparing.options.run.input.name()},
            {job.config.build}};
  for (const workflows::Benchmark& benchmark : job.config.benchmarks) {
    const workflows::BenchmarkSettings settings = benchmark.settings.over(job.config.settings);
    used.commands.insert(used.commands.end(), {benchmark.run, settings.prepare.value_or("")});
    if (settings.input) used.files.push_back(job.folder / *settings.input);
  }
  if (!request.junit.empty()) require_replaceable(request.junit, OutputKind::report, used);
  used.files.push_back(request.junit);
  request.output.check(used);
  catch_interrupts();
  const model::GateReport report = workflows::run_gate(job, progress_line(request.quiet));
  request.output.write(report);
  if (!request.junit.empty()) write_file(request.junit, report::to_junit(report));
  for (const model::GateEntry& entry : report.entries) {
    if (!entry.report && !entry.skipped) fail("{} could not be compared: {}", entry.name, entry.error);
  }
  return report.status;
}

}  // namespace

Action define_check(CLI::App& options, const Trailing& /*trailing*/) {
  const auto request = std::make_shared<CheckRequest>();
  CLI::Option* untimed = options.add_flag(
      "--static", request->untimed, "Run nothing: fail on spills, doubles, a debug build and other losses in the code");
  options.add_option("BEFORE", request->before, "For --static: a binary or a folder of the base that is built already")
      ->needs(untimed);
  options.add_option("AFTER", request->after, "Likewise, of the new code");
  options.add_option("--base", request->base, "The revision to compare the working tree with")->type_name("REV");
  options
      .add_option_function<std::string>(
          "--build", [request](const std::string& command) { request->build = command; },
          "A shell command that builds a fresh copy of either")
      ->type_name("CMD");
  options
      .add_option_function<std::string>(
          "--run", [request](const std::string& command) { request->run = command; },
          "The shell command to measure, in place of those in cuwhy.toml")
      ->type_name("CMD");
  options.add_option("--config", request->config, "Read this in place of the nearest cuwhy.toml")->type_name("FILE");
  options.add_option("--only", request->only, "Run only this benchmark; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  options.add_flag("--fresh", request->fresh, "Build the base again, even if an earlier check has built it");
  options
      .add_option("--binary", request->binaries, "For --static: a file, folder or glob of the build; may be repeated")
      ->type_name("PATH")
      ->allow_extra_args(false)
      ->needs(untimed);
  add_comparing_options(options, request->comparing, request->quiet);
  request->judging.add_options(options);
  request->output.add_options(options);
  request->output.add_trace_option(options);
  options.add_option("--junit", request->junit, "Write the report as JUnit XML")->type_name("FILE");
  options.footer(
      "Here `slower` needs the whole interval beyond the threshold.\nExample: cuwhy check --base origin/main --build "
      "make --run ./app");
  return [request, &options] { return run_check(*request, options); };
}

}  // namespace cuwhy::cli
