// Options and files that are refused.
#include "cli/commands.h"

namespace cuwhy::test {
namespace {

using BadArguments = OnStandIn;

TEST_F(BadArguments, AreRefusedBeforeAnythingRuns) {
  const std::string program = "touch ran";
  const auto run_with = [&](Words options) {
    options.insert(options.begin(), {"run", program, program});
    return options;
  };
  const std::vector<std::pair<Words, Words>> cases{
      {{}, {"no command", "--help"}},
      {{"rum"}, {"no command rum"}},
      {{"--json", "-", "doctor"}, {"--help"}},
      {{"run", program}, {"AFTER", "cuwhy run --help"}},
      {{"record", "--", "touch", "ran"}, {"--output"}},
      {{"record", "-o", "r.cuwhy"}, {"no command to record"}},
      {{"record", "-o", "r.cuwhy", "--runs", "0", "--", "touch", "ran"}, {"--runs", "above zero"}},
      {run_with({"third"}), {"third"}},
      {run_with({"--colour"}), {"--colour"}},
      {run_with({"--max-runs", "-1"}), {"--max-runs", "above zero"}},
      {run_with({"--max-runs", "2.5"}), {"--max-runs", "2.5"}},
      {run_with({"--budget", "soon"}), {"--budget", "soon"}},
      {run_with({"--timeout", "nan"}), {"--timeout", "nan"}},
      {run_with({"--threshold", "2x"}), {"--threshold 2x", "percent"}},
      {run_with({"--brief"}), {"--brief", "--json"}},
      {run_with({"--fail-on", "slower,slow"}), {"slow is no verdict", "different-work"}},
      {run_with({"--json", "-", "--markdown", "-"}), {"standard output"}},
      {run_with({"-o", "-"}), {"standard output"}},
      {run_with({"-o", "absent/r.cuwhy"}), {"cannot write absent/r.cuwhy"}},
      {run_with({"-o", "tmp"}), {"tmp", "folder"}},
      {run_with({"--json", "absent/r.json"}), {"cannot write absent/r.json"}},
      {run_with({"-o", "same", "--json", "./same"}), {"would replace same"}},
  };
  for (const auto& [arguments, parts] : cases) EXPECT_TRUE(refused(cuwhy(arguments), parts)) << shell_join(arguments);
  EXPECT_FALSE(fs::exists(path("ran")));
}

TEST_F(BadArguments, NoTemporaryFolder) {
  environment["TMPDIR"] = path("absent");
  EXPECT_TRUE(refused(cuwhy({"run", "-q", "true", "true"}), {"TMPDIR"}));
}

TEST_F(BadArguments, AFullDiskStillGivesTheReport) {
  const Outcome outcome =
      cuwhy({"record", "-q", "--runs", "1", "-o", "/dev/full", "--", CUWHY_STANDIN_APP, "launch=scale", "sync"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write /dev/full"));
  EXPECT_THAT(outcome.out, HasSubstr("scale"));
}

TEST_F(BadArguments, FilesThatAreNoUsableRecording) {
  record(app("launch=scale sync"));
  const std::string good = read_file(path("r.cuwhy"));
  std::string newer = good;
  newer.at(63) = store::kRecordingVersion + 1;  // the low byte of SQLite's user_version
  write_file(path("newer"), newer);
  write_file(path("empty"), "");
  write_file(path("foreign"), "{}");
  write_file(path("cut"), good.substr(0, good.size() / 2));
  ASSERT_EQ(shell("gzip -c r.cuwhy | head -c 200 > cut.gz").status, 0);
  const std::map<std::string, std::string> causes{{"absent", "No such file"},
                                                  {"tmp", "directory"},
                                                  {"empty", "not a cuwhy recording"},
                                                  {"foreign", "not a cuwhy recording"},
                                                  {"cut", "cut short"},
                                                  {"cut.gz", "cannot unpack"},
                                                  {"newer", "Upgrade cuwhy"}};
  for (const auto& [file, cause] : causes) {
    EXPECT_TRUE(refused(cuwhy({"show", file}), {file, cause}));
    EXPECT_TRUE(refused(cuwhy({"diff", "r.cuwhy", file}), {file, cause}));
    EXPECT_TRUE(refused(cuwhy({"diff", file, file}), {file, cause}));
  }
}

TEST_F(BadArguments, RecordingsThatDoNotGoTogether) {
  const std::string program = app("range=step { launch=scale sync }");
  record(program, {}, "whole");
  record(program, {"--range", "step"}, "narrow");
  cuwhy({"run", "--max-runs", "1", "-o", "both", program, program});
  EXPECT_TRUE(refused(cuwhy({"diff", "whole"}), {"whole holds one side only"}));
  EXPECT_TRUE(refused(cuwhy({"diff", "whole", "both"}), {"both already holds two sides"}));
  EXPECT_TRUE(refused(cuwhy({"diff", "whole", "narrow"}), {"the same --range"}));
  EXPECT_TRUE(refused(cuwhy({"show", "whole", "--json", "whole"}), {"would replace whole"}));
}

}  // namespace
}  // namespace cuwhy::test
