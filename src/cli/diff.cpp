#include <memory>

#include "base/error.h"
#include "cli/command.h"
#include "cli/focusing.h"
#include "cli/inputs.h"
#include "cli/measuring.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "explain/explain.h"
#include "explain/work/printed.h"
#include "investigate/binaries.h"
#include "investigate/recordings.h"

namespace cuwhy::cli {
namespace {

struct DiffRequest {
  std::string before, after;
  bool redact = false;
  model::Measure measure = model::Measure::automatic;
  std::vector<size_t> runs;
  explain::Focus focus;
  Judging judging;
  Output output;
};

model::Recording alone(const InputFile& file, const DiffRequest& request) {
  model::Recording recording = open_recording(file, request.focus, request.redact);
  const auto& pairs = request.focus.pairs;
  if (recording.sides.size() == 2) {
    recording.pairs.insert(recording.pairs.begin(), pairs.begin(), pairs.end());
    return recording;
  }
  if (pairs.size() != 1) {
    fail(
        "{} holds one side only. Name a second recording to compare it with, give one --pair of its kernels, or use "
        "`cuwhy show`",
        file.name());
  }
  return explain::kernels_as_sides(recording, pairs[0]);
}

model::Recording joined(const InputFile& first, const InputFile& second, const DiffRequest& request) {
  const auto one_side = [&](const InputFile& file) {
    model::Recording recording = open_recording(file, request.focus, false);
    if (recording.sides.size() > 1) fail("{} already holds two sides. Give it to `cuwhy diff` alone", file.name());
    return recording;
  };
  model::Recording both = one_side(first);
  model::Recording after = one_side(second);
  if (both.range != after.range) {
    const auto scope = [](const std::string& range) { return range.empty() ? "the whole span" : "the range " + range; };
    fail("{} times {}, but {} times {}. Record both with the same --range", first.name(), scope(both.range),
         second.name(), scope(after.range));
  }
  both.sides.push_back(std::move(after.sides[0]));
  both.pairs = request.focus.pairs;
  both.printed = explain::compare_printed(both);
  if (request.redact) model::redact(both);
  return both;
}

model::Report compare_files(const DiffRequest& request) {
  const Argument before(request.before);
  std::optional<Argument> other;
  const Argument& after = request.after.empty() ? before : other.emplace(request.after);
  for (const Argument* argument : {&before, &after}) {
    if (argument->kind == InputKind::capsule)
      fail("{} is a capsule. To compare two, use `cuwhy replay --code`", argument->file->name());
  }
  if (before.kind == InputKind::profile || after.kind == InputKind::profile) {
    const double threshold = request.judging.threshold().value_or(model::kDefaultThreshold);
    return diff_profiles(before, other ? &after : nullptr,
                         {request.runs, request.focus, request.redact, request.measure}, threshold);
  }
  refuse_run_option(request.runs);
  const InputFile& first = *before.file;
  const InputFile& second = *after.file;
  const InputKind kind = before.kind;
  if (kind != after.kind)
    fail("of {} and {}, one is a recording and one a binary. Compare two of a kind", first.name(), second.name());
  if (kind == InputKind::recording) {
    model::Recording recording = other ? joined(first, second, request) : alone(first, request);
    recording.threshold = request.judging.threshold().value_or(recording.threshold);
    if (request.measure != model::Measure::automatic) recording.measure = request.measure;
    return investigate::explain_recording(recording, request.focus);
  }
  if (!other && request.focus.pairs.empty()) {
    fail("{} is one binary. Name a second to compare it with, give a --pair of its kernels, or use `cuwhy show`",
         first.name());
  }
  if (request.redact) fail("--redact is for recordings: a report on binaries is all about their code");
  return investigate::diff_binaries(first, second, request.focus);
}

}  // namespace

Action define_diff(CLI::App& options, const Trailing& /*trailing*/) {
  const auto request = std::make_shared<DiffRequest>();
  options
      .add_option("BEFORE", request->before,
                  "A recording, a binary, a profile or a folder of them; alone, a recording from `cuwhy run -o`")
      ->required()
      ->type_name("");
  options.add_option("AFTER", request->after, "What to compare it with")->type_name("");
  add_kernel_options(options, request->focus);
  add_pair_option(options, request->focus);
  add_arch_option(options, request->focus);
  add_run_option(options, request->runs);
  add_measure_option(options, request->measure);
  options.add_flag("--redact", request->redact, "Leave commands, paths and kernel code out of the report");
  request->judging.add_options(options);
  request->output.add_options(options);
  request->output.add_trace_option(options);

  return [request] {
    request->focus.exhibits = request->output.wants_exhibits();
    request->output.check({.files = {request->before, request->after}});
    const model::Report report = compare_files(*request);
    request->output.write(report, request->focus.narrow());
    return request->judging.exit_status(report.verdict, report.work);
  };
}

}  // namespace cuwhy::cli
