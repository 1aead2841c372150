// The probe under ThreadSanitizer, in every pass. A report fails the program, and so the recording.
#include "probe/evidence.h"

namespace cuwhy::test {
namespace {

class Races : public OnStandIn {
 protected:
  void SetUp() override {
    // glibc frees a finished thread's thread-local storage under a lock that the sanitizer cannot see.
    write_file(path("suppressions"), "race:_dl_deallocate_tls\n");
    environment["TSAN_OPTIONS"] =
        "halt_on_error=1 atexit_sleep_ms=0 log_path=" + path("race") + " suppressions=" + path("suppressions");
    const Outcome alone = shell(checked("context"));
    if (alone.status != 0) GTEST_SKIP() << "ThreadSanitizer does not run here: " << alone;
    environment["CUWHY_PROBE"] = CUWHY_TSAN_PROBE;
  }

  void TearDown() override { EXPECT_EQ(shell("cat race.*").out, ""); }

  // Older versions of the sanitizer cannot cope with a fully randomised address space.
  static std::string checked(const std::string& steps, const std::string& program = CUWHY_TSAN_APP) {
    return "$(setarch -R true 2>/dev/null && echo setarch -R) " + shell_join({program}) + " " + steps;
  }
};

// The sanitizer cannot see the stand-in's guards of static variables, so the main thread takes each step first.
const std::string kSteps =
    "range=step { launch=scale,us=1,n=20 } launch=reduce,block=2048 copy=64,from=pinned,to=device spin=1 sync";

// It takes long enough for the probe's own threads to flush and sample meanwhile.
TEST_F(Races, SixteenThreadsInEachPass) {
  const std::string steps = fmt::format(
      "init threads=16 {{ sync,n=20 }} {0} threads=16 {{ repeat,n=5 {{ {0} sleep=60 }} }} fork {{ exit=0 }}", kSteps);
  for (const model::Run& run : record(checked(steps)).runs) {
    EXPECT_TRUE(run.saw_everything());
    EXPECT_EQ(kernel_counts(run), run.pass == Pass::clock ? Counts() : Counts({{"scale", 20 + 16 * 5 * 20}}));
  }
}

TEST_F(Races, HandingCuptiOverWhileOtherThreadsLaunch) {
  const model::Side side =
      record(checked("launch=scale sync threads=16 { launch=scale,us=1,n=50 stop_kernel_records launch=scale sync }"));
  EXPECT_TRUE(side.detail()->complete);
  EXPECT_FALSE(side.detail()->saw_everything());
}

TEST_F(Races, CapturingWhileOtherThreadsLaunch) {
  set_machine("real_memory", "1");
  const Outcome outcome = cuwhy({"capture", "--kernel", "shade", "--launch", "10", "-o", "k.capsule", "--", "sh", "-c",
                                 checked("threads=16 launches=2 size=128", CUWHY_TSAN_KERNEL_APP)});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

}  // namespace
}  // namespace cuwhy::test
