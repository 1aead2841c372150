#include <memory>

#include "base/process.h"
#include "cli/command.h"
#include "cli/output.h"
#include "investigate/capsules.h"

namespace cuwhy::cli {

Action define_replay(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string file;
    investigate::ReplayOptions replay;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("CAPSULE", request->file, "From `cuwhy capture`")->required()->type_name("");
  options.add_option("--code", request->replay.code, "Also run the kernel of this binary or capsule")
      ->type_name("FILE");
  options.add_option("--grid", request->replay.grid, "Also run it with this many blocks")->type_name("X[,Y[,Z]]");
  options.add_option("--block", request->replay.block, "Also run it with this many threads in a block")
      ->type_name("X[,Y[,Z]]");
  options
      .add_option("--place", request->replay.places,
                  "Also run it with a buffer, by number or `all`, in device, host or peer memory")
      ->type_name("BUFFER=PLACE")
      ->allow_extra_args(false);
  options.add_flag("--counters", request->replay.counters,
                   "Count instructions and sectors, read counters, and sample stalls");
  request->output.add_options(options, false);
  options.footer(
      "Changes are applied together, and timed beside the launch as captured.\nExample: cuwhy replay blur.capsule "
      "--code new/app --counters");

  return [request] {
    request->output.check({.files = {request->file, request->replay.code}});
    catch_interrupts();
    request->output.write(investigate::replay_capsule(request->file, request->replay));
    return 0;
  };
}

}  // namespace cuwhy::cli
