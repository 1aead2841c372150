// Children, sudden ends, and what the program may notice of the probe.
#include "probe/evidence.h"
#include "wire/log.h"

namespace cuwhy::test {
namespace {

class Processes : public OnStandIn {
 protected:
  void expect_whole(const std::string& command, uint32_t processes, const Counts& kernels) const {
    const model::Side side = record(command);
    for (const model::Run& run : side.runs) {
      EXPECT_EQ(run.processes, processes);
      EXPECT_TRUE(run.saw_everything());
      EXPECT_EQ(kernel_counts(run), run.pass == Pass::clock ? Counts() : kernels);
    }
  }
};

TEST_F(Processes, AChildForkedBeforeCudaIsFollowed) {
  expect_whole(app("range=early { } fork { launch=reduce sync } launch=scale sync"), 2, {{"scale", 1}, {"reduce", 1}});
}

TEST_F(Processes, AChildForkedAfterCudaRepeatsNothing) {
  expect_whole(app("launch=scale fork,n=3 { range=child { launch=reduce } } launch=scale sync"), 1, {{"scale", 2}});
}

TEST_F(Processes, AChildThatExecutesAnewIsFollowed) {
  expect_whole(app("launch=scale fork { exec { launch=reduce sync } } sync"), 2, {{"scale", 1}, {"reduce", 1}});
}

TEST_F(Processes, AChildThatOutlivesTheShellIsWaitedFor) {
  expect_whole(app("fork,detach { context pid=ready sleep=100 launch=scale sync } consume=ready"), 1, {{"scale", 1}});
}

TEST_F(Processes, TheSpanRunsFromTheFirstContextToTheLastExit) {
  const model::Side side = record(app("context") + " && sleep 0.05 && " + app("context"));
  EXPECT_GE(only_run(side, Pass::clock).span, 50 * kMs);
}

TEST_F(Processes, ASuddenEndLeavesAnIncompleteRun) {
  for (const std::string end : {"die=kill", "die=abort", "die=_exit", "exec { }"}) {
    const model::Side side = record(app("launch=scale sync sleep=5 " + end) + "; true");
    for (const model::Run& run : side.runs) {
      EXPECT_FALSE(run.complete) << end;
      EXPECT_GE(run.span, 5 * kMs) << end;
    }
  }
}

// The shell kills the program once its kernels are in the log, which the clock pass never holds.
TEST_F(Processes, EventsReachTheDiskWhileTheProgramRuns) {
  const std::string program = app("context driver_launch=scale,symbol=written_early,n=5 sync");
  const model::Side side =
      record(fmt::format("[ $CUWHY_PASS = timeline ] || exec {0}; {0} sleep=100000 & "
                         "until grep -qs 'Stand-in GPU' $CUWHY_LOG_DIR/*.log && grep -qs written_early "
                         "$CUWHY_LOG_DIR/*.log; do sleep 0.05; "
                         "done; kill -9 $!; wait",
                         program));
  const model::Run& run = only_run(side, Pass::timeline);
  EXPECT_FALSE(run.complete);
  EXPECT_THAT(kernel_counts(run), ElementsAre(testing::Key("written_early")));
  EXPECT_EQ(run.devices.size(), 1);
}

TEST_F(Processes, CallsFromExitHandlersAreHarmless) {
  expect_whole(app("at_exit { range=late { sync } } launch=scale sync"), 1, {{"scale", 1}});
}

// In these three the program fails if it notices the probe.
TEST_F(Processes, ErrnoIsKept) { expect_whole(app("context check_errno,n=200"), 1, {}); }

TEST_F(Processes, DescriptorsKeepTheirNumbers) {
  expect_whole(app("check_descriptors=100 { launch=scale sync }"), 1, {{"scale", 1}});
}

TEST_F(Processes, TheProgramMayTakeOverTheProbesDescriptors) {
  expect_whole(app("context take_descriptors=own { launch=scale,n=5000,us=1 sync sleep=10 }"), 1, {{"scale", 5000}});
}

TEST_F(Processes, TheProbeIsSilentAndIdleWithoutCuwhy) {
  environment["CUDA_INJECTION64_PATH"] = environment["NVTX_INJECTION64_PATH"] = CUWHY_PROBE_LIBRARY;
  const Outcome outcome = shell(app("range=step { launch=scale sync,check } exit=7"));
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out + outcome.err, "");
  EXPECT_TRUE(fs::is_empty(path("tmp")));
}

TEST_F(Processes, ALogOfANewerVersionIsRefused) {
  const wire::FileHeader header{.version = wire::kLogVersion + 1};
  write_file(path("newer.log"), {reinterpret_cast<const char*>(&header), sizeof header});
  const Outcome outcome = cuwhy({"record", "-o", "r.cuwhy", "--", "sh", "-c", "cp newer.log $CUWHY_LOG_DIR"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr(fmt::format("format version {}", header.version)));
}

}  // namespace
}  // namespace cuwhy::test
