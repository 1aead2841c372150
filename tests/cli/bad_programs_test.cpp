// Machines and commands that give nothing to measure.
#include <dlfcn.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "cli/commands.h"

namespace cuwhy::test {
namespace {

class BadProgram : public OnStandIn {
 protected:
  Outcome run_after(const std::string& command, const Words& options = {}) const {
    Words arguments{"run", "-q", app("launch=scale sync,check"), command, "-o", "out.cuwhy"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return cuwhy(arguments);
  }

  Outcome record_only(const std::string& program, const Words& rest = {}) const {
    Words arguments{"record", "-q", "-o", "out.cuwhy", "--", program};
    arguments.insert(arguments.end(), rest.begin(), rest.end());
    return cuwhy(arguments);
  }

  // A process that nothing has reaped yet counts as ended.
  bool has_ended(const std::string& pid_file) const {
    for (int look = 0; look < 3000; ++look) {
      std::string status;
      std::getline(std::ifstream("/proc/" + read_file(path(pid_file)) + "/stat"), status);
      if (status.empty() || contains(status, ") Z ")) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  }

  void SetUp() override { write_file(path("out.cuwhy"), "an earlier recording"); }

  void TearDown() override {
    EXPECT_EQ(read_file(path("out.cuwhy")), "an earlier recording");
    EXPECT_TRUE(fs::is_empty(path("tmp")));
  }
};

TEST_F(BadProgram, NoDriver) {
  if (::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr || ::dlopen("libnvidia-ml.so.1", RTLD_LAZY) != nullptr) {
    GTEST_SKIP() << "this machine has a driver";
  }
  environment["LD_LIBRARY_PATH"] = "";
  EXPECT_TRUE(refused(record_only("true"), {"no NVIDIA driver", "Install"}));
  EXPECT_THAT(cuwhy({"doctor"}).out, HasSubstr("no NVIDIA driver"));
}

TEST_F(BadProgram, DriverNotLoaded) {
  set_machine("nvml_status", "9");
  set_machine("gpus", "0");
  EXPECT_TRUE(refused(run_after("true"), {"kernel module is not loaded"}));
}

TEST_F(BadProgram, NoGpu) {
  set_machine("gpus", "0");
  EXPECT_TRUE(refused(run_after("true"), {"finds no GPU", "CUDA error 100"}));
}

TEST_F(BadProgram, GpusHidden) {
  EXPECT_TRUE(
      refused(run_after("CUDA_VISIBLE_DEVICES= " + app("context")), {"never made a context", "CUDA_VISIBLE_DEVICES"}));
}

TEST_F(BadProgram, NotFound) {
  EXPECT_TRUE(refused(run_after("./absent"), {"the after command", "./absent", "was not found"}));
  EXPECT_TRUE(refused(record_only("./absent"), {"./absent", "was not found"}));
}

TEST_F(BadProgram, NotExecutable) {
  write_file(path("plain"), "text");
  EXPECT_TRUE(refused(run_after("./plain"), {"./plain", "cannot be executed"}));
  EXPECT_TRUE(refused(record_only("./plain"), {"./plain", "cannot be executed"}));
}

TEST_F(BadProgram, Empty) { EXPECT_TRUE(refused(run_after(" "), {"the after command is empty"})); }

TEST_F(BadProgram, FailsBeforeCuda) {
  EXPECT_TRUE(refused(run_after(app("say=no-input exit=3")), {"status 3", "before it used the GPU", "| no-input"}));
}

TEST_F(BadProgram, FailsLaterWithOnlyTheEndOfItsErrors) {
  const Outcome outcome = run_after(app("context say=first say=middle,n=500 say=last\x1b exit=5"));
  EXPECT_TRUE(refused(outcome, {"status 5", "| last"}));
  EXPECT_FALSE(contains_any(outcome.err, {"| first", "\x1b"}));
}

TEST_F(BadProgram, CrashesBeforeItsContext) { EXPECT_TRUE(refused(run_after(app("init die=abort")), {"signal 6"})); }

TEST_F(BadProgram, FailsOnlyWhenRepeated) {
  EXPECT_TRUE(refused(run_after(app("context") + " && mkdir made"), {"after 1 run that succeeded", "made"}));
}

TEST_F(BadProgram, NeverUsesCuda) { EXPECT_TRUE(refused(run_after("true"), {"the after command", "never used CUDA"})); }

TEST_F(BadProgram, UnknownRange) {
  EXPECT_TRUE(refused(run_after(app("context"), {"--range", "epoch"}), {"NVTX range \"epoch\""}));
}

TEST_F(BadProgram, CuptiIsMissingOrTooNew) {
  environment["CUWHY_CUPTI"] = path("absent.so");
  EXPECT_TRUE(refused(run_after("true"), {"CUPTI could not be loaded", "absent.so"}));
  environment["CUWHY_CUPTI"] = CUWHY_STANDIN_LIBRARIES "/libnvidia-ml.so.1";
  EXPECT_TRUE(refused(run_after("true"), {"lacks cupti"}));
  environment["CUWHY_CUPTI"] = CUWHY_STANDIN_LIBRARIES "/libcupti.so.13";
  set_machine("cuda_version", "12040");
  EXPECT_TRUE(refused(run_after("true"), {"newer than the driver"}));
}

TEST_F(BadProgram, ProbeIsMissing) {
  environment["CUWHY_PROBE"] = path("absent.so");
  EXPECT_TRUE(refused(run_after("true"), {"absent.so is missing"}));
}

TEST_F(BadProgram, HangsAndIgnoresSigterm) {
  const std::string hangs = "trap '' TERM; " + app("context say=waiting fork { pid=child sleep=600000 }");
  EXPECT_TRUE(refused(cuwhy({"run", "-q", "--timeout", "3", hangs, "true"}), {"still running after 3 s", "| waiting"}));
  EXPECT_TRUE(has_ended("child"));
}

// The program sends the signal, as a terminal would at that moment: to cuwhy, whose process group it is not in.
TEST_F(BadProgram, InterruptLeavesNothingBehind) {
  std::signal(SIGINT, SIG_DFL);  // a shell's background jobs ignore it, and cuwhy would inherit that
  const Outcome outcome = run_after(app("context pid=child sleep=600000") +
                                    " & until [ -e child ]; do sleep 0.01; done; kill -INT $PPID; wait");
  EXPECT_EQ(outcome.status, 128 + SIGINT) << outcome;
  EXPECT_TRUE(has_ended("child"));
  Words files;
  for (const auto& entry : fs::directory_iterator(path(""))) files.push_back(entry.path().filename());
  EXPECT_THAT(files, testing::UnorderedElementsAre("child", "machine", "out.cuwhy", "tmp"));
}

}  // namespace
}  // namespace cuwhy::test
