// Steps of live programs: timing them, stopping early, and what a side's own starts do.
#include <fmt/core.h>

#include "cli/commands.h"
#include "store/fold.h"
#include "support/logs.h"

namespace cuwhy::test {
namespace {

class LiveSteps : public OnStandIn {
 protected:
  Json compare(Words options, const std::string& before, const std::string& after) {
    options.insert(options.begin(), {"run", "-q", "--json", "-", "-o", "run.cuwhy"});
    options.insert(options.end(), {before, after});
    const Outcome outcome = cuwhy(options);
    if (outcome.status == 2) fail("{}", outcome.err);
    return Json::parse(outcome.out);
  }

  static std::string endless(int microseconds, const std::string& first = "") {
    return app(
        fmt::format("{} repeat,n=100000000 {{ launch=scale,us={},n=3 launch=reduce,us=5000 }}", first, microseconds));
  }
};

TEST_F(LiveSteps, ASlowStarterIsAnsweredInAFewStarts) {
  const auto side = [](const char* name, int microseconds) {
    return fmt::format("echo >>{}; ", name) +
           app(fmt::format("context sleep=800 launch=scale,us={},n=50 sync", microseconds));
  };
  const Json report = compare({}, side("before", 2000), side("after", 6000));
  EXPECT_EQ(report.at("verdict"), "slower");
  EXPECT_EQ(report.at("measure"), "step");
  EXPECT_EQ(report.at("step").at("counts"), Json({50, 50}));
  EXPECT_NEAR(report.at("step").at("after_ns").get<double>(), 6 * kMs, 1 * kMs);
  EXPECT_LE(read_file(path("before")).size(), 5);
  EXPECT_EQ(Json::parse(cuwhy({"diff", "run.cuwhy", "--json", "-"}).out), report);
  EXPECT_EQ(Json::parse(cuwhy({"diff", "run.cuwhy", "--measure", "span", "--json", "-"}).out).at("measure"), "span");
}

TEST_F(LiveSteps, StopEarlyEndsAServerWithItsChildrenAndLeavesOutItsWait) {
  const auto side = [](int microseconds) {
    return "sleep 1000 & echo $! >>children; " +
           endless(microseconds, "launch=scale,us=100,n=3 launch=reduce,us=100 sync sleep=500");
  };
  const Json report = compare({"--stop-early", "--no-replay"}, side(5000), side(15000));
  EXPECT_EQ(report.at("verdict"), "slower");
  EXPECT_TRUE(report.at("span").is_null());
  EXPECT_NEAR(report.at("step").at("before_ns").get<double>(), 20 * kMs, 3 * kMs);
  EXPECT_NEAR(report.at("step").at("after_ns").get<double>(), 50 * kMs, 3 * kMs);
  const std::string children = read_file(path("children"));
  for (const std::string_view child : split(trim(children), '\n')) {
    std::error_code gone;
    EXPECT_FALSE(fs::exists(fmt::format("/proc/{}/exe", child), gone)) << child;
  }
}

TEST_F(LiveSteps, StopEarlyRefusesAProgramWithoutSteps) {
  const std::string idle = app("launch=scale sync sleep=100000");
  const Outcome outcome = cuwhy({"run", "-q", "--stop-early", "--budget", "1", idle, idle});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--range"));
}

TEST_F(LiveSteps, AStartThatOutlastsTheBudgetNamesTheOptionAndIsNotCutShort) {
  const Outcome outcome = cuwhy({"record", "--runs", "1", "--budget", "0.2", "-o", "r.cuwhy", "--", "/bin/sh", "-c",
                                 app("launch=scale sync sleep=600")});
  EXPECT_THAT(outcome.err, HasSubstr("--stop-early"));
  for (const model::Run& run : load("r.cuwhy").sides.at(0).runs) EXPECT_TRUE(!run.stopped && run.exit_status == 0);
}

TEST_F(LiveSteps, AProgramThatResumesNeedsPrepare) {
  const auto side = [](const char* checkpoint, int microseconds) {
    return fmt::format("n=30; [ -e {0} ] && n=0; touch {0}; ", checkpoint) +
           app(fmt::format("launch=reduce,us=1000 launch=scale,us={},n=$n sync", microseconds));
  };
  EXPECT_EQ(compare({}, side("a", 1000), side("b", 5000)).at("verdict"), "inconclusive");
  EXPECT_EQ(compare({"--prepare", "rm -f a b"}, side("a", 1000), side("b", 5000)).at("verdict"), "slower");
  EXPECT_EQ(cuwhy({"run", "-q", "--prepare", "false", side("a", 1000), side("b", 5000)}).status, 2);
}

TEST_F(LiveSteps, ALongJobIsTracedInAWindowAndCountedInFull) {
  const model::Side side = record(app("repeat,n=200000 { launch=scale,us=1 launch=reduce,us=1 } sync"));
  EXPECT_EQ(Json::parse(cuwhy({"show", "r.cuwhy", "--json", "-"}).out).at("sides").at(0).at("step").at("count"),
            200'000);
  EXPECT_TRUE(side.detail()->trace_closed);
  EXPECT_LT(side.detail()->ops.size(), 400'000);
  for (const model::Run& run : side.runs) {
    EXPECT_EQ(run.launches, 400'000);
    EXPECT_LT(run.marks.size(), 5000);
  }
}

TEST_F(LiveSteps, WorkIssuedWhileTheTraceClosesIsNotChargedToItsLastCall) {
  const auto call = [](uint32_t number, int32_t result) {
    return wire::Call{.start = number * kMs, .end = number * kMs + 1, .correlation = number, .result = result};
  };
  const auto kernel = [](uint32_t number) {
    return wire::Kernel{.start = (10 + number) * kMs, .end = (11 + number) * kMs, .correlation = number};
  };
  const auto fold = [&](model::Pass pass, const auto&... calls) {
    write_file(path("tmp/1.log"), log_of(wire::Mark{wire::Mark::context_created, 0}, calls...,
                                         wire::Mark{wire::Mark::trace_closed, 3 * kMs}, kernel(1), kernel(2), kernel(3),
                                         wire::Copy{.start = 14 * kMs, .end = 15 * kMs, .correlation = 4},
                                         wire::Allocation{.bytes = 8, .correlation = 5}));
    return store::fold_logs({path("tmp"), pass, 0, 20 * kMs, ""}).run;
  };
  const model::Run detail = fold(model::Pass::detail, call(1, 0), call(2, 0), call(6, 1));
  ASSERT_EQ(detail.ops.size(), 2);
  EXPECT_EQ(detail.ops[1].call, 1);
  EXPECT_EQ(detail.calls.size(), 3);
  EXPECT_TRUE(detail.allocations.empty());
  EXPECT_EQ(fold(model::Pass::timeline).ops.size(), 4);
}

}  // namespace
}  // namespace cuwhy::test
