#include "workflows/bisect.h"

#include <memory>

#include "base/process.h"
#include "cli/command.h"
#include "cli/comparing.h"
#include "cli/measuring.h"
#include "workflows/bisect_search.h"

namespace cuwhy::cli {

Action define_bisect(CLI::App& options, const Trailing& /*trailing*/) {
  struct Request {
    workflows::BisectJob job;
    bool quiet = false;
    Judging judging;
    Output output;
  };
  const auto request = std::make_shared<Request>();
  workflows::BisectJob& job = request->job;
  job.comparing.options.max_runs = workflows::SearchLimits().max_pairs;
  options.add_option("GOOD", job.good, "The older revision")->required()->type_name("");
  options.add_option("BAD", job.bad, "The newer revision")->required()->type_name("");
  options.add_option("--build", job.build, "A shell command that builds a fresh checkout")->type_name("CMD");
  options.add_option("--run", job.run, "The shell command to measure in it")->required()->type_name("CMD");
  options.add_flag("--fresh", job.fresh, "Do not go on from an interrupted bisection");
  add_comparing_options(options, job.comparing, request->quiet);
  request->judging.add_options(options);
  request->output.add_options(options);
  request->output.add_trace_option(options);
  options.footer(
      "Your checkout is not touched. After an interrupt, the same command goes on.\nExample: cuwhy bisect v1.2 main "
      "--build make --run './app $CUWHY_ORIGIN/input'");

  return [request] {
    request->job.comparing.options.threshold = request->judging.threshold().value_or(model::kDefaultThreshold);
    request->job.comparing.exhibits = request->output.wants_exhibits();
    const run::RunOptions& starts = request->job.comparing.options.run;
    request->output.check({{starts.input.name()}, {request->job.build, request->job.run, starts.prepare}});
    catch_interrupts();
    investigate::Progress progress = progress_line(request->quiet);
    int status = 0;
    workflows::bisect(request->job, progress, [&](const model::BisectReport& report) {
      progress = progress_line(true);  // clears the line
      request->output.write(report);
      status = request->judging.exit_status(
          report.culprit() != nullptr ? report.report.verdict : model::Verdict::inconclusive, report.report.work);
    });
    return status;
  };
}

}  // namespace cuwhy::cli
