// Programs and users that do not go by the plan.
#include <csignal>
#include <set>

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

// The program ends once its first kernels are in the log. The clock pass logs none.
std::string cut_off(const std::string& end) {
  return "(until [ $CUWHY_PASS = clock ] || grep -qs 'Stand-in GPU' $CUWHY_LOG_DIR/*.log; do sleep 0.02; done; "
         "touch $CUWHY_LOG_DIR/go) & exec " +
         app("launch=scale,n=5 sync consume=$CUWHY_LOG_DIR/go " + end);
}

class Death : public OnStandIn, public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(Death, WhatWasFlushedIsKeptAndAccusesNobody) {
  const auto& [end, complaint] = GetParam();
  const Outcome recorded = cuwhy({"record", "-q", "--runs", "1", "-o", "cut.cuwhy", "--", "sh", "-c", cut_off(end)});
  EXPECT_EQ(recorded.status, complaint.empty() ? 0 : 2) << recorded;
  EXPECT_THAT(recorded.err, HasSubstr(complaint));
  const Json shown = Json::parse(cuwhy({"show", "cut.cuwhy", "--json", "-"}).out);
  EXPECT_THAT(shown.at("notes").dump(), HasSubstr("ended abruptly"));
  EXPECT_EQ(shown.at("findings"), Json::array());
  EXPECT_EQ(load("cut.cuwhy").sides[0].detail()->ops.size(), 5);

  record(app("launch=scale,n=5 sync launch=reduce,us=300000 sync"), {}, "whole.cuwhy");
  for (const Words& files : {Words{"whole.cuwhy", "cut.cuwhy"}, Words{"cut.cuwhy", "whole.cuwhy"}}) {
    const Json report = Json::parse(cuwhy({"diff", files[0], files[1], "--json", "-"}).out);
    EXPECT_EQ(report.at("work"), "unchecked");
    EXPECT_EQ(report.at("findings"), Json::array()) << report;
    EXPECT_NE(report.at("verdict"), files[1] == "cut.cuwhy" ? "faster" : "slower");
    EXPECT_THAT(report.at("notes").dump(),
                testing::AllOf(HasSubstr("ended abruptly"), testing::Not(HasSubstr("reduce"))));
  }
}

INSTANTIATE_TEST_SUITE_P(Survival, Death,
                         testing::Values(std::pair("die=kill", "signal 9"), std::pair("die=abort", "signal 6"),
                                         std::pair("die=_exit", "")));

TEST_F(Survival, ADeathIsAnErrorThatKeepsTheEvidence) {
  const std::string dies = app("launch=scale sync say=last-words die=kill");
  for (const std::string& after :
       {dies, "[ $CUWHY_PASS = timeline ] && exec " + dies + "; " + app("launch=scale sync")}) {
    fs::remove(path("r.cuwhy"));
    const Outcome outcome =
        cuwhy({"run", "-q", "--max-runs", "1", "--fail-on", "none", "-o", "r.cuwhy", app("launch=scale sync"), after});
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("signal 9"), HasSubstr("| last-words")));
    EXPECT_THAT(outcome.out, HasSubstr("INCONCLUSIVE"));
    EXPECT_EQ(cuwhy({"diff", "r.cuwhy"}).status, 4);
  }
}

TEST_F(Survival, ALaunchThatFailsOnPurposeIsNotBlamedForADeath) {
  const std::string tries = "launch=scale,block=2048 launch=scale sync ";
  const Outcome outcome =
      cuwhy({"run", "-q", "--max-runs", "1", "--json", "-", app(tries + tries), app(tries + "query die=kill")});
  EXPECT_EQ(Json::parse(outcome.out).at("verdict"), "inconclusive") << outcome;
}

TEST_F(Survival, AForkOrADeviceResetLosesNothing) {
  for (const std::string step : {"fork { exit=0 }", "fork { die=_exit }", "fork,detach { die=kill }", "reset"}) {
    const Outcome outcome = cuwhy({"run", "-q", "--max-runs", "1", "--no-replay", "-o", "r.cuwhy", "--json", "-",
                                   app("launch=scale,n=3 sync launch=reduce,n=2 sync"),
                                   app(fmt::format("launch=scale,n=3 sync {0} launch=reduce,n=2 sync {0}", step))});
    const Json report = Json::parse(outcome.out);
    EXPECT_NE(report.at("work"), "different") << outcome;
    EXPECT_THAT(report.at("notes").dump(), testing::Not(HasSubstr("abruptly"))) << step;
    const Json shown = Json::parse(cuwhy({"show", "r.cuwhy", "--json", "-"}).out);
    for (const Json& run : shown.at("runs")) {
      std::multiset<int> calls;
      for (const Json& kernel : run.at("kernels")) calls.insert(kernel.at("calls").get<int>());
      EXPECT_THAT(calls, testing::ElementsAre(2, 3)) << step;
    }
  }
}

TEST_F(Survival, WorkThatAResetAbandonsIsNeitherFasterNorMissing) {
  record(app("launch=scale sync launch=reduce,us=200000 sync"), {}, "whole.cuwhy");
  EXPECT_FALSE(detail_of(app("launch=scale sync launch=reduce,us=90000000 reset")).saw_everything());
  const Json report = Json::parse(cuwhy({"diff", "whole.cuwhy", "r.cuwhy", "--json", "-"}).out);
  EXPECT_NE(report.at("verdict"), "faster");
  EXPECT_EQ(report.at("findings"), Json::array());
  EXPECT_THAT(report.at("notes").dump(), HasSubstr("reset the device"));
}

TEST_F(Survival, KernelsWhoseRecordsWereNotFlushedAreNotTakenForHostCode) {
  record(app("launch=scale,us=1000 sync die=_exit"), {}, "quick.cuwhy");
  record(app("launch=scale,us=150000 sync die=_exit"));
  const Json report = Json::parse(cuwhy({"diff", "quick.cuwhy", "r.cuwhy", "--json", "-"}).out);
  EXPECT_EQ(report.at("findings"), Json::array()) << report;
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
