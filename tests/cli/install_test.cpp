#include "cli/commands.h"

namespace cuwhy::test {
namespace {

using Installed = OnStandIn;

TEST_F(Installed, AMovedTreeRunsTheMainJob) {
  set_machine("real_memory", "1");
  const Outcome installed =
      shell(shell_join({CUWHY_CMAKE, "--install", CUWHY_BUILD_DIR, "--prefix", path("first")}) + " && mv first second");
  ASSERT_EQ(installed.status, 0) << installed;
  const std::string program = shell_join({CUWHY_KERNEL_APP});
  const Outcome outcome =
      shell(shell_join({"second/bin/cuwhy", "run", "-q", "--max-runs", "1", program, program + " kernel=half"}));
  EXPECT_EQ(outcome.status, 3) << outcome;
  EXPECT_THAT(shell("second/bin/cuwhy doctor --json -").out, HasSubstr(path("second/lib/cuwhy/cuwhy-replay")));
  EXPECT_THAT(read_file(path("second/share/man/man1/cuwhy.1")), HasSubstr("\\-\\-max\\-runs N"));
}

TEST_F(Installed, LibrariesInTheCurrentFolderAreNotLoaded) {
  ASSERT_EQ(shell("echo junk | tee libm.so.6 libc.so.6").status, 0);
  const Outcome outcome = cuwhy({"--version"});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Installed, BashCompletesCommandsAndTheirOwnOptions) {
  ASSERT_EQ(cuwhy({"manual", "bash", "-o", "completion"}).status, 0);
  const auto completed = [&](const std::string& words) {
    return shell(shell_join({"bash", "-c",
                             ". ./completion; COMP_WORDS=(" + words +
                                 "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cuwhy; echo ${COMPREPLY[@]}"}))
        .out;
  };
  EXPECT_EQ(completed("cuwhy rep"), "replay repro\n");
  EXPECT_EQ(completed("cuwhy replay --co"), "--code --counters\n");
  EXPECT_EQ(completed("cuwhy show --co"), "\n");
  EXPECT_TRUE(refused(cuwhy({"manual", "csh"}), {"csh is not one of"}));
}

TEST_F(Installed, ReportsLeadToTheManualsEntryForTheirCause) {
  const std::string recording = CUWHY_SOURCE_DIR "/tests/recordings/replayed/bank-conflicts.cuwhy";
  const std::string entry = cuwhy({"manual", "code.bank-conflicts"}).out;
  EXPECT_THAT(entry, testing::MatchesRegex("Found when: Shared-memory .* What to do: Pad .*"));
  EXPECT_THAT(cuwhy({"diff", recording}).out, HasSubstr("`cuwhy manual code.bank-conflicts`"));
  EXPECT_THAT(cuwhy({"diff", recording, "--markdown", "-"}).out,
              HasSubstr("[^code.bank-conflicts]: `code.bank-conflicts`. " + entry));
  EXPECT_EQ(cuwhy({"manual", "causes"}).out, read_file(CUWHY_SOURCE_DIR "/docs/causes.md"));
}

}  // namespace
}  // namespace cuwhy::test
