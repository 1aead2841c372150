#include "stats/stopping.h"
#include "workflows/gate.h"
#include "workflows/project.h"

namespace cuwhy::test {
namespace {

class Check : public Project {
 protected:
  Outcome check_static(const std::string& build) const {
    put("flavour", build);
    return tool({"check", "--static", "--base", "HEAD", "--build",
                 shell_join({"cp", CUWHY_GATED_BUILDS}) + "/$(cat flavour) app", "--run", "./app", "--json",
                 path("report.json")});
  }
};

TEST_F(Check, FailsAnUncommittedSlowdownAndTouchesNothing) {
  commit_steps(kQuick);
  put("main.sh", "sh untracked.sh\n");
  put("untracked.sh", app(kSlow));
  const std::string before = all_files();
  const Outcome outcome = tool(usual({"check", "--base", "HEAD", "--markdown", path("report.md")}));
  ASSERT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(report()["verdict"], "slower");
  EXPECT_GT(report()["ratio"]["low"], 2);
  EXPECT_EQ(report()["findings"][0]["cause"], "launch.count");
  EXPECT_THAT(read_file(path("report.md")), HasSubstr("FAILED"));
  EXPECT_EQ(all_files(), before);
  expect_nothing_left();
}

TEST_F(Check, RunsAKeptBaseWhereItWasBuiltAndAsItsBuildLeftIt) {
  put("build.sh", "echo >>\"$BUILD_LOG\"; echo \"sh '$PWD/main.sh'\" >app; touch unused\n");
  commit_steps(kQuick);
  const auto check = [&](const Words& more = {}) {
    Words arguments{"check",       "--base",
                    "HEAD",        "--build",
                    "sh build.sh", "--run",
                    "sh app",      "--no-replay",
                    "--max-runs",  "1",
                    "--fail-on",   "different-work",
                    "--prepare",   "test -e unused -o -e used-by-$CHECK && rm -f unused && touch used-by-$CHECK"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    environment["CHECK"] += "x";
    return tool(arguments).status;
  };
  const auto built = [&] { return read_file(path("builds")).size(); };
  EXPECT_EQ(check(), 0);
  put("main.sh", app(kRefused));
  EXPECT_EQ(check(), 3);
  EXPECT_EQ(built(), 3U);
  EXPECT_EQ(check({"--fresh"}), 3);
  EXPECT_EQ(built(), 5U);
  expect_nothing_left();

  const std::string list = shell("cat cache/cuwhy/bases/whole/*/list").out;
  const fs::path taken = fs::path(list.substr(0, list.find('\0'))).parent_path();
  write_file(taken, "another's");
  EXPECT_EQ(check(), 3);
  EXPECT_EQ(built(), 7U);
  EXPECT_EQ(read_file(taken), "another's");
}

TEST_F(Check, RunsTheBenchmarksOfItsFile) {
  const std::string config = R"(base = "main"
build = "sh build.sh"
threshold = "900%"
max_runs = 5
fail_on = ["slower", "different-work"]
[benchmarks.steady]
run = "sh steady.sh"
threshold = 800
[benchmarks.'a <b> & "c"']
run = "sh app"
)";
  put("cuwhy.toml", config);
  put("steady.sh", app(kQuick));
  commit_steps(kQuick);
  put("main.sh", app(kRefused));
  put("new.sh", app(kQuick));
  put("cuwhy.toml", config + "[benchmarks.added]\nrun = 'sh new.sh'\n");
  const Outcome outcome =
      tool({"check", "--json", path("report.json"), "--junit", path("report.xml"), "--markdown", "-"}, "notes");
  ASSERT_EQ(outcome.status, 3) << outcome;
  EXPECT_EQ(report()["verdict"], "different-work");
  const Json benchmarks = report()["benchmarks"];
  EXPECT_EQ(benchmarks[0]["passed"], true);
  EXPECT_EQ(benchmarks[0]["report"]["threshold"], 8);
  EXPECT_EQ(benchmarks[1]["report"]["threshold"], 9);
  EXPECT_EQ(benchmarks[2]["skipped"], true);
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("<b>")));
  EXPECT_EQ(builds(), 2U);
  const Outcome xml = shell(
      "python3 -c \"import xml.etree.ElementTree as e; "
      "print([(c.get('name'), c[0].tag) for c in e.parse('report.xml').iter('testcase')])\"");
  EXPECT_EQ(xml.out, "[('steady', 'system-out'), ('a <b> & \"c\"', 'failure'), ('added', 'skipped')]\n") << xml;
}

TEST_F(Check, FailsOnUncheckedWorkIfItsFileSaysSo) {
  put("cuwhy.toml", "fail_on = ['unchecked']\nmax_runs = 1\n[benchmarks.main]\nrun = 'sh main.sh'\n");
  commit_steps("launch=scale,us=1000 sync");
  put("main.sh", app("launch=scale,us=1000 launch=reduce,us=1000 sync"));
  const Outcome outcome = tool({"check", "--base", "main", "--no-replay", "--json", path("report.json"), "--brief"});
  EXPECT_EQ(outcome.status, 4) << outcome;
  EXPECT_EQ(report()["passed"], false);
  EXPECT_EQ(report()["benchmarks"][0]["report"]["work"], "unchecked");
}

TEST_F(Check, JudgesTheStepBehindALongStartUnlessItsFileSaysOtherwise) {
  put("cuwhy.toml", R"(threshold = 100
[benchmarks.step]
run = "sh main.sh"
[benchmarks.span]
run = "sh main.sh"
measure = "span"
[benchmarks.endless]
run = "mkdir checkpoint && sh endless.sh"
prepare = "rm -rf checkpoint"
stop_early = true
)");
  const auto write_steps = [&](int microseconds) {
    put("main.sh", app(behind_a_long_start(microseconds)));
    put("endless.sh", app(fmt::format("repeat,n=100000000 {{ launch=scale,us={} sync }}", 5 * microseconds)));
  };
  write_steps(1000);
  commit();
  write_steps(4000);
  const Outcome outcome = tool({"check", "--base", "HEAD", "--no-replay", "--json", path("report.json")});
  ASSERT_EQ(outcome.status, 1) << outcome;
  std::vector<Json> judged;
  const Json benchmarks = report()["benchmarks"];
  for (const Json& each : benchmarks)
    judged.push_back({each["verdict"], each["report"]["measure"], each["report"]["after"]["stopped_early"]});
  EXPECT_THAT(judged, testing::ElementsAre(Json({"slower", "step", false}), Json({"same", "span", false}),
                                           Json({"slower", "step", true})));
  expect_nothing_left();
}

TEST_F(Check, KeepsTheOtherResultsWhenABenchmarkCannotRun) {
  put("cuwhy.toml", "build = 'sh build.sh'\n[benchmarks.lost]\nrun = './absent'\n[benchmarks.main]\nrun = 'sh app'\n");
  commit_steps(kQuick);
  const Words arguments{"check",     "--base", "HEAD",   "--max-runs",       "1",
                        "--fail-on", "none",   "--json", path("report.json")};
  const Outcome outcome = tool(arguments);
  ASSERT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("lost could not be compared"));
  EXPECT_EQ(report()["passed"], false);
  EXPECT_EQ(report()["benchmarks"][1]["report"]["kernels"].size(), 1U);
  Words only = arguments;
  only.insert(only.end(), {"--only", "main"});
  EXPECT_EQ(tool(only).status, 0);
}

TEST_F(Check, FindsEachStaticFaultWithoutAGpu) {
  environment["LD_LIBRARY_PATH"] = "";
  environment["CUWHY_NVDISASM"] = CUWHY_NVDISASM;
  put("flavour", "plain");
  commit();
  std::map<std::string, std::string> faults{
      {"spills", "code.local-memory"}, {"crowded", "launch.occupancy"}, {"debug", "code.debug-build"}};
  const bool disassembles = *CUWHY_NVDISASM != 0;
  if (disassembles) faults["double"] = "code.precision";
  for (const auto& [build, cause] : faults) {
    const Outcome outcome = check_static(build);
    ASSERT_EQ(outcome.status, 1) << build << outcome;
    const Json findings = report()["findings"];
    ASSERT_FALSE(findings.empty());
    for (const Json& finding : findings) EXPECT_EQ(finding["cause"], cause);
  }
  EXPECT_EQ(check_static("plain").status, 0);
  EXPECT_EQ(check_static("edited").status, disassembles ? 0 : 4);
  environment["CUWHY_NVDISASM"] = "/bin/false";
  EXPECT_EQ(check_static("double").status, 4) << "what was not read must not pass";
}

TEST_F(Check, RefusesBadInputAndLeavesNothing) {
  commit_steps(kQuick);
  EXPECT_TRUE(refused(tool({"check"}), {"no cuwhy.toml"}));
  EXPECT_TRUE(refused(tool(usual({"check"})), {"--base"}));
  EXPECT_TRUE(refused(tool(usual({"check", "--base=--all"})), {"\"--all\" is unknown"}));
  EXPECT_TRUE(refused(tool(usual({"check", "--base", "HEAD", "--static"})), {"--binary"}));
  EXPECT_TRUE(refused(tool(usual({"check", "--base", "HEAD", "--static", "--binary", "/bin/sh"})), {"with itself"}));
  EXPECT_TRUE(refused(tool(usual({"check", "--base", "HEAD", "--static", "--binary", "typo"})), {"did not make typo"}));
  EXPECT_TRUE(refused(tool(usual({"check", "--base", "HEAD", "--junit", "no/such.xml"})), {"no/such.xml"}));
  EXPECT_TRUE(
      refused(tool({"check", "--base", "HEAD", "--build", "cp main.sh " + path("app"), "--run", "sh " + path("app")}),
              {"each build overwrites"}));
  put("broken", "");
  EXPECT_TRUE(refused(tool(usual({"check", "--base", "HEAD"})), {"working tree", "no such header"}));
  put("cuwhy.toml", "base = 'HEAD'\n[benchmarks.a]\nrun = 'sh app'\n");
  EXPECT_TRUE(refused(tool({"check", "--only", "b"}), {"no such benchmark"}));
  EXPECT_TRUE(refused(tool({"check", "--junit", "cuwhy.toml"}), {"would replace"}));
  put("cuwhy.toml", "base = 'HEAD'\n\ntreshold = 3\n");
  EXPECT_TRUE(refused(tool({"check"}), {"cuwhy.toml:3", "treshold"}));
  expect_nothing_left();
}

TEST_F(Check, IsATestOfCTest) {
  put("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
project(user NONE)
enable_testing()
find_package(cuwhy REQUIRED)
cuwhy_add_check(NAME speed BASE HEAD BUILD "true; sh 'build.sh'" RUN "sh app" OPTIONS --max-runs 1 --fail-on different-work)
)");
  commit_steps(kQuick);
  must(shell_join({CUWHY_CMAKE, "-G", CUWHY_GENERATOR, "-B", "untracked",
                   fmt::format("-Dcuwhy_DIR={}/cmake", CUWHY_SOURCE_DIR),
                   fmt::format("-DCUWHY_EXECUTABLE={}", CUWHY_BINARY)}));
  const std::string test =
      shell_join({CUWHY_CTEST, "--test-dir", "untracked", "--output-on-failure", "--no-tests=error"});
  const Outcome passed = in_repo(test);
  EXPECT_EQ(passed.status, 0) << passed;
  put("main.sh", app(kRefused));
  EXPECT_NE(in_repo(test).status, 0);
  EXPECT_THAT(read_file(repo("untracked/speed.xml")), HasSubstr("<failure type=\"different-work\""));
}

TEST_F(Check, IsAGitHubActionInAShallowClone) {
  const std::string base = commit_steps(kQuick);
  commit_steps(kRefused);
  must("git clone -q --depth=1 \"file://$PWD\" ../clone");
  environment.insert({{"INPUT_BASE", base},
                      {"INPUT_BUILD", "sh build.sh"},
                      {"INPUT_RUN", "sh app"},
                      {"INPUT_OPTIONS", "--max-runs\n1\n"},
                      {"RUNNER_TEMP", path("tmp")},
                      {"GITHUB_OUTPUT", path("outputs")},
                      {"GITHUB_STEP_SUMMARY", path("summary")}});
  const Outcome outcome = in_repo(fmt::format("PATH={}:$PATH {}", shell_join({fs::path(CUWHY_BINARY).parent_path()}),
                                              shell_join({CUWHY_SOURCE_DIR "/scripts/action"})),
                                  "../clone");
  ASSERT_EQ(outcome.status, 3) << outcome;
  EXPECT_THAT(read_file(path("outputs")), HasSubstr("status=3\nreports="));
  EXPECT_THAT(read_file(path("summary")), HasSubstr("work.failed-launch"));
}

TEST(Gate, NeedsTheWholeIntervalBeyondTheThreshold) {
  const auto judged = [](model::Ratio ratio) {
    model::Report report{
        .verdict = model::Verdict::slower, .ratio = ratio, .threshold = 0.02, .findings = {{model::Cause::cpu}}};
    workflows::judge_strictly(report);
    EXPECT_EQ(report.findings.empty(), report.verdict == model::Verdict::inconclusive);
    EXPECT_EQ(report.findings.size() + report.observations.size(), 1);
    return report.verdict;
  };
  EXPECT_EQ(judged({1.04, 1.03, 1.05}), model::Verdict::slower);
  EXPECT_EQ(judged({1.04, 1.01, 1.07}), model::Verdict::inconclusive);
  EXPECT_EQ(judged({1.5}), model::Verdict::inconclusive);
  EXPECT_TRUE(stats::barely_slower({1.04, stats::Bounds{1.01, 1.07}}, 0.02)) << "so the runs go on";
  EXPECT_FALSE(stats::barely_slower({1.04, stats::Bounds{1.03, 1.05}}, 0.02));
  EXPECT_FALSE(stats::barely_slower({1, stats::Bounds{0.99, 1.01}}, 0.02));
}

TEST(Gate, NamesTheLineOfEachMistakeInItsFile) {
  const std::string benchmark = "[benchmarks.a]\nrun = 'x'\n";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", ":1: there is no benchmark"},
      {"\nbuild = make\n", ":2: this is not TOML"},
      {"\n\nbuild = 3\n" + benchmark, ":3: build must be text"},
      {"binaries = 'app'\n", ":1: binaries must be a list"},
      {"fail_on = ['slow']\n" + benchmark, ":1: slow is no verdict"},
      {benchmark + "threshold = -1\n", ":3: threshold is not a percentage"},
      {benchmark + "threshold = nan\n", ":3: threshold is not a percentage"},
      {benchmark + "max_runs = 2.5\n", ":3: max_runs must be a whole number"},
      {benchmark + "timeout = 0\n", ":3: timeout must be a number above zero"},
      {benchmark + "build = 'make'\n", ":3: build is no setting of a benchmark"},
      {benchmark + "[benchmarks.b]\n", ":3: the benchmark b has no command"},
      {benchmark + benchmark, ":3: this is not TOML"},
      {"[[benchmarks]]\nrun = 'x'\n", ":1: each benchmark is a table"},
      {"a = " + std::string(100'000, '['), ":1: this is not TOML"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { workflows::parse_config(mistake.first, "c.toml"); },
                testing::ThrowsMessage<Error>(HasSubstr("c.toml" + mistake.second)));
  }
  EXPECT_EQ(
      workflows::parse_config("\xef\xbb\xbfthreshold = 2.5\r\n[benchmarks.a]\r\nrun = 'x'\r\n", "").settings.threshold,
      0.025);
}

}  // namespace
}  // namespace cuwhy::test
