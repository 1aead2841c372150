#include "run/subject.h"

#include <algorithm>
#include <set>

#include "base/blind_spots.h"
#include "base/error.h"
#include "base/process.h"
#include "base/secrets.h"
#include "base/text.h"
#include "model/report.h"
#include "run/cupti_choice.h"
#include "run/failures.h"
#include "run/gpu_watch.h"
#include "run/installation.h"
#include "run/printed.h"
#include "run/replays.h"
#include "sass/containers/cubin.h"
#include "store/fold.h"
#include "store/interventions.h"
#include "wire/capsule.h"
#include "wire/loaded_files.h"
#include "wire/log.h"

namespace cuwhy::run {
namespace {

constexpr const char* kLaunchBlocking = "CUDA_LAUNCH_BLOCKING";
constexpr std::string_view kCapturePass = "capture";

std::vector<fs::path> files_with_suffix(const fs::path& folder, const char* suffix) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == suffix) files.push_back(entry.path());
  }
  return files;
}

void mask_range_names(model::Run& run, const Secrets& secrets) {
  for (const auto& [name, total] : std::exchange(run.ranges, {})) {
    model::RangeTotal& kept = run.ranges[secrets.mask(name)];
    kept = {kept.count + total.count, kept.time + total.time};
  }
}

// Each start is stopped at another point, perhaps within a line.
void keep_only_beginning(model::Printed& printed) {
  for (model::PrintedLines* lines : {&printed.output, &printed.errors}) {
    if (lines->tail.empty() && !lines->head.empty()) lines->head.pop_back();
    lines->tail.clear();
    lines->whole = false;
  }
}

}  // namespace

Subject::Subject(std::string label, std::vector<std::string> arguments, RunOptions options, model::Side& side)
    : label_(std::move(label)),
      arguments_(std::move(arguments)),
      options_(std::move(options)),
      side_(side),
      whole_command_(side.command) {
  if (trim(side_.command).empty()) fail("{} is empty", label_);
  side_.command = masked(side_.command);
}

ProcessSpec Subject::spec_for(const fs::path& folder, std::string_view pass) const {
  static const fs::path probe = find_probe();
  const std::string range = pass == kCapturePass ? "" : options_.range;
  ProcessSpec spec{.arguments = arguments_,
                   .environment = {{"CUDA_INJECTION64_PATH", probe},
                                   {wire::kFolderVariable, folder},
                                   {wire::kPassVariable, std::string(pass)},
                                   {wire::kCuptiVariable, find_cupti()},
                                   {wire::kRangeVariable, range}},
                   .input = options_.input.path(),
                   .output = folder / "stdout",
                   .errors = folder / "stderr",
                   .lingers = [folder] { return store::logs_in_use(folder); }};
  if (pass == name_of(model::Pass::detail) || !range.empty()) spec.environment["NVTX_INJECTION64_PATH"] = probe;
  if (options_.timeout_seconds) spec.timeout.emplace(*options_.timeout_seconds);
  spec.meanwhile = [streams = std::array{spec.output, spec.errors}] { std::ranges::for_each(streams, drop_middle); };
  return spec;
}

void Subject::prepare() const {
  if (options_.prepare.empty()) return;
  const TempDir streams;
  const fs::path log = streams.path() / "log";
  const ProcessResult result =
      run_process({.arguments = {"/bin/sh", "-c", options_.prelude + options_.prepare}, .output = log, .errors = log});
  const std::string tail = tail_of(log, options_.prepare);
  if (!result.ok())
    fail("--prepare `{}` {}{}{}", masked(options_.prepare), how_it_ended(result),
         tail.empty() ? "" : ". Its output ends:", tail);
}

ProcessResult Subject::start(ProcessSpec spec, const fs::path& folder, model::Pass pass, const Marking& marking) const {
  prepare();
  const int64_t started = now_ns();
  Steering steering({folder, pass, started, started, options_.range}, marking, options_.stop_early);
  bool overdue = false;
  spec.is_done = [&] {
    if ((now_ns() - started) * 1e-9 > options_.budget_seconds && !std::exchange(overdue, true)) {
      if (options_.stop_early) {
        steering.order_stop();
      } else if (options_.on_long_start) {
        options_.on_long_start(label_);
      }
    }
    return steering.is_done();
  };
  return run_process(spec);
}

// A program that is stopped early leaves no whole files anyway.
void Subject::start_plainly() const {
  if (!options_.stop_early) start_unaltered();
}

Subject::Attempt Subject::attempt(model::Pass pass, std::optional<double> serialized_seconds) {
  const TempDir folder(kSharedFolderVariable);
  ProcessSpec spec = spec_for(folder.path(), name_of(pass));
  if (serialized_seconds) {
    spec.environment[kLaunchBlocking] = "1";
    spec.timeout.emplace(*serialized_seconds);
  }
  GpuWatch watch(pass, gpus_);
  const ProcessResult result =
      start(spec, folder.path(), pass, pass == model::Pass::clock ? marking_ : Marking{.enough = enough_to_trace_});
  watch.stop();

  const std::string who = fmt::format("{} `{}`", label_, side_.command);
  const std::string tail = quoted_errors(spec, whole_command_);
  if (result.timed_out) {
    fail(
        "{} was still running after {} s, and was killed. Raise --timeout if it is only slow, or give --stop-early if "
        "it never ends{}",
        who, spec.timeout->count(), tail);
  }
  require_room(folder.path());
  store::Folded folded = store::fold_logs({folder.path(), pass, result.start_ns, result.end_ns, options_.range});
  model::Run& run = folded.run;
  if (run.processes == 0 && result.stopped)
    fail("{} had not used the GPU after {} s, and was stopped. Raise --budget{}", who, options_.budget_seconds, tail);
  if (run.processes == 0) fail_without_context(who, result, folded, tail);
  if (!folded.fatal.empty()) fail("{} cannot be measured. {}", who, folded.fatal);
  if (run.windows.empty() && result.ok()) {
    fail("{} never opened and closed the NVTX range \"{}\". `cuwhy show` lists a recording's ranges", who,
         options_.range);
  }
  run.exit_status = shell_status(result);
  run.stopped = result.stopped;
  run.complete = run.complete || run.stopped;
  watch.describe(run, result.start_ns);
  for (const model::Device& device : run.devices) gpus_.insert(device.uuid);
  const Secrets secrets = Secrets::in_output_of(whole_command_);
  run.printed = {true, read_printed(spec.output, secrets), read_printed(spec.errors, secrets)};
  if (run.stopped) keep_only_beginning(run.printed);
  mask_range_names(run, Secrets(whole_command_));
  if (pass == model::Pass::detail) read_loaded_code(folder.path(), run);
  if (result.ok()) return {std::move(run)};
  return {std::move(run), fmt::format("{} {}{}", who, how_it_ended(result), tail)};
}

std::vector<Captured> Subject::capture(const std::vector<CaptureRequest>& requests, const fs::path& folder,
                                       std::optional<model::Run>* timed,
                                       std::span<const StretchRequest> stretches) const {
  std::string lines;
  for (const CaptureRequest& request : requests)
    lines +=
        fmt::format("{} {} {}{}\n", request.launch, request.most_bytes, request.pattern ? '~' : '=', request.kernel);
  write_file(folder / wire::kRequestFile, lines);
  ask_for_stretches(folder, stretches);
  ProcessSpec spec = spec_for(folder, kCapturePass);
  // Capturing waits for the GPU, which never ends if a running kernel waits for a later one.
  constexpr double kSlowdownAllowed = 10, kSecondsAllowed = 120;
  if (!side_.runs.empty()) spec.timeout.emplace(kSecondsAllowed + kSlowdownAllowed * side_.runs[0].process_time * 1e-9);
  if (options_.timeout_seconds)
    spec.timeout.emplace(*options_.timeout_seconds + (side_.runs.empty() ? 0 : kSecondsAllowed));
  Marking marking = timed != nullptr ? marking_ : Marking();
  marking.enough = [&, steps = marking.enough](const model::Run& so_far) {
    bool answered = stretches_are_closed(folder, stretches.size());
    for (size_t i = 0; i < requests.size(); ++i) {
      const std::string stem = folder / std::to_string(i);
      answered = answered && (fs::exists(stem + wire::kCapsuleSuffix) || fs::exists(stem + wire::kRefusalSuffix));
    }
    // A launch that the trace held comes no later than that.
    constexpr double kLongerThanTrace = 5;
    const bool never = !side_.runs.empty() && so_far.process_time > kLongerThanTrace * side_.runs[0].process_time;
    return never || (answered && (!steps || steps(so_far)));
  };
  const ProcessResult result = start(spec, folder, model::Pass::clock, marking);
  const store::Folded folded = store::fold_logs({folder, model::Pass::clock, result.start_ns, result.end_ns, ""});
  if (timed != nullptr && result.ok() && (folded.run.complete || result.stopped)) {
    model::Run& run = timed->emplace(folded.run);
    run.captured = run.complete = true;
    run.stopped = result.stopped;
  }
  // What a program that has not run yet does at the user's own --timeout, it would do again.
  const bool ends_normally = side_.runs.empty() ? !result.timed_out : !broken_;
  const bool cut_short = !result.ok() || (!folded.run.complete && !side_.runs.empty() && side_.runs[0].complete);
  if ((cut_short && ends_normally && folded.cuda_started) || !files_with_suffix(folder, wire::kAlteredSuffix).empty())
    start_plainly();
  require_room(folder);
  const std::string tail = quoted_errors(spec, whole_command_);
  if (folded.run.processes == 0 && !result.timed_out)
    fail_without_context(fmt::format("{} `{}`", label_, side_.command), result, folded, tail);

  std::vector<Captured> captured;
  for (size_t i = 0; i < requests.size(); ++i) {
    const auto file = [&](const char* suffix) { return folder / (std::to_string(i) + suffix); };
    const uint64_t launches = fs::exists(file(wire::kTallySuffix)) ? fs::file_size(file(wire::kTallySuffix)) : 0;
    captured.push_back(
        fs::exists(file(wire::kCapsuleSuffix))   ? Captured{file(wire::kCapsuleSuffix)}
        : fs::exists(file(wire::kRefusalSuffix)) ? Captured{.refusal = read_file(file(wire::kRefusalSuffix))}
        : folded.run.has_problem(kCuptiTaken) ? Captured{.refusal = "the program took CUPTI for its own profiler first"}
        : result.timed_out
            ? Captured{.refusal = fmt::format("the program was still running after {:.0f} s", spec.timeout->count())}
        : !result.ok()  ? Captured{.refusal = "the program " + how_it_ended(result) + " first"}
        : launches == 0 ? Captured{.refusal = "no kernel of that name was launched"}
        : launches <= requests[i].launch
            ? Captured{.refusal = fmt::format("it had only {}, counted from 0", counted(launches, "launch"))}
            : Captured{.refusal = "it was launched only while a graph was being recorded"});
    if (requests[i].trimmed && !captured[i].capsule.empty()) trim_capsule(captured[i].capsule);
  }
  return captured;
}

model::Run Subject::run_altered(const Alteration& alteration, std::span<model::Intervention> made) const {
  constexpr double kSlowdownAllowed = 10, kSecondsAllowed = 10;
  const TempDir folder(kSharedFolderVariable);
  ProcessSpec spec =
      spec_for(folder.path(), alteration.changes.empty() ? name_of(model::Pass::clock) : wire::kIntervenePass);
  if (!spec.timeout) spec.timeout.emplace(kSecondsAllowed + kSlowdownAllowed * side_.runs.at(0).process_time * 1e-9);
  write_file(folder.path() / wire::kChangesFile, alteration.changes);
  for (const auto& [name, value] : alteration.settings) {
    spec.environment[wire::kSettingsVariable] += value ? fmt::format("{}={}\n", name, *value) : name + "\n";
    const char* others = std::getenv("LD_PRELOAD");
    spec.environment["LD_PRELOAD"] = fmt::format(
        "{} {}", (find_probe().parent_path() / "libcuwhy_settings.so").string(), others != nullptr ? others : "");
  }
  const ProcessResult result = start(spec, folder.path(), model::Pass::clock, alteration.marking.value_or(marking_));
  if (result.timed_out) fail("the program then did not end");
  if (!result.ok()) fail("the program then {}", how_it_ended(result));
  model::Run run =
      store::fold_logs({folder.path(), model::Pass::clock, result.start_ns, result.end_ns, options_.range}).run;
  run.stopped = result.stopped;
  const Secrets secrets = Secrets::in_output_of(whole_command_);
  run.printed = {true, read_printed(spec.output, secrets), read_printed(spec.errors, secrets)};
  if (run.stopped) keep_only_beginning(run.printed);
  for (model::Intervention& intervention : made) store::add_tallies(folder.path(), intervention);
  return run;
}

void Subject::start_unaltered() const {
  const TempDir folder(kSharedFolderVariable);
  start(spec_for(folder.path(), name_of(model::Pass::clock)), folder.path(), model::Pass::clock, marking_);
}

void Subject::read_loaded_code(const fs::path& folder, model::Run& run) {
  std::set<std::string> launched;
  for (const model::OpType& type : run.op_types) launched.insert(type.symbol);
  for (const model::Site& site : run.sites) launched.insert(site.kernel);
  for (const fs::path& list : files_with_suffix(folder, wire::kLoadedFilesSuffix)) {
    const std::string paths = read_file(list);
    for (const std::string_view path : split(paths, 0)) loaded_files_.emplace(path);
  }
  // A Python program that is stopped within a long call has not listed the modules that it imported late.
  for (const model::Frame& frame : run.stopped ? run.frames : std::vector<model::Frame>()) {
    if (frame.module.empty() && frame.file.starts_with('/')) loaded_files_.emplace(frame.file);
  }
  for (const fs::path& cubin : files_with_suffix(folder, wire::kCubinSuffix)) {
    try {
      for (model::KernelCode& code : sass::read_cubin(MappedFile(cubin).bytes())) {
        const bool known = std::ranges::find(side_.code, code) != side_.code.end();
        if (!launched.contains(code.symbol) || known) continue;
        const fs::path kept = loaded_code_.path() / cubin.filename();
        if (!fs::exists(kept)) fs::copy_file(cubin, kept);
        cubins_[code.identity] = kept;
        side_.code.push_back(std::move(code));
      }
    } catch (const Error& error) {
      run.problems.push_back(fmt::format("Some loaded code could not be read: {}.", error.what()));
    }
  }
  std::ranges::sort(side_.code, {}, [](const auto& code) { return std::tie(code.symbol, code.identity); });
}

void Subject::add_kernel(Disassembly& work, const model::KernelCode& kernel) const {
  const fs::path& cubin = cubin_of(kernel);
  work.add(cubin, [cubin] { return read_file(cubin); }, kernel);
}

// A fault takes the times of all the kernels before it along, and is reported by whichever call comes next. Only a
// run in which each launch waits for its kernel shows which kernel it was.
Subject::Attempt Subject::attempt_detail() {
  Attempt plain = attempt(model::Pass::detail);
  if (!has_fault(plain.run) || plain.run.settings.contains(kLaunchBlocking)) return plain;
  try {
    constexpr double kSlowdownAllowed = 10, kSecondsAllowed = 10;  // kernels that wait for each other now never end
    Attempt serial = attempt(model::Pass::detail, kSecondsAllowed + kSlowdownAllowed * plain.run.process_time * 1e-9);
    serial.run.serialized = true;
    serial.run.settings.erase(kLaunchBlocking);
    return has_fault(serial.run) ? serial : plain;
  } catch (const Error&) {
    start_plainly();  // that run may have been killed while it wrote
    return plain;
  }
}

bool Subject::keeps_death(const model::Run& run, const std::string& failure) const {
  if (!options_.on_death || run.complete || run.windows.empty()) return false;
  options_.on_death(failure);
  return true;
}

std::vector<model::Device> Subject::start_first(Enough enough_to_trace) {
  enough_to_trace_ = std::move(enough_to_trace);
  Attempt first = attempt_detail();
  broken_ = !first.failure.empty();
  if (broken_ && !kernels_failed(first.run) && !keeps_death(first.run, first.failure)) fail("{}", first.failure);
  return side_.runs.emplace_back(std::move(first.run)).devices;
}

void Subject::mark_steps(Marking marking) {
  side_.marker = marking.marker;
  marking_ = std::move(marking);
}

void Subject::run(model::Pass pass) {
  if (pass == model::Pass::detail && broken_) return;
  Attempt next = pass == model::Pass::detail ? attempt_detail() : attempt(pass);
  if (!next.failure.empty() && !broken_) {
    const std::string failure = fmt::format("after {} that succeeded, in the {} pass, {}",
                                            counted(side_.runs.size(), "run"), name_of(pass), next.failure);
    if (!keeps_death(next.run, failure)) fail("{}", failure);
    broken_ = true;
  }
  if (pass == model::Pass::detail) {
    side_.runs.at(0) = std::move(next.run);
  } else {
    side_.runs.push_back(std::move(next.run));
  }
}

}  // namespace cuwhy::run
