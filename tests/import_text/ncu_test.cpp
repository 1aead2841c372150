#include "import_text/reading.h"

namespace cuwhy::import {
namespace {

TEST(Ncu, ReadsTextWithUnitsThatChangeFromLaunchToLaunch) {
  const model::Profile run = only_run(sample("ncu_details.txt"));
  EXPECT_EQ(run.coverage, model::Coverage::selected);
  EXPECT_EQ(run.command, "/tmp/app");
  EXPECT_THAT(rows_of(run.ops),
              ElementsAre("scale(float *, int) 1 14460", "void blur<(int)4>(const float *, float *) 1 1250000"));
  const model::ProfileOp& op = run.ops[0];
  EXPECT_THAT(op.shape.grid, ElementsAre(64, 2, 1));
  EXPECT_EQ(op.shape.registers, 38U);
  EXPECT_EQ(op.shape.static_shared, 4100U);
  EXPECT_EQ(op.counters.at("gpc__cycles_elapsed.max").value, 21690);
  EXPECT_EQ(op.counters.at("gpc__cycles_elapsed.avg.per_second").value, 1.5e9);
  EXPECT_EQ(op.counters.at("launch__waves_per_multiprocessor").value, 1.33);
  EXPECT_EQ(op.counters.at("smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio").value, 19.5);
  EXPECT_EQ(op.counters.size(), 9U) << "advice that ends in a number is no metric";
  EXPECT_EQ(run.devices.at(0).multiprocessors, 58);
  EXPECT_EQ(run.devices[0].minor, 9);
}

TEST(Ncu, ReadsTheDetailsPageAsCsv) {
  const model::Profile run = only_run(sample("ncu_details.csv"));
  EXPECT_THAT(rows_of(run.ops), ElementsAre("scale(float *, int) 1 21058", "scale(float *, int) 1 20500"));
  EXPECT_DOUBLE_EQ(run.ops[0].counters.at("dram__bytes.sum.per_second").value, 196.45e9);
  EXPECT_EQ(run.ops[0].counters.at("derived__memory_l2_theoretical_sectors_global_excessive").value, 300);
}

TEST(Ncu, ReadsTheRawPageAsCsv) {
  const model::Profile run = only_run(sample("ncu_raw.csv"));
  EXPECT_THAT(rows_of(run.ops), ElementsAre("scale(float *, int) 1 1950250", "scale(float *, int) 1 1949750"));
  EXPECT_EQ(run.ops[0].counters.at("thread_inst_executed").value, 16'105'472);
  EXPECT_EQ(run.devices.at(0).name, "NVIDIA L4");
}

TEST(Ncu, ReadsTheRawPageAsText) {
  const model::Profile run = only_run(R"(  scale(float *) (8, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0, CC 8.6
  Metric Name                     Metric Unit Metric Value
  ------------------------------- ----------- ------------
  lts__hit_rate_realtime.pct                %
  device__attribute_display_name                 NVIDIA L4
  gpu__time_duration.sum                   us         2.50
)");
  EXPECT_THAT(rows_of(run.ops), ElementsAre("scale(float *) 1 2500"));
  EXPECT_EQ(run.devices.at(0).name, "NVIDIA L4");
  EXPECT_TRUE(run.complete);
}

TEST(Ncu, MultipliesASummarysAverageByItsInvocations) {
  const model::Profile text = only_run(R"(  scale(float *) (8, 1, 1)x(32, 1, 1), Device 0, CC 8.9, Invocations 4
    Section: GPU Speed Of Light Throughput
    ----------- ----------- -------- -------- --------
    Metric Name Metric Unit  Minimum  Maximum  Average
    ----------- ----------- -------- -------- --------
    Duration             ns 1 700,00 1 980,00 1 750,50
    ----------- ----------- -------- -------- --------
)");
  EXPECT_THAT(rows_of(text.ops), ElementsAre("scale(float *) 4 7002"));
  EXPECT_EQ(text.ops[0].most, 1980);
  const model::Profile csv = only_run(
      "Kernel Name,Invocations,Metric Name,Metric Unit,Minimum,Maximum,Average\n"
      "scale,10,gpu__time_active.avg,usecond,1.00,3.00,2.25\n");
  EXPECT_THAT(rows_of(csv.ops), ElementsAre("scale 10 22500"));
}

TEST(Ncu, ReadsTheOldTextInEveryLocale) {
  const std::string text = R"(  scale, 2020-Nov-02 19:24:33, Context 1, Stream 7
    Section: GPU Speed Of Light
    -------------- ------- ------------
    Elapsed Cycles   cycle       CYCLES
    Duration       msecond        19,38
    Grid Size                       512
    -------------- ------- ------------
)";
  for (const char* cycles : {"23 982 976", "23.982.976", "23’982’976", "23\u202F982\u202F976", "2.39.82.976"}) {
    const model::Profile run = only_run(replaced(text, "CYCLES", cycles));
    EXPECT_THAT(rows_of(run.ops), ElementsAre("scale 1 19380000"));
    EXPECT_EQ(run.ops[0].counters.at("gpc__cycles_elapsed.max").value, 23'982'976) << cycles;
    EXPECT_TRUE(run.ops[0].known.flat);
  }
}

TEST(Ncu, TellsRunsApartAndNoticesLostLaunches) {
  const std::string text = sample("ncu_details.txt");
  EXPECT_EQ(read_text_profiles(text + text).size(), 2U);
  const std::string report = text.substr(text.find("[77]"));
  EXPECT_EQ(read_text_profiles(report + report).size(), 2U);
  EXPECT_THAT(only_run(text.substr(0, text.find("  void blur"))).warnings, ElementsAre(HasSubstr("profiled 2")));
}

TEST(Ncu, ReadsASectionWithoutItsLaunch) {
  const std::string text = sample("ncu_details.txt");
  const model::Profile run = only_run(text.substr(text.rfind("    Section: GPU")));
  EXPECT_THAT(rows_of(run.ops), ElementsAre("unnamed_kernel 1 1250000"));
  EXPECT_THAT(run.warnings, ElementsAre(HasSubstr("names a launch is missing")));
}

TEST(Ncu, PassesOnTheProfilersErrors) {
  const std::string failed =
      replaced(sample("ncu_details.txt"), "==PROF== Disc", "==ERROR== LaunchFailed\n==PROF== Disc");
  EXPECT_EQ(only_run(failed).errors.at(0).kernel, "blur");
  EXPECT_THAT(refusal("==PROF== Connected to process 7\n==ERROR== ERR_NVGPUCTRPERM - no permission\n"),
              HasSubstr("ERR_NVGPUCTRPERM"));
}

}  // namespace
}  // namespace cuwhy::import
