// The sides of a workflow differ in the user's change and in nothing else, and each runs its own code.
#include <csignal>

#include "workflows/neighbours.h"
#include "workflows/project.h"

namespace cuwhy::test {
namespace {

class Sides : public Project {
 protected:
  Sides() { environment["PYTHONDONTWRITEBYTECODE"] = "1"; }

  // One run a side settles a refused launch, with exit status 3.
  Outcome briefly(Words arguments, const std::string& run, const std::string& build = "true") const {
    arguments.insert(arguments.end(), {"--build", build, "--run", run, "--max-runs", "1", "--no-replay", "--fail-on",
                                       "different-work", "--json", path("report.json")});
    return tool(arguments);
  }
  Outcome check(const std::string& run, const std::string& build = "true", const std::string& base = "HEAD") const {
    return briefly({"check", "--base", base}, run, build);
  }

  // A package whose steps bench.py runs. Returns the commit with the good ones; the working tree has the bad.
  std::string python_project() {
    put("src/model/__init__.py", "STEPS = '" + kQuick + "'");
    put("bench.py", "import model, standin; standin.run(model.STEPS)");
    const std::string good = commit();
    put("src/model/__init__.py", "STEPS = '" + kRefused + "'");
    environment["PYTHONPATH"] = CUWHY_SOURCE_DIR "/tests/standin";
    return good;
  }

  // As `pip install -e` does, a file outside names the checkout.
  void install_editable() {
    fs::create_directory(path("site"));
    write_file(path("site/sitecustomize.py"), "import sys; sys.path.append(\"" + repo("src") + "\")");
    environment["PYTHONPATH"] += ":" + path("site");
  }

  Outcome action(const std::string& folder) {
    environment.insert({{"INPUT_BUILD", "true"},
                        {"INPUT_RUN", "sh main.sh"},
                        {"INPUT_FAIL_ON", "different-work"},
                        {"INPUT_OPTIONS", "--max-runs=1\n--no-replay"},
                        {"RUNNER_TEMP", path("tmp")},
                        {"GITHUB_OUTPUT", path("outputs")},
                        {"GITHUB_STEP_SUMMARY", path("summary")}});
    return in_repo(fmt::format("PATH={}:$PATH {}", shell_join({fs::path(CUWHY_BINARY).parent_path()}),
                               shell_join({CUWHY_SOURCE_DIR "/scripts/action"})),
                   folder);
  }

  // `main` breaks a launch after `topic` forks from it. Returns the fork.
  std::string diverge() {
    const std::string fork = commit_steps(kQuick);
    must("git branch topic");
    commit_steps(kRefused);
    must("git checkout -q topic");
    commit();
    commit();
    return fork;
  }
};

TEST_F(Sides, SearchPathsAndEditableInstallsLeadToTheirOwnCopies) {
  const std::string good = python_project();
  const std::string plain = environment["PYTHONPATH"];
  environment["PYTHONPATH"] += ":" + repo("src");
  EXPECT_EQ(check("python3 bench.py").status, 3);
  environment["PYTHONPATH"] = plain;
  install_editable();
  EXPECT_EQ(check("python3 bench.py").status, 3);
  const std::string guilty = commit();
  commit();
  ASSERT_EQ(briefly({"bisect", good, "HEAD"}, "python3 bench.py").status, 3);
  EXPECT_EQ(report()["commit"], guilty);
  expect_nothing_left();
}

TEST_F(Sides, RunTheirOwnCodeThoughTheyAreStoppedEarly) {
  python_project();
  install_editable();
  put("bench.py", "import model, standin\nwhile True: standin.run('launch=reduce,us=5000 ' + model.STEPS)");
  must("git add bench.py && git commit -qm Endless");
  const Outcome outcome = briefly({"check", "--base", "HEAD", "--stop-early"}, "python3 bench.py");
  ASSERT_EQ(outcome.status, 3) << outcome;
  EXPECT_EQ(report()["findings"][0]["cause"], "work.failed-launch");
}

TEST_F(Sides, AnInstalledCopyOfChangedCodeIsRefused) {
  const std::string good = python_project();
  must("mkdir ../site && cp -r src/model ../site");
  environment["PYTHONPATH"] += ":" + path("site");
  EXPECT_TRUE(refused(check("python3 bench.py"), {"site/model/__init__.py", "src/model/__init__.py"}));
  EXPECT_EQ(check("PYTHONPATH=src:$PYTHONPATH python3 bench.py").status, 3);
  commit();
  EXPECT_TRUE(refused(briefly({"bisect", good, "HEAD"}, "python3 bench.py"), {"site/model/__init__.py"}));
  put("json/__init__.py", "# unchanged code of the same name does no harm");
  put("tools/os.py", "# nor does a namesake of a module");
  commit();
  put("tools/os.py", "# that changed");
  EXPECT_EQ(check("python3 bench.py").status, 0);
  expect_nothing_left();
}

TEST_F(Sides, LoadTheLibraryThatTheirOwnBuildMade) {
  // Bytes behind a library's end change nothing but its identity.
  const auto build = [](const std::string& folder) {
    return fmt::format("mkdir -p {1} && cat {0} version >{1}/libmodel.so",
                       shell_join({CUWHY_STANDIN_LIBRARIES "/libnvidia-ml.so.1"}), folder);
  };
  put(".gitignore", "out\nelsewhere\n");
  put("version", "old");
  commit();
  put("version", "new");
  must(build("out"));
  environment["LD_LIBRARY_PATH"] += ":" + repo("out");
  const std::string program = app("dlopen=libmodel.so " + kQuick);
  ASSERT_EQ(check("tail -c 3 \"${LD_LIBRARY_PATH##*:}/libmodel.so\" >>\"$BUILD_LOG\"; " + program, build("out")).status,
            0);
  EXPECT_THAT(read_file(path("builds")), testing::AllOf(HasSubstr("old"), HasSubstr("new")));
  EXPECT_TRUE(refused(check(program, build("elsewhere")), {"out/libmodel.so", "elsewhere/libmodel.so"}));
  EXPECT_TRUE(
      refused(check(app("\"dlopen=$CUWHY_ORIGIN/out/libmodel.so\" " + kQuick), build("out")), {"out/libmodel.so"}));
  ASSERT_EQ(check(program).status, 0) << "a library that no build makes is a dependency";
  EXPECT_THAT(report().dump(), HasSubstr("out/libmodel.so"));
}

TEST_F(Sides, TheBaseIsTheMergeBase) {
  const std::string fork = diverge();
  ASSERT_EQ(check("sh main.sh", "true", "main").status, 0);
  EXPECT_THAT(report().dump(), HasSubstr(fork));
  must("git merge -q --no-commit main");
  EXPECT_EQ(check("cmp main.sh \"$CUWHY_ORIGIN/main.sh\" && " + app(kQuick), "true", "main").status, 0);
  must("git merge --abort && git clone -q --depth=1 --no-single-branch \"file://$PWD\" ../clone");
  EXPECT_TRUE(refused(tool({"check", "--base", "origin/main", "--run", "sh main.sh"}, "../clone"), {"too shallow"}));
  environment["INPUT_BASE"] = "origin/main";
  const Outcome deepened = action("../clone");
  EXPECT_EQ(deepened.status, 0) << deepened;
}

TEST_F(Sides, TheActionComparesAPullRequestWithWhatItIsMergedInto) {
  environment["INPUT_BASE"] = diverge();
  environment["PULL_REQUEST_HEAD"] = must("git rev-parse topic");
  must(
      "git checkout -qb merged main && git merge -q --no-edit topic && git clone -q --depth=1 \"file://$PWD\" "
      "../clone");
  environment["INPUT_RUN"] = "cmp main.sh \"$CUWHY_ORIGIN/main.sh\" && " + app(kQuick);
  const Outcome outcome = action("../clone");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Sides, ACleanTreeEqualsItsBaseThroughFiltersAndEmptySubmodules) {
  must("git init -q -b main && echo 1 >part.h && git add -A && git commit -qm Part", "../library");
  must("git -c protocol.file.allow=always submodule -q add ../library part");
  // As with git-crypt, the key lies in the repository's own folder.
  put(".git/key", "n-za-m");
  put("crypt.sh", "tr a-z \"$(cat \"$(git rev-parse --git-dir)/key\")\"");
  must("git config filter.crypt.smudge 'sh crypt.sh' && git config filter.crypt.clean 'sh crypt.sh'");
  put(".gitattributes", "a.secret filter=crypt\n");
  put(".git/info/attributes", "b.secret filter=crypt\n");
  put("a.secret", "plain");
  put("b.secret", "text");
  commit();
  must("git submodule -q deinit -f part && rm -rf ../library .git/modules");
  const std::string before = all_files();
  const Outcome outcome = check(app(kQuick), "echo $(cat ?.secret) $(find part) >>\"$BUILD_LOG\"");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(read_file(path("builds")), "plaintext part\nplaintext part\n");
  EXPECT_EQ(all_files(), before);
}

TEST_F(Sides, ANeighbourOnTheGpuExcusesSlowerKernelsButNotMoreOfThem) {
  commit_steps(kQuick);
  const auto status = [&](const std::string& steps) {
    put("main.sh", "exec " + app(steps) + "\n");
    return tool(usual({"check", "--base", "HEAD", "--no-replay"})).status;
  };
  const std::string slower_kernel = "launch=scale,us=8000,n=12 sync";
  EXPECT_EQ(status(slower_kernel), 1);
  set_machine("gpu0.neighbours", "1");
  EXPECT_EQ(status(slower_kernel), 4);
  EXPECT_EQ(report()["findings"], Json::array());
  EXPECT_EQ(status(kSlow), 1);
}

TEST(Neighbours, LeaveAVerdictOnlyIfTheyCannotHaveMadeIt) {
  using enum model::Verdict;
  using Counts = std::vector<uint32_t>;
  const auto judged = [](const Counts& before, const Counts& after, model::Verdict verdict, double proven = 0) {
    model::Recording recording;
    for (const Counts& counts : {before, after}) {
      model::Side& side = recording.sides.emplace_back();
      for (const uint32_t count : counts) {
        side.runs.emplace_back().pass = model::Pass::clock;
        side.runs.back().devices = {{}, {.state = {.other_processes = count}}};
      }
    }
    const std::map<model::Verdict, double> ratios{{slower, 1.5}, {faster, 0.5}, {same, 1}, {different_work, 1.5}};
    model::Report report{.verdict = verdict, .ratio = {ratios.at(verdict)}, .threshold = 0.02};
    report.findings = {{.cause = model::Cause::math, .evidence = model::Evidence::proven, .share = proven},
                       {.cause = model::Cause::math, .evidence = model::Evidence::suspected, .share = 1 - proven}};
    workflows::allow_for_neighbours(recording, report);
    EXPECT_EQ(report.findings.empty(), report.verdict == inconclusive);
    EXPECT_EQ(model::find_statement(report.notes, model::Note::neighbour_may_explain) != nullptr,
              report.verdict == inconclusive);
    return report.verdict;
  };
  EXPECT_EQ(judged({0, 0, 0}, {0, 1, 1}, slower), inconclusive);
  EXPECT_EQ(judged({0, 0, 0}, {0, 1, 0}, slower), slower);
  EXPECT_EQ(judged({1}, {0}, slower), slower);
  EXPECT_EQ(judged({1}, {1}, slower, 0.03), inconclusive);
  EXPECT_EQ(judged({1}, {1}, slower, 0.05), slower);
  EXPECT_EQ(judged({1}, {0}, faster), inconclusive);
  EXPECT_EQ(judged({1}, {0}, faster, 1), faster);
  EXPECT_EQ(judged({0}, {1}, faster), faster);
  EXPECT_EQ(judged({1}, {0}, same), inconclusive);
  EXPECT_EQ(judged({1}, {1}, same), same);
  EXPECT_EQ(judged({1}, {1}, different_work), different_work);
}

TEST_F(Sides, AResumedBisectionKeepsOnlyWhatTheSameMachineMade) {
  const std::string good = commit_steps(kQuick);
  commit();
  commit_steps(kSlow);
  // The ends are built and timed, and the build between them is interrupted.
  const std::string build = "sh build.sh && [ $(ls notes | wc -l) != 2 ] || { kill -TERM $CUWHY; sleep 60; }";
  const std::string bisect =
      "CUWHY=$$ exec " + shell_join({CUWHY_BINARY, "bisect", good, "HEAD", "--no-replay", "--threshold", "100",
                                     "--build", build, "--run", "echo >>\"$BUILD_LOG.runs\"; sh app"});
  const auto work = [&] {
    shell(": >builds; : >builds.runs");
    EXPECT_EQ(in_repo(bisect).status, 128 + SIGTERM);
    return std::pair(std::ranges::count(read_file(path("builds")), '\n'), fs::file_size(path("builds.runs")));
  };
  fs::create_directories(path("toolkit/bin"));
  environment["CUDA_HOME"] = path("toolkit");
  EXPECT_EQ(work().first, 3);
  const auto [builds, starts] = work();
  EXPECT_EQ(builds, 1);
  constexpr size_t kThreePairs = 6;
  set_machine("driver", "590.1");
  EXPECT_THAT(work(), testing::Pair(1, testing::Ge(starts + kThreePairs)));
  set_machine("gpu0.name", "Another");
  EXPECT_THAT(work(), testing::Pair(3, testing::Ge(starts + kThreePairs)));
  write_file(path("toolkit/bin/nvcc"), "");
  EXPECT_THAT(work(), testing::Pair(3, testing::Ge(starts + kThreePairs)));
}

}  // namespace
}  // namespace cuwhy::test
