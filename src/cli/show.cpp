#include <memory>

#include "base/error.h"
#include "cli/command.h"
#include "cli/focusing.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "investigate/binaries.h"
#include "investigate/capsules.h"
#include "investigate/recordings.h"

namespace cuwhy::cli {

Action define_show(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string file;
    bool redact = false;
    explain::Focus focus;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("FILE", request->file, "A recording, a binary or a capsule")->required()->type_name("");
  add_kernel_options(options, request->focus);
  add_arch_option(options, request->focus);
  options.add_flag("--redact", request->redact, "Leave commands, paths and kernel code out of the report");
  request->output.add_options(options);

  return [request] {
    request->output.check({request->file});
    const InputFile file(request->file);
    const explain::Focus& focus = request->focus;
    if (wire::is_capsule(file.bytes())) {
      request->output.write(investigate::describe_capsule(wire::CapsuleFile(file.bytes(), file.name()).capsule()));
    } else if (kind_of(file) == InputKind::binary) {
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
