#include <memory>

#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"
#include "explain/explain.h"
#include "store/recording_file.h"

namespace cuwhy::cli {
namespace {

model::Recording saved_run(const InputFile& file) {
  model::Recording recording = store::load_recording(file.bytes(), file.name());
  if (recording.sides.size() == 1) {
    fail("{} holds one side only. Name a second recording to compare it with, or use `cuwhy show`", file.name());
  }
  return recording;
}

model::Recording one_side(const InputFile& file) {
  model::Recording recording = store::load_recording(file.bytes(), file.name());
  if (recording.sides.size() > 1) fail("{} already holds two sides. Give it to `cuwhy diff` alone", file.name());
  return recording;
}

model::Recording joined(const InputFile& first, const InputFile& second) {
  model::Recording both = one_side(first);
  model::Recording after = one_side(second);
  if (both.range != after.range) {
    const auto scope = [](const std::string& range) { return range.empty() ? "the whole span" : "the range " + range; };
    fail("{} times {}, but {} times {}. Record both with the same --range", first.name(), scope(both.range),
         second.name(), scope(after.range));
  }
  both.sides.push_back(std::move(after.sides[0]));
  return both;
}

}  // namespace

Action define_diff(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string before, after;
    bool redact = false;
    Judging judging;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("BEFORE", request->before, "A recording; alone, one saved by `cuwhy run -o`")
      ->required()
      ->type_name("");
  options.add_option("AFTER", request->after, "The recording to compare it with")->type_name("");
  options.add_flag("--redact", request->redact, "Leave commands, paths and kernel code out of the report");
  request->judging.add_options(options);
  request->output.add_options(options);

  return [request] {
    request->output.check({request->before, request->after});
    const InputFile first(request->before);
    model::Recording recording = request->after.empty() ? saved_run(first) : joined(first, InputFile(request->after));
    recording.threshold = request->judging.threshold().value_or(recording.threshold);
    if (request->redact) model::redact(recording);
    const model::Report report = explain::compare(recording);
    request->output.write(report);
    return request->judging.exit_status(report.verdict);
  };
}

}  // namespace cuwhy::cli
