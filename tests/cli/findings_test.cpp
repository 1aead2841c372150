// From a running program to its finding, for the causes that are hard to stage on a real GPU.
#include <fmt/core.h>

#include "cli/commands.h"

namespace cuwhy::test {
namespace {

class Findings : public OnStandIn {
 protected:
  // With one run a side no interval is needed, so noise can spoil the verdict only by outweighing the effect.
  Json compare(const std::string& before, const std::string& after) {
    const Outcome outcome = cuwhy({"run", "-q", "--max-runs", "1", "--json", "-", "-o", "run.cuwhy", before, after});
    if (outcome.status == 2) fail("{}", outcome.err);
    status = outcome.status;
    EXPECT_EQ(cuwhy({"diff", "run.cuwhy", "--json", "-"}).out, outcome.out);
    return Json::parse(outcome.out);
  }

  void expect_slower_by(const std::string& cause, const std::string& before, const std::string& after) {
    const Json report = compare(before, after);
    EXPECT_EQ(status, 1) << report.dump(1);
    ASSERT_FALSE(report.at("findings").empty()) << report.dump(1);
    EXPECT_EQ(report.at("findings").at(0).at("cause"), cause) << report.dump(1);
    double total = report.at("unexplained");
    for (const Json& finding : report.at("findings"))
      total += finding.at("share").is_null() ? 0 : finding.at("share").get<double>();
    EXPECT_NEAR(total, 1, 1e-6);
  }

  void expect_failed_launch(const Json& report, const std::string& kernel) const {
    const Json shown = Json::parse(cuwhy({"show", "run.cuwhy", "--json", "-"}).out);
    EXPECT_EQ(status, 3);
    EXPECT_EQ(report.at("verdict"), "different-work");
    for (const Json& findings : {report.at("findings"), shown.at("findings")}) {
      ASSERT_FALSE(findings.empty());
      EXPECT_EQ(findings.at(0).at("cause"), "work.failed-launch");
      EXPECT_EQ(findings.at(0).at("evidence"), "measured");
      EXPECT_THAT(findings.at(0).at("kernel").dump(), HasSubstr(kernel)) << findings.dump(1);
    }
  }

  int status = 0;
};

// The slow side takes ten times as long.
const std::string kFast = "launch=scale,us=2000,n=20 sync", kSlow = "launch=scale,us=20000,n=20 sync";

// Steps during which the first GPU has a setting.
std::string with_gpu(const std::string& name, int value, int usual, const std::string& steps) {
  return fmt::format("machine=gpu0.{0},to={1} {3} machine=gpu0.{0},to={2}", name, value, usual, steps);
}

TEST_F(Findings, ARefusedLaunchOnEitherSide) {
  const std::string good = app("launch=reduce launch=scale,us=1000,n=10 sync");
  const std::string bad = app("launch=reduce launch=scale,us=1000,n=10,block=2048 sync");
  expect_failed_launch(compare(good, bad), "scale");
  expect_failed_launch(compare(bad, good), "scale");
}

TEST_F(Findings, AKernelWithNoCodeForTheGpu) {
  expect_failed_launch(compare(app("launch=scale sync"), app("launch=scale launch=foreign sync")), "foreign");
}

TEST_F(Findings, AKernelThatFaultsOnASideThatFails) {
  expect_failed_launch(compare(app("launch=scale launch=reduce sync launch=scale sync,check"),
                               app("launch=scale launch=reduce,fault sync launch=scale sync,check")),
                       "reduce");
}

TEST_F(Findings, LostRecordsAreNoDifferentWork) {
  const std::string program = app("launch=scale,us=100 launch=reduce,us=1000,n=20 sync");
  for (const Json& report :
       {compare(program, "STANDIN_LOSE=reduce " + program), compare("STANDIN_LOSE=reduce " + program, program)}) {
    EXPECT_EQ(report.at("work"), "unchecked") << report.dump(1);
    EXPECT_NE(report.at("verdict"), "different-work");
    EXPECT_THAT(report.at("findings").dump(), testing::Not(HasSubstr("\"work.")));
    EXPECT_THAT(report.at("notes").dump() + report.at("work_summary").dump(), HasSubstr("lost"));
  }
}

TEST_F(Findings, PageFaults) {
  expect_slower_by("memory.page-faults", app("allocate=managed " + kFast),
                   app("allocate=managed launch=scale,us=2000,n=20,page_faults=500,paging_us=18000 sync"));
}

TEST_F(Findings, Clocks) {
  const std::string throttled = with_gpu("throttle_reasons", 0x20, 0, with_gpu("sm_mhz", 198, 1980, kSlow));
  expect_slower_by("environment.clocks", app(kFast), app(throttled));
}

TEST_F(Findings, SharedGpu) {
  expect_slower_by("environment.shared-gpu", app(kFast), app(with_gpu("neighbours", 1, 0, kSlow)));
}

TEST_F(Findings, AnotherGpu) {
  set_machine("gpu1.name", "Older GPU");
  expect_slower_by("environment.device", app(kFast), app("device=1 " + kSlow));
}

}  // namespace
}  // namespace cuwhy::test
