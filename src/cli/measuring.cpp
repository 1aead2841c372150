#include "cli/measuring.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <memory>

#include "base/error.h"
#include "base/process.h"
#include "store/recording_file.h"
#include "workflows/gate_config.h"

namespace cuwhy::cli {
namespace {

// One line that is rewritten on a terminal. In a log, a new line every few seconds.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (terminal_ && shown_at_ != 0) std::fputs("\r\033[K", stderr);
  }

  void show(const std::string& step, double seconds_left) {
    constexpr int64_t kLogPeriod = 5'000'000'000;
    if (!terminal_ && estimated_ && now_ns() - shown_at_ < kLogPeriod) return;
    shown_at_ = now_ns();
    estimated_ = seconds_left >= 0;
    const std::string estimate = estimated_ ? fmt::format("; about {:.0f} s left", std::ceil(seconds_left)) : "";
    std::fputs(
        fmt::format("{}cuwhy: {}{}{}", terminal_ ? "\r\033[K" : "", step, estimate, terminal_ ? "" : "\n").c_str(),
        stderr);
  }

 private:
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  bool estimated_ = false;
  int64_t shown_at_ = 0;
};

}  // namespace

investigate::Progress progress_line(bool quiet) {
  return [quiet, line = std::make_shared<ProgressLine>()](const std::string& step, double seconds_left) {
    if (!quiet) line->show(step, seconds_left);
  };
}

CLI::Validator above_zero() {
  const auto fault = [](const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return *end == 0 && value > 0 && value < 1e9 ? "" : text + " is not a number above zero";
  };
  return {fault, ""};
}

void add_size_option(CLI::App& options, uint64_t& most_bytes) {
  options
      .add_option_function<uint64_t>(
          "--max-size", [&most_bytes](uint64_t size) { most_bytes = std::min(size << 20, wire::kMostCapsuleBytes); },
          fmt::format("The most memory to capture for one launch (default {})", most_bytes >> 20))
      ->type_name("MIB")
      ->check(above_zero());
}

void add_start_options(CLI::App& options, run::RunOptions& run) {
  options
      .add_option_function<double>(
          "--timeout", [&run](double seconds) { run.timeout_seconds = seconds; }, "Give up if one run takes longer")
      ->type_name("SECONDS")
      ->check(above_zero());
  options
      .add_option_function<std::string>(
          "--input", [&run](const std::string& file) { run.input = run::StandardInput(file); },
          "The standard input of each run; - is cuwhy's own, which is read once")
      ->type_name("FILE");
  options.add_option("--prepare", run.prepare, "A shell command to run before each start, untimed")->type_name("CMD");
  options.add_flag("--stop-early", run.stop_early, "End each start once enough steps are seen, with SIGTERM");
  run.on_long_start = [said = std::make_shared<bool>()](const std::string& who) {
    if (std::exchange(*said, true)) return;
    std::fputs(
        fmt::format(
            "{}cuwhy: one run of {} has outlasted the budget, and cuwhy is waiting for it to end. For a job that "
            "is long or never ends, give --stop-early.\n",
            ::isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "", who)
            .c_str(),
        stderr);
  };
}

void add_measure_option(CLI::App& options, model::Measure& measure) {
  options
      .add_option_function<std::string>(
          "--measure", [&measure](const std::string& name) { measure = workflows::measure_named(name); },
          "What the verdict is about (default: the step, where the sides make as many)")
      ->type_name("step|span");
}

void add_compare_options(CLI::App& options, investigate::CompareOptions& compare) {
  add_measure_option(options, compare.measure);
  options
      .add_option("--max-runs", compare.max_runs,
                  fmt::format("The most timed runs on each side of a comparison (default {})", compare.max_runs))
      ->type_name("N")
      ->check(above_zero());
  add_budget_option(options, compare.run);
  options.add_flag_callback(
      "--no-counters", [&compare] { compare.experiments.counters = false; },
      "Read no performance counters, and prove causes by replays alone");
  options.add_flag_callback(
      "--no-replay", [&compare] { compare.experiments.wanted = false; },
      "Make no experiment, by replay or in the running program: no cause is proven, and outputs stay unchecked");
  add_size_option(options, compare.experiments.most_bytes);
}

void add_budget_option(CLI::App& options, run::RunOptions& run) {
  options
      .add_option("--budget", run.budget_seconds,
                  "Stop adding runs after this long; with --stop-early, also the limit for one run (default 150)")
      ->type_name("SECONDS")
      ->check(above_zero());
}

void Measuring::add_options(CLI::App& options, run::RunOptions& run, bool needs_file) {
  run_ = &run;
  options.add_option("-o,--output", file_, "Keep all the evidence in this recording")
      ->type_name("FILE")
      ->required(needs_file);
  options.add_option("--range", run.range, "Time only the NVTX ranges of this name")->type_name("NAME");
  add_start_options(options, run);
  options.add_flag("--redact", redact_,
                   "Leave commands, their output, paths and kernel code out of the recording and the report");
  options.add_flag("-q,--quiet", quiet_, "Show no progress");
}

void Measuring::perform(const std::vector<std::string>& commands, const Output& output, const Measure& measure,
                        const std::function<void(model::Recording&)>& report) const {
  if (file_ == "-") fail("a recording cannot go to standard output. Give -o a file");
  Used used{{run_->input.name()}, commands};
  used.commands.push_back(run_->prepare);
  if (!file_.empty()) require_replaceable(file_, OutputKind::recording, used);
  used.files.push_back(file_);
  output.check(used);
  catch_interrupts();
  std::string death;
  run_->on_death = [&](const std::string& how) { death = how; };
  model::Recording recording = measure(progress_line(quiet_));
  run_->on_death = nullptr;
  throw_if_interrupted();
  if (redact_) model::redact(recording);
  std::exception_ptr unsaved;
  try {
    if (!file_.empty()) store::save_recording(recording, file_);
  } catch (const Error&) {
    unsaved = std::current_exception();
  }
  report(recording);
  if (unsaved) std::rethrow_exception(unsaved);
  if (!death.empty()) fail("{}", death);
}

}  // namespace cuwhy::cli
