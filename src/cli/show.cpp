#include <memory>

#include "cli/command.h"
#include "cli/output.h"
#include "explain/explain.h"
#include "store/recording_file.h"

namespace cuwhy::cli {

Action define_show(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string file;
    bool redact = false;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("FILE", request->file, "A recording")->required()->type_name("");
  options.add_flag("--redact", request->redact, "Leave commands, paths and kernel code out of the report");
  request->output.add_options(options);

  return [request] {
    request->output.check({request->file});
    const InputFile file(request->file);
    model::Recording recording = store::load_recording(file.bytes(), file.name());
    if (request->redact) model::redact(recording);
    request->output.write(explain::overview(recording));
    return 0;
  };
}

}  // namespace cuwhy::cli
