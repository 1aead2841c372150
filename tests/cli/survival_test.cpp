// Programs and users that do not go by the plan.
#include <csignal>

#include "cli/commands.h"

namespace cuwhy::test {
namespace {

using Survival = OnStandIn;

TEST_F(Survival, AProgramThatIsCutOffIsNeitherFasterNorMissingWork) {
  for (const std::string end : {"die=kill", "die=abort", "die=_exit"}) {
    const Outcome outcome =
        cuwhy({"run", "-q", "--max-runs", "1", "--json", "-", app("launch=scale sync launch=reduce,us=300000 sync"),
               app("launch=scale sync " + end) + "; true"});
    const Json report = Json::parse(outcome.out);
    EXPECT_EQ(report.at("verdict"), "inconclusive") << outcome;
    EXPECT_EQ(report.at("work"), "unchecked");
    EXPECT_THAT(report.at("notes").dump(), HasSubstr("ended abruptly"));
  }
}

TEST_F(Survival, SixteenThreadsLoseNoLaunch) {
  const model::Run run = detail_of(app("threads=16 { launch=scale,us=1,n=200 sync }"));
  EXPECT_EQ(run.ops.size(), 3200);
  EXPECT_TRUE(run.saw_everything());
}

TEST_F(Survival, AnInterruptDuringCaptureLeavesNoCapsuleAndKeepsTheOutput) {
  set_machine("real_memory", "1");
  write_file(path("out.cuwhy"), "kept");
  std::signal(SIGINT, SIG_DFL);  // a shell's background jobs ignore it, and cuwhy would inherit that
  const std::string program = shell_join({CUWHY_KERNEL_APP});
  const Outcome outcome =
      cuwhy({"run", "-q", "--max-runs", "1", "-o", "out.cuwhy", program,
             program + " kernel=slow; if [ -e $CUWHY_LOG_DIR/0.capsule ]; then kill -INT $PPID; sleep 100; fi"});
  EXPECT_EQ(outcome.status, 128 + SIGINT) << outcome;
  EXPECT_TRUE(fs::is_empty(path("tmp")));
  EXPECT_EQ(read_file(path("out.cuwhy")), "kept");
}

TEST_F(Survival, AProgramThatFailsOnlyUnderCaptureStillGetsItsReport) {
  set_machine("real_memory", "1");
  const std::string program = shell_join({CUWHY_KERNEL_APP});
  const Outcome outcome =
      cuwhy({"run", "-q", "--max-runs", "1", program, "[ $CUWHY_PASS != capture ] && " + program + " kernel=slow"});
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Work unchecked"), HasSubstr("it was not captured"))) << outcome;
}

}  // namespace
}  // namespace cuwhy::test
