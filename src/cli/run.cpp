#include <memory>

#include "cli/command.h"
#include "cli/focusing.h"
#include "cli/measuring.h"
#include "investigate/recordings.h"

namespace cuwhy::cli {

Action define_run(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    std::string before, after;
    investigate::CompareOptions compare;
    explain::Focus focus;
    Measuring measuring;
    Judging judging;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  options.add_option("BEFORE", request->before, "A shell command, in quotes")->required()->type_name("");
  options.add_option("AFTER", request->after, "The command to compare it with")->required()->type_name("");
  request->measuring.add_options(options, request->compare.run, false);
  add_compare_options(options, request->compare);
  add_kernel_options(options, request->focus);
  add_pair_option(options, request->focus);
  request->judging.add_options(options);
  request->output.add_options(options);
  request->output.add_trace_option(options);
  options.footer(
      "Each command runs at least three times, and writes its files each time.\nExample: cuwhy run './old/app input' "
      "'./new/app input' -o app.cuwhy");

  return [request] {
    request->focus.exhibits = request->output.wants_exhibits();
    request->compare.threshold = request->judging.threshold().value_or(model::kDefaultThreshold);
    request->compare.pairs = request->focus.pairs;
    int status = 0;
    request->measuring.perform(
        {request->before, request->after}, request->output,
        [&](const auto& progress) { return measure_both(request->before, request->after, request->compare, progress); },
        [&](model::Recording& recording) {
          const model::Report report = investigate::explain_recording(recording, request->focus);
          request->output.write(report, request->focus.narrow());
          status = request->judging.exit_status(report.verdict, report.work);
        });
    return status;
  };
}

}  // namespace cuwhy::cli
