#include "model/recording.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace cuwhy::model {

std::vector<const Run*> Side::runs_of(Pass pass) const {
  std::vector<const Run*> found;
  for (const Run& run : runs) {
    if (run.pass == pass) found.push_back(&run);
  }
  return found;
}

std::string_view Side::source_of(const Frame& frame) const {
  const auto key = [](const auto& place) { return std::tie(place.file, place.line); };
  const auto found = std::ranges::lower_bound(sources, key(frame), {}, key);
  return found != sources.end() && key(*found) == key(frame) ? found->text : std::string_view();
}

const Run* Side::detail() const {
  const auto found = std::ranges::find(runs, Pass::detail, &Run::pass);
  return found != runs.end() ? &*found : nullptr;
}

std::vector<const Run*> Side::traced_runs() const {
  const std::vector<const Run*> timelines = runs_of(Pass::timeline);
  return timelines.empty() ? runs_of(Pass::detail) : timelines;
}

void redact(Recording& recording) {
  const auto hide_path = [](std::string& reason) {
    if (contains(reason, "/")) reason = "something failed whose description was redacted";
  };
  for (Experiment& experiment : recording.experiments) {
    hide_path(experiment.refusal);
    for (FailedStep& failure : experiment.failures) hide_path(failure.reason);
  }
  for (Stretch& stretch : recording.stretches) {
    hide_path(stretch.outcome.refusal);
    for (StretchOutcome& repeat : stretch.repeats) hide_path(repeat.refusal);
  }
  for (Intervention& intervention : recording.interventions) hide_path(intervention.refusal);
  recording.printed.lines = {};
  for (Side& side : recording.sides) {
    side.command.clear();
    side.listings.clear();
    side.sources.clear();
    for (KernelCode& code : side.code) code.options.clear();
    for (Run& run : side.runs) {
      run.printed = {};
      std::set<std::string> own;  // a library's templates are compiled into these too
      for (const Frame& frame : run.frames) {
        if (frame.origin == Origin::program && !frame.module.empty()) own.insert(frame.module);
      }
      for (Frame& frame : run.frames) {
        frame.file.clear();
        frame.line = 0;
        if (own.contains(frame.module)) frame.module = "program";
      }
      std::erase_if(run.problems, [](const std::string& problem) { return contains(problem, "/"); });
      for (auto& [name, value] : run.settings) {
        if (contains(value, "/")) value = "redacted";
      }
    }
  }
}

}  // namespace cuwhy::model
