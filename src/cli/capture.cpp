#include <memory>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/measuring.h"
#include "investigate/capsules.h"

namespace cuwhy::cli {

Action define_capture(CLI::App& options, const Trailing& trailing) {
  struct Request {
    run::CaptureRequest launch{.pattern = true, .most_bytes = investigate::kDefaultCapsuleBytes, .trimmed = true};
    run::RunOptions run;
    std::string file;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options
      .add_option("--kernel", request->launch.kernel, "A POSIX extended expression, matched against names and symbols")
      ->type_name("REGEX")
      ->required();
  options.add_option("--launch", request->launch.launch, "Which of the matching launches, from 0 (the default)")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber);
  options.add_option("-o,--output", request->file, "The capsule to write")->type_name("CAPSULE")->required();
  options.add_flag_callback(
      "--no-trim", [request] { request->launch.trimmed = false; },
      "Leave it to `repro` to find which memory the launch needs");
  add_size_option(options, request->launch.most_bytes);
  add_start_options(options, request->run);
  add_budget_option(options, request->run);
  request->output.add_options(options, false);
  options.footer(
      "The capsule holds the program's data, and only its owner may read it.\nExample: cuwhy capture --kernel blur -o "
      "blur.capsule -- ./app");

  return [request, &trailing] {
    if (trailing.empty())
      fail("no command to run. Put it after --, as in: cuwhy capture --kernel blur -o blur.capsule -- ./app");
    if (request->file == "-") fail("a capsule cannot go to standard output. Give -o a file");
    Used used{{request->run.input.name()}, {shell_join(trailing), request->run.prepare}};
    require_replaceable(request->file, OutputKind::capsule, used);
    used.files.push_back(request->file);
    request->output.check(used);
    catch_interrupts();
    request->output.write(investigate::capture_launch(trailing, request->launch, request->run, request->file));
    return 0;
  };
}

}  // namespace cuwhy::cli
