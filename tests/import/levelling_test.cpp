// Profiles that differ in format, in what they cover, or in their number of runs.
#include "import/profiles.h"

namespace cuwhy::test {
namespace {

using Levelling = Profiles;

std::string ncu_launches(const std::vector<SummaryRow>& rows) {
  std::string text = R"("ID","Kernel Name","gpu__time_duration.sum")"
                     "\n"
                     R"("","","nsecond")"
                     "\n";
  for (int id = 0; const SummaryRow& row : rows) {
    for (int i = 0; i < row.calls; ++i)
      text += fmt::format("\"{}\",\"{}\",\"{:.0f}\"\n", id++, row.name, 1000 * row.each);
  }
  return text;
}

TEST_F(Levelling, PairsKernelsHoweverTheyAreSpelled) {
  put("nvprof",
      nvprof_summary({{"void at::native::(anonymous namespace)::fill<float, int=4, bool=1>(float const *)", 2, 300},
                      {"void at::native::(anonymous namespace)::fill<float, int=2, bool=0>(float const *)", 1, 90},
                      {"[CUDA memcpy HtoD]", 1, 50}}));
  NsysFile file;
  const char* wide = "void at::native::<unnamed>::fill<float, (int)4, (bool)1>(const float *)";
  put("nsys", file.upload(4096, 50, false)
                  .launch(wide, 300)
                  .host(9000)
                  .launch(wide, 300)
                  .launch("_ZN2at6native12_GLOBAL__N_14fillIfLi2ELb0EEEvPKf", 90));
  const Json report = json_of({"diff", "nvprof", "nsys"});
  EXPECT_NEAR(report["ratio"]["estimate"], 1, 1e-6);
  EXPECT_EQ(report["before"]["measure"], "GPU time");
  ASSERT_EQ(report["kernels"].size(), 2);
  for (const Json& row : report["kernels"]) {
    EXPECT_EQ(row["before"]["name"], row["after"]["name"]);
    EXPECT_EQ(row["before"]["total_ns"], row["after"]["total_ns"]);
  }
}

TEST_F(Levelling, DoesNotTakeSelectedLaunchesForMissingWork) {
  put("whole", nvprof_summary({{"solve(float*)", 100, 50}, {"sum(float*)", 100, 40}, {"[CUDA memcpy HtoD]", 1, 900}}));
  put("some", ncu_launches({{"solve(float *)", 2, 50}}));
  put("more", ncu_launches({{"solve(float *)", 7, 50}, {"sum(float *)", 3, 40}}));
  put("slow", ncu_launches({{"solve(float *)", 1, 75}}));
  EXPECT_EQ(answer("whole", "some"), "inconclusive");
  EXPECT_EQ(answer("more", "some"), "inconclusive");
  EXPECT_EQ(answer("more", "slow"), "slower data.other suspected");
  EXPECT_EQ(json_of({"diff", "more", "slow"})["kernels"][0]["before"]["calls"], 7);
  EXPECT_EQ(answer("whole", "slow"), "inconclusive");  // Nsight Compute's clock could account for it
}

TEST_F(Levelling, GivesNoVerdictOnUnrelatedOrEmptyProfiles) {
  put("one", ncu_launches({{"solve(float *)", 1, 50}}));
  put("other", ncu_launches({{"paint(int *)", 1, 10}, {"blur(int *)", 5, 900}}));
  EXPECT_TRUE(json_of({"diff", "one", "other"})["ratio"]["estimate"].is_null());
  EXPECT_EQ(answer("one", "other", {"--pair", "solve=blur"}), "slower code.instructions suspected");
  put("idle", NsysFile());
  EXPECT_EQ(answer("idle", "idle"), "inconclusive");
  EXPECT_EQ(json_of({"diff", "idle", "idle"})["work"], "unchecked");
}

TEST_F(Levelling, TellsFewerStepsFromAMissingKernel) {
  put("before", nvprof_summary({{"solve()", 100, 50}, {"sum()", 100, 40}, {"report()", 1, 3000}}));
  put("dropped", nvprof_summary({{"solve()", 100, 50}, {"sum()", 100, 40}}));
  put("fewer", nvprof_summary({{"solve()", 50, 50}, {"sum()", 50, 40}}));
  put("fewer and slower", nvprof_summary({{"solve()", 50, 100}, {"sum()", 50, 80}}));
  EXPECT_EQ(answer("before", "dropped"), "different-work work.missing-kernel measured");
  put("fused", nvprof_summary({{"solve(float*)", 100, 50}, {"report()", 1, 3000}}));
  EXPECT_EQ(answer("before", "fused"), "faster launch.count measured");
  EXPECT_EQ(answer("before", "fewer"), "faster launch.count measured");
  EXPECT_EQ(answer("before", "fewer and slower"), "inconclusive");
}

TEST_F(Levelling, TakesRunsInAFileOrFolderAsRepeats) {
  std::string after;
  for (int run = 0; run < 5; ++run) {
    put(fmt::format("before/{}.txt", run), nvprof_summary({{"solve()", 100, 50 + 0.1 * run}}));
    after += nvprof_summary({{"solve()", 100, 53 + 0.1 * run}});
  }
  put("before/copy.txt", read_file(path("before/0.txt")));
  put("before/notes.md", "Taken on Monday.");
  put("after", after);
  const Json report = json_of({"diff", "before", "after"});
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_GT(report["ratio"]["low"], 1.04);
  EXPECT_EQ(report["before"]["spans_ns"].size(), 5);
  EXPECT_THAT(report["notes"].dump(), HasSubstr("notes.md"));
}

TEST_F(Levelling, AsksWhichOfDifferentRunsIsMeant) {
  put("runs", nvprof_summary({{"solve()", 10, 50}}) + nvprof_summary({{"solve()", 90, 50}}));
  put("one", nvprof_summary({{"solve()", 90, 80}}));
  EXPECT_TRUE(refused(cuwhy({"diff", "runs", "one"}), {"runs holds 2 runs", "10 and 90 times", "--run N"}));
  EXPECT_NEAR(json_of({"diff", "runs", "one", "--run", "2"})["ratio"]["estimate"], 1.6, 1e-6);
  EXPECT_NEAR(json_of({"diff", "runs", "--run", "1,2"})["ratio"]["estimate"], 9, 1e-6);
  EXPECT_EQ(json_of({"show", "runs"})["runs"].size(), 2);
  EXPECT_EQ(json_of({"show", "runs", "--run", "2"})["runs"][0]["kernels"][0]["calls"], 90);
  EXPECT_TRUE(refused(cuwhy({"show", "runs", "--run", "3"}), {"holds only 2 runs"}));
  EXPECT_TRUE(refused(cuwhy({"show", "runs", "--run", "0"}), {"the first is 1"}));
  EXPECT_TRUE(refused(cuwhy({"diff", "one"}), {"Name a second profile"}));
}

TEST_F(Levelling, ComparesARecordingWithAProfile) {
  const model::Run run = detail_of(app("launch=scale sync"));
  ASSERT_EQ(run.ops.size(), 1);
  const double each = (run.ops[0].end - run.ops[0].start) / 1e3;
  put("profile", nvprof_summary({{run.op_types[0].symbol, 1, 3 * each}}));
  EXPECT_NEAR(json_of({"diff", "r.cuwhy", "profile"})["ratio"]["estimate"], 3, 0.05);
}

}  // namespace
}  // namespace cuwhy::test
