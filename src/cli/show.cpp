#include <memory>

#include "base/error.h"
#include "cli/command.h"
#include "cli/focusing.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "investigate/binaries.h"
#include "investigate/capsules.h"
#include "investigate/recordings.h"

namespace cuwhy::cli {

Action define_show(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string file;
    bool redact = false;
    std::vector<size_t> runs;
    explain::Focus focus;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("FILE", request->file, "A recording, a binary, a capsule, a profile or a folder of profiles")
      ->required()
      ->type_name("");
  add_kernel_options(options, request->focus);
  add_arch_option(options, request->focus);
  add_run_option(options, request->runs);
  options.add_flag("--redact", request->redact, "Leave commands, paths and kernel code out of the report");
  request->output.add_options(options);
  request->output.add_trace_option(options);

  return [request] {
    request->focus.exhibits = request->output.wants_exhibits();
    request->output.check({.files = {request->file}});
    const Argument argument(request->file);
    const explain::Focus& focus = request->focus;
    if (!argument.builds.empty()) {
      request->output.write(show_builds(argument, {request->runs, focus, request->redact}), focus.narrow());
      return 0;
    }
    if (argument.kind == InputKind::profile) {
      request->output.write(show_profiles(argument, {request->runs, focus, request->redact}), focus.narrow());
      return 0;
    }
    refuse_run_option(request->runs);
    const InputFile& file = *argument.file;
    if (argument.kind == InputKind::capsule) {
      if (request->output.brief()) fail("--brief is for reports with findings, and {} is a capsule", file.name());
      const wire::CapsuleFile opened(file.bytes(), file.name());
      investigate::require_code(opened.capsule(), file.name());
      request->output.write(investigate::describe_capsule(opened.capsule()));
    } else if (argument.kind == InputKind::binary) {
      if (request->redact) fail("--redact is for recordings: a report on a binary is all about its code");
      request->output.write(investigate::show_binary(file, focus), focus.narrow());
    } else {
      if (focus.sass)
        fail("`show --sass` is for binaries. For a recording, `cuwhy diff --sass` shows the code that changed");
      model::Recording recording = open_recording(file, focus, request->redact);
      request->output.write(investigate::show_recording(recording, focus), focus.narrow());
    }
    return 0;
  };
}

}  // namespace cuwhy::cli
