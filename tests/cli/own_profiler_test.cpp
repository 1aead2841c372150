// Programs that use CUPTI themselves. Their steps fail unless CUPTI serves them as it would without cuwhy.
#include "base/blind_spots.h"
#include "cli/commands.h"

namespace cuwhy::test {
namespace {

using OwnProfiler = OnStandIn;

std::string linked_app(const std::string& steps) { return shell_join({CUWHY_PROFILING_APP}) + " " + steps; }
std::string vouched_app(const std::string& steps) { return "CUWHY_TAKE_CUPTI=1 " + linked_app(steps); }

TEST_F(OwnProfiler, GetsCuptiAndTheTraceKeepsWhatCameBefore) {
  for (const std::string claim : {"subscribe", "profile=4 { launch=reduce,n=4 }", "own_clock", "stop_kernel_records",
                                  "finalize", "subscribe profile=1 { launch=reduce } finalize subscribe"}) {
    const std::string steps = "launch=scale,n=3 sync " + claim + " launch=reduce sync";
    for (const std::string& command : {app(steps), vouched_app(steps)}) {
      for (const model::Run& run : record(command).runs) {
        const bool traced = run.pass != model::Pass::clock;
        EXPECT_TRUE(run.complete) << command;
        EXPECT_EQ(run.ops.size(), traced ? 3 : 0) << command;
        EXPECT_EQ(run.saw_everything(), !traced) << command;
        EXPECT_EQ(run.problems, traced ? Words{std::string(kCuptiTaken)} : Words{}) << command;
        EXPECT_EQ(run.devices.size(), 1);
      }
    }
  }
}

TEST_F(OwnProfiler, ThatStartsBeforeTheContextIsStillTimed) {
  const std::string profile = "profile=2 { launch=scale,n=2,us=10000 }";
  for (const std::string& command :
       {app("subscribe " + profile), app("init " + profile), vouched_app("init subscribe " + profile)}) {
    for (const model::Run& run : record(command).runs) {
      EXPECT_TRUE(run.complete) << command;
      EXPECT_GE(run.span, 20 * kMs) << command;
      EXPECT_THAT(run.problems, testing::ElementsAre(kCuptiTaken, kSpanHoldsContext)) << command;
    }
  }
  record(app("launch=scale,us=300000 sync"), {}, "plain.cuwhy");
  const Outcome outcome = cuwhy({"diff", "plain.cuwhy", "r.cuwhy"});
  EXPECT_EQ(outcome.status, 4) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("Only one side's span"));
}

TEST_F(OwnProfiler, ThatTheExecutableLinksIsLeftAlone) {
  for (const std::string steps : {"profile=2 { launch=scale,n=2 }", "launch=scale sync"}) {
    for (const model::Run& run : record(linked_app(steps)).runs) {
      EXPECT_TRUE(run.complete) << steps;
      EXPECT_THAT(run.problems, testing::ElementsAre(kCuptiTaken, kSpanHoldsContext, kCuptiLinked)) << steps;
    }
  }
}

TEST_F(OwnProfiler, ThatIsLinkedAndNeverStartedHidesNothingOnRequest) {
  const model::Run run = detail_of(vouched_app("launch=scale,n=3 sync"));
  EXPECT_TRUE(run.saw_everything());
  EXPECT_EQ(run.ops.size(), 3);
}

TEST_F(OwnProfiler, LeavesAVerdictButNoAccusation) {
  const std::string work = "launch=scale,us=1000 launch=reduce,us=1000";
  record(app("context " + work + " sync"), {}, "plain.cuwhy");
  record(app("context subscribe profile=2 { " + work + " } sleep=400"), {}, "profiled.cuwhy");
  for (const Words& files : {Words{"plain.cuwhy", "profiled.cuwhy"}, Words{"profiled.cuwhy", "plain.cuwhy"}}) {
    const Json report = Json::parse(cuwhy({"diff", files[0], files[1], "--json", "-"}).out);
    EXPECT_EQ(report.at("verdict"), files[0] == "plain.cuwhy" ? "slower" : "faster") << report;
    EXPECT_EQ(report.at("work"), "unchecked");
    EXPECT_EQ(report.at("findings"), Json::array());
    EXPECT_THAT(report.at("notes").dump(),
                testing::AllOf(HasSubstr("uses CUPTI itself"), testing::Not(testing::ContainsRegex("reduce|lost"))));
  }
}

TEST_F(OwnProfiler, ExplainsWhyNothingWasCaptured) {
  EXPECT_TRUE(refused(cuwhy({"capture", "--kernel", "scale", "-o", "c", "--", CUWHY_STANDIN_APP, "context", "subscribe",
                             "launch=scale"}),
                      {"took CUPTI"}));
}

}  // namespace
}  // namespace cuwhy::test
