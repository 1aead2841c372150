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
  EXPECT_THAT(shell("second/bin/cuwhy doctor --json -").out, HasSubstr(path("second/libexec/cuwhy/cuwhy-replay")));
  EXPECT_THAT(read_file(path("second/share/man/man1/cuwhy.1")), HasSubstr("\\-\\-max\\-runs N"));
}

TEST_F(Installed, KeepsTheNvdisasmThatWasFetched) {
  const fs::path fetched = CUWHY_BUILD_DIR "/nvidia/cu13/bin/nvdisasm";
  if (!fs::exists(fetched)) GTEST_SKIP() << "the toolkit has nvdisasm, so none was fetched";
  const std::string install = shell_join({CUWHY_CMAKE, "--install", CUWHY_BUILD_DIR, "--prefix"});
  ASSERT_EQ(shell(install + " whole && " + install + " packaged --component Unspecified").status, 0);
  EXPECT_THAT(shell("whole/bin/cuwhy doctor --json -").out, HasSubstr(path("whole/libexec/cuwhy/nvdisasm")));
  EXPECT_EQ(shell("find packaged -name nvdisasm -o -name cuwhy.1").out, "packaged/share/man/man1/cuwhy.1\n");
}

// With programs that only note how they were called.
class Making : public OnStandIn {
 protected:
  Making() {
    shell(
        "mkdir bin; cd bin; for name in cmake sudo apt-get dpkg-query python3; do "
        "printf '#!/bin/sh\\necho %s \"$@\" >>\"$CALLS\"\\n' $name >$name; done; chmod +x *");
    environment.insert({{"PATH", path("bin") + ":/usr/bin:/bin"},
                        {"CALLS", path("calls")},
                        {"RUNNER_TEMP", path("tmp")},
                        {"MAKEFLAGS", ""},
                        {"DEPS", ""}});
  }
};

TEST_F(Making, BuildsAllThatIsInstalled) {
  ASSERT_EQ(shell(shell_join({"make", "-C", CUWHY_SOURCE_DIR, "DEPS=no", "BUILD=" + path("out")})).status, 0);
  EXPECT_THAT(read_file(path("calls")), testing::EndsWith("--target cuwhy_cli manuals\n"));
}

TEST_F(Making, TheActionInstallsPackagesOnlyOnRequest) {
  if (shell("command -v cuwhy").status == 0) GTEST_SKIP() << "the action would take the cuwhy that is installed";
  const std::string action = shell_join({CUWHY_SOURCE_DIR "/scripts/action"});
  EXPECT_THAT(shell(action).err, HasSubstr("apt-get install g++"));
  EXPECT_THAT(read_file(path("calls")), testing::Not(testing::ContainsRegex("sudo|apt-get")));
  shell("INPUT_INSTALL_PACKAGES=true " + action);
  EXPECT_THAT(read_file(path("calls")), HasSubstr("apt-get install"));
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
  EXPECT_THAT(entry, testing::MatchesRegex("Found when: Shared-memory .* What to do: pad .*"));
  EXPECT_THAT(cuwhy({"diff", recording}).out, HasSubstr("`cuwhy manual code.bank-conflicts`"));
  EXPECT_THAT(cuwhy({"diff", recording, "--markdown", "-"}).out,
              HasSubstr("[^code.bank-conflicts]: `code.bank-conflicts`. " + entry));
  EXPECT_EQ(cuwhy({"manual", "causes"}).out, read_file(CUWHY_SOURCE_DIR "/docs/causes.md"));
}

}  // namespace
}  // namespace cuwhy::test
