// Options, exit statuses and the forms of output.
#include <fcntl.h>

#include <array>

#include "base/descriptor.h"
#include "cli/commands.h"

namespace cuwhy::test {
namespace {

class Options : public OnStandIn {
 protected:
  // Saves a run whose timed spans are made up, so that its verdict does not depend on the machine's load.
  void save_run(const std::string& file, const std::vector<model::Ns>& after_ms) const {
    model::Recording recording{.sides = {record(app("launch=scale sync")), load("r.cuwhy").sides[0]}, .paired = true};
    for (size_t side = 0; side < 2; ++side) {
      std::vector<model::Run>& runs = recording.sides[side].runs;
      const auto clock = std::ranges::find(runs, model::Pass::clock, &model::Run::pass);
      model::Run timed = *clock;
      runs.erase(clock);
      for (const model::Ns ms : after_ms) {
        timed.span = (side == 0 ? 1000 : ms) * kMs;
        runs.push_back(timed);
      }
    }
    store::save_recording(recording, path(file));
  }

  std::string on_a_terminal(const std::string& command) const {
    const Descriptor master(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (!master || ::grantpt(master.get()) != 0 || ::unlockpt(master.get()) != 0)
      fail("there is no terminal to be had");
    shell(command + " > " + ::ptsname(master.get()));  // a report of one screen fits the terminal's buffer
    std::string text;
    std::array<char, 4096> chunk{};
    for (ssize_t count = 0; (count = ::read(master.get(), chunk.data(), chunk.size())) > 0;)
      text.append(chunk.data(), count);
    return text;
  }

  static size_t timed_runs(const model::Recording& recording) {
    return recording.sides.at(0).runs_of(model::Pass::clock).size();
  }
};

TEST_F(Options, HelpAndVersion) {
  const std::string changes = read_file(CUWHY_SOURCE_DIR "/CHANGELOG.md");
  const size_t newest = changes.find("\n## ") + 4;
  EXPECT_EQ(cuwhy({"--version"}).out, "cuwhy " + changes.substr(newest, changes.find('\n', newest) + 1 - newest));
  const Outcome help = cuwhy({"run", "--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--max-runs"));
}

TEST_F(Options, ExitStatusFollowsTheVerdictAndFailOn) {
  save_run("slower", {4000, 4001, 4002, 4003, 4004});
  save_run("faster", {250, 251, 250, 251, 250});
  save_run("same", {1000, 1001, 999, 1001, 999});
  save_run("inconclusive", {500, 2000, 1000, 700, 1500});
  for (const auto& [verdict, status] :
       std::map<std::string, int>{{"slower", 1}, {"faster", 0}, {"same", 0}, {"inconclusive", 4}}) {
    const Outcome outcome = cuwhy({"diff", verdict, "--json", "-"});
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_EQ(Json::parse(outcome.out).at("verdict"), verdict);
    EXPECT_EQ(cuwhy({"diff", verdict, "--fail-on", "none"}).status, 0);
    EXPECT_EQ(cuwhy({"diff", verdict, "--fail-on", "faster,different-work"}).status, verdict == "faster" ? 1 : 0);
  }
  EXPECT_EQ(cuwhy({"diff", "slower", "--threshold", "900%"}).status, 0);
}

TEST_F(Options, FailOnUncheckedRefusesWorkThatIsNotKnownToBeTheSame) {
  const auto status = [&](const std::string& name, const std::string& work, const std::string& list) {
    const Outcome outcome =
        cuwhy({"diff", CUWHY_SOURCE_DIR "/tests/recordings/" + name + ".cuwhy", "--fail-on", list, "--json", "-"});
    EXPECT_EQ(Json::parse(outcome.out).at("work"), work) << name;
    return outcome.status;
  };
  EXPECT_EQ(status("unfused", "unchecked", "different-work"), 0);
  EXPECT_EQ(status("unfused", "unchecked", "unchecked"), 4);
  EXPECT_EQ(status("unfused", "unchecked", "slower,unchecked"), 1);
  EXPECT_EQ(status("noise-only", "same", "unchecked"), 0);
  EXPECT_EQ(status("launch-never-ran", "different", "unchecked"), 3);
}

TEST_F(Options, ComeBeforeBetweenOrAfterTheArguments) {
  record(app("launch=scale sync"));
  const Outcome after = cuwhy({"diff", "r.cuwhy", "r.cuwhy", "--json", "-"});
  EXPECT_EQ(Json::parse(after.out).at("schema"), 1);
  EXPECT_EQ(cuwhy({"diff", "--json", "-", "r.cuwhy", "r.cuwhy"}).out, after.out);
  EXPECT_EQ(cuwhy({"diff", "r.cuwhy", "--json", "-", "r.cuwhy"}).out, after.out);
}

TEST_F(Options, WhatFollowsTheDashesReachesTheProgramUntouched) {
  const Outcome outcome =
      cuwhy({"record", "--runs", "2", "-o", "r.cuwhy", "--", "sh", "-c",
             "printf '<%s>' \"$@\" > words; " + app("context"), "sh", "--json", "a b", "", "--", "[1,2]"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(read_file(path("words")), "<--json><a b><><--><[1,2]>");
  EXPECT_EQ(timed_runs(load("r.cuwhy")), 2);
}

TEST_F(Options, MaxRunsBoundsTheRunsAndStandardOutputHoldsOnlyJson) {
  const std::string program = "echo noise; " + app("launch=scale sync");
  const Outcome outcome = cuwhy({"run", "--json", "-", program, "--max-runs", "2", program, "-o", "run.cuwhy"});
  EXPECT_EQ(Json::parse(outcome.out).at("before").at("spans_ns").size(), 2);
  EXPECT_THAT(outcome.err, HasSubstr("timing pair 1"));
  EXPECT_EQ(load("run.cuwhy").bound, "--max-runs 2");
  EXPECT_EQ(cuwhy({"diff", "run.cuwhy", "--json", "-"}).out, outcome.out);
}

TEST_F(Options, BudgetLeavesOnlyTheFewestRuns) {
  const std::string program = app("launch=scale sync");
  const Outcome outcome = cuwhy({"run", "-q", "--budget", "0.001", program, program, "-o", "run.cuwhy"});
  EXPECT_LE(std::ranges::count(outcome.err, '\n'), 1) << "no progress, only the warning of a long start";
  EXPECT_EQ(timed_runs(load("run.cuwhy")), 3);
  EXPECT_EQ(load("run.cuwhy").bound, "--budget 0.001");
}

TEST_F(Options, ReportFilesComeBesideTheTerminalReport) {
  record(app("launch=scale,us=100,n=3 sync"));
  const Outcome outcome = cuwhy({"show", "r.cuwhy", "--json", "r.json", "--markdown", "r.md"});
  EXPECT_THAT(outcome.out, HasSubstr("scale"));
  EXPECT_THAT(read_file(path("r.md")), HasSubstr("scale"));
  const Json kernel = Json::parse(read_file(path("r.json"))).at("runs").at(0).at("kernels").at(0);
  EXPECT_EQ(kernel.at("name"), "scale(standin::Launch*, CUstream_st*)");
  EXPECT_EQ(kernel.at("calls"), 3);
  EXPECT_EQ(kernel.at("total_ns"), 300'000);
}

TEST_F(Options, ARecordingMayBeGzippedOrPiped) {
  record(app("launch=scale sync"));
  const std::string plain = cuwhy({"show", "r.cuwhy", "--json", "-"}).out;
  ASSERT_THAT(plain, HasSubstr("scale"));
  const std::string show = shell_join({CUWHY_BINARY, "show", "--json", "-"});
  EXPECT_EQ(shell("gzip -c r.cuwhy > packed && " + show + " packed").out, plain);
  EXPECT_EQ(shell("cat packed | " + show + " -").out, plain);
}

TEST_F(Options, ColourNeedsATerminalAndHonoursNoColor) {
  save_run("slower", {4000, 4001, 4002, 4003, 4004});
  environment["TERM"] = "xterm";
  environment["NO_COLOR"] = "";
  const std::string diff = shell_join({CUWHY_BINARY, "diff", "slower"});
  const auto plain_report = testing::AllOf(HasSubstr("SLOWER"), testing::Not(HasSubstr("\x1b")));
  EXPECT_THAT(on_a_terminal(diff), HasSubstr("\x1b["));
  EXPECT_THAT(on_a_terminal("NO_COLOR=1 " + diff), plain_report);
  EXPECT_THAT(on_a_terminal("TERM=dumb " + diff), plain_report);
  EXPECT_THAT(shell(diff).out, plain_report);
}

TEST_F(Options, DoctorSaysWhatWorks) {
  const auto failing_checks = [&] {
    const Outcome outcome = cuwhy({"doctor", "--json", "-"});
    EXPECT_EQ(outcome.status, 0);
    const Json report = Json::parse(outcome.out);
    Words failing;
    for (const Json& check : report.at("checks")) {
      if (check.at("ok") == false) failing.push_back(check.at("summary"));
    }
    return failing;
  };
  EXPECT_THAT(failing_checks(), testing::IsEmpty());
  EXPECT_THAT(cuwhy({"doctor"}).out, testing::AllOf(HasSubstr("580.1.2"), HasSubstr("Stand-in GPU")));
  set_machine("gpu1.neighbours", "2");
  environment["CUWHY_CUPTI"] = CUWHY_STANDIN_LIBRARIES "/libnvidia-ml.so.1";
  EXPECT_THAT(failing_checks(), testing::ElementsAre(HasSubstr("2 processes"), HasSubstr("is not CUPTI")));
  set_machine("gpus", "0");
  EXPECT_THAT(failing_checks(), testing::Contains(HasSubstr("finds no GPU")));
}

}  // namespace
}  // namespace cuwhy::test
