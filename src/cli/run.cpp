#include <memory>

#include "cli/command.h"
#include "cli/measuring.h"
#include "explain/explain.h"

namespace cuwhy::cli {

Action define_run(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string before, after;
    investigate::CompareOptions compare;
    Measuring measuring;
    Judging judging;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("BEFORE", request->before, "A shell command, in quotes")->required()->type_name("");
  options.add_option("AFTER", request->after, "The command to compare it with")->required()->type_name("");
  request->measuring.add_options(options, false);
  options.add_option("--max-runs", request->compare.max_runs, "The most timed runs on each side (default 30)")
      ->type_name("N")
      ->check(above_zero());
  options.add_option("--budget", request->compare.budget_seconds, "Make no optional run after this time (default 150)")
      ->type_name("SECONDS")
      ->check(above_zero());
  request->judging.add_options(options);
  request->output.add_options(options);
  options.footer(
      "Each command runs about ten times, and writes its files as often.\nExample: cuwhy run './old/app input' "
      "'./new/app input' -o app.cuwhy");

  return [request] {
    request->compare.run = request->measuring.run_options();
    request->compare.threshold = request->judging.threshold().value_or(model::kDefaultThreshold);
    int status = 0;
    request->measuring.perform(
        request->output,
        [&](const auto& progress) { return measure_both(request->before, request->after, request->compare, progress); },
        [&](const model::Recording& recording) {
          const model::Report report = explain::compare(recording);
          request->output.write(report);
          status = request->judging.exit_status(report.verdict);
        });
    return status;
  };
}

}  // namespace cuwhy::cli
