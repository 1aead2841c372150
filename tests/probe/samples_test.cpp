// What the host does between its calls.
#include "probe/evidence.h"

namespace cuwhy::test {
namespace {

using Samples = OnStandIn;

bool any_frame(const model::Frame& /*frame*/) { return true; }
std::string function_of(const model::Frame& frame) { return frame.function; }

TEST_F(Samples, NameTheFunctionThatRuns) {
  const model::Run run = detail_of(app("context spin=120"));
  EXPECT_EQ(most_sampled(run, false, any_frame, function_of), "standin::crunch_numbers");
  model::Ns total = 0;
  for (const model::Sample& sample : run.samples) total += sample.blocked ? 0 : sample.weight;
  EXPECT_GT(total, 40 * kMs);  // of CPU time, which no load changes
  EXPECT_LT(total, 360 * kMs);
}

TEST_F(Samples, NameTheFunctionThatIsBlocked) {
  const model::Run run = detail_of(app("context poll=150"));
  EXPECT_EQ(most_sampled(run, true, any_frame, place_of),
            "standin::wait_for_input " + site_in("steps_host.cpp", "poll"));
}

TEST_F(Samples, ABlockedStackIsFollowedThroughFramePointers) {
  const model::Run run = detail_of(app("context sleep=150"));
  EXPECT_EQ(most_sampled(run, true, any_frame, place_of),
            "standin::take_a_nap " + site_in("steps_process.cpp", "sleep"));
  const auto is_main = [](const model::Frame& frame) { return frame.function == "main"; };
  EXPECT_EQ(most_sampled(run, true, is_main, function_of), "main");
}

TEST_F(Samples, AThreadThatEndsKeepsItsSamples) {
  const model::Run run = detail_of(app("threads=1 { context spin=80 }"));
  EXPECT_EQ(most_sampled(run, false, any_frame, function_of), "standin::crunch_numbers");
}

TEST_F(Samples, NoneIsTakenInsideACall) {
  const model::Run run = detail_of(app("launch=scale,us=100000 sync"));
  const model::Call& wait = run.calls.at(1);
  EXPECT_FALSE(
      std::ranges::any_of(run.samples, [&](const auto& at) { return at.time > wait.start && at.time < wait.end; }));
}

// The program fails if a sleep returns early.
TEST_F(Samples, NeverCutASleepShort) {
  const model::Run run = detail_of(app("context repeat,n=150 { spin=700,us poll=1 }"));
  EXPECT_EQ(run.exit_status, 0);
  EXPECT_FALSE(run.samples.empty());
}

// The program's handler ends it.
TEST_F(Samples, LeaveTheProgramsOwnSignalAlone) {
  const model::Run run = detail_of(app("handle_sigurg context spin=40"));
  EXPECT_THAT(run.problems, ElementsAre(HasSubstr("SIGURG")));
}

}  // namespace
}  // namespace cuwhy::test
