#include "investigate/advise.h"

#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/measuring.h"
#include "cli/profiles.h"

namespace cuwhy::cli {
namespace {

void advise_on_file(const std::string& name, const ProfileOptions& options, const Output& output) {
  output.check({.files = {name}});
  const Argument argument(name);
  if (argument.kind == InputKind::binary || argument.kind == InputKind::capsule || !argument.builds.empty()) {
    fail("{} holds no run of a program. To run one, put it after --, as in: cuwhy advise -- ./app", argument.name);
  }
  if (argument.kind == InputKind::profile) return output.write(advise_on_profiles(argument, options));
  refuse_run_option(options.runs);
  model::Recording recording = open_recording(*argument.file, options.focus, options.redact);
  output.write(investigate::advise_on(recording, output.wants_exhibits()));
}

}  // namespace

Action define_advise(CLI::App& options, const Trailing& trailing) {
  struct Request {
    std::string file;
    std::vector<size_t> runs;
    run::RunOptions run;
    investigate::ExperimentOptions experiments;
    Measuring measuring;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("FILE", request->file, "A recording, a profile or a folder of profiles")->type_name("");
  request->measuring.add_options(options, request->run, false);
  add_budget_option(options, request->run);
  options.add_flag_callback(
      "--no-counters", [request] { request->experiments.counters = false; },
      "Read no counters: mechanisms in kernels go unseen");
  options.add_flag_callback(
      "--no-replay", [request] { request->experiments.wanted = false; },
      "Replay no kernel and change nothing in the program: all savings are estimates");
  add_size_option(options, request->experiments.most_bytes);
  add_run_option(options, request->runs);
  request->output.add_options(options);
  request->output.add_trace_option(options);
  options.footer(
      "A command follows --, and is run two to four times without a shell.\nExample: cuwhy advise -- python train.py");

  return [request, &trailing, &options] {
    if (request->file.empty() == trailing.empty())
      fail("give either a file, or a command after --, as in: cuwhy advise -- ./app");
    if (trailing.empty()) {
      for (const char* name : {"--output", "--range", "--timeout", "--input", "--prepare", "--stop-early", "--budget",
                               "--no-counters", "--no-replay", "--max-size"}) {
        if (options.count(name) > 0) fail("{} is for a command, and {} is a file. Leave it out", name, request->file);
      }
      advise_on_file(request->file,
                     {request->runs, {.exhibits = request->output.wants_exhibits()}, options.count("--redact") > 0},
                     request->output);
      return 0;
    }
    refuse_run_option(request->runs);
    request->measuring.perform(
        {shell_join(trailing)}, request->output,
        [&](const auto& progress) {
          return investigate::measure_for_advice(trailing, shell_join(trailing), request->run, request->experiments,
                                                 progress);
        },
        [&](model::Recording& recording) {
          request->output.write(investigate::advise_on(recording, request->output.wants_exhibits()));
        });
    return 0;
  };
}

}  // namespace cuwhy::cli
