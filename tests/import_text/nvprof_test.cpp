#include "import_text/reading.h"

namespace cuwhy::import {
namespace {

TEST(Nvprof, ReadsASummaryWithUnifiedMemory) {
  const model::Profile run = only_run(sample("nvprof_summary.txt"));
  EXPECT_EQ(run.command, "./app 512");
  EXPECT_EQ(run.process, 41U);
  EXPECT_THAT(rows_of(run.ops),
              ElementsAre("blur(float const *, float*) 300 1500000000", "scale(float*, int) 200 400000000",
                          "[CUDA memcpy HtoD] 4 100000000", "[Unified Memory Memcpy Host To Device] 32 250000"));
  EXPECT_EQ(run.ops[2].least, 900);
  EXPECT_TRUE(run.ops[3].paging);
  EXPECT_THAT(rows_of(run.api), ElementsAre("cudaMemcpy 4 1800000000", "cudaLaunchKernel 500 200000000"));
  EXPECT_EQ(run.paging.bytes_to_device, 2U << 20);
  EXPECT_EQ(run.paging.gpu_faults, 9U);
  EXPECT_EQ(run.paging.cpu_faults, 12U);
  EXPECT_EQ(run.gpu_fault_time, 1'500'000);
  EXPECT_EQ(run.remote_bytes, 16U << 10);
}

TEST(Nvprof, TakesTheUnitsOfACsvFromItsSecondRow) {
  const std::string csv = sample("nvprof_summary.csv");
  const model::Profile run = only_run(csv);
  EXPECT_EQ(run.ops.at(1).total, 400'000'000);
  EXPECT_EQ(run.ops.at(2).least, 900);
  EXPECT_THAT(refusal(replaced(csv, ",%,s,,ms,us,ms,\n", "")), HasSubstr("row of units"));
}

TEST(Nvprof, TellsTheOldTablesApartByTheirHeadings) {
  const model::Profile run = only_run(R"(======== Profiling result:
Time(%)   Time  Calls    Avg  Name
 100.00  1.11s      2  555ms  cuFancyKernel(int)
======== API calls:
Time(%)   Time  Calls    Avg  Name
 100.00  4.0ms      2  2.0ms  cudaMalloc
  ...
)");
  EXPECT_THAT(rows_of(run.ops), ElementsAre("cuFancyKernel(int) 2 1110000000"));
  EXPECT_THAT(rows_of(run.api), ElementsAre("cudaMalloc 2 4000000"));
  EXPECT_TRUE(run.complete);
  EXPECT_FALSE(run.host_complete);
}

TEST(Nvprof, DoesNotCountARangesKernelsAgain) {
  const model::Profile run = only_run(sample("nvprof_summary.txt") + R"(==41== NVTX result:
==41==       Range "step"
            Type  Time(%)      Time     Calls       Avg       Min       Max  Name
          Range:  100.00%  2.0000ms         1  2.0000ms  2.0000ms  2.0000ms  step
 GPU activities:  100.00%  2.0000ms         1  2.0000ms  2.0000ms  2.0000ms  scale(float*, int)
)");
  EXPECT_EQ(run.ops.size(), 4U);
  EXPECT_THAT(rows_of(run.ranges), ElementsAre("step 1 2000000"));
}

TEST(Nvprof, ReadsATraceOfTheGpuAndTheApi) {
  const model::Profile run = only_run(sample("nvprof_trace.txt"));
  EXPECT_THAT(rows_of(run.ops), ElementsAre("[CUDA memcpy HtoD] 1 170000", "scale(float*, int) 1 17500"));
  EXPECT_EQ(run.ops[0].bytes, 2U << 20);
  EXPECT_EQ(run.ops[0].source, model::Memory::pinned);
  EXPECT_THAT(run.ops[1].shape.grid, ElementsAre(128, 2, 1));
  EXPECT_EQ(run.ops[1].shape.static_shared, 4096U);
  EXPECT_EQ(run.ops[1].correlation, 114U);
  EXPECT_EQ(run.start_step, 10'000);
  EXPECT_THAT(rows_of(run.api), ElementsAre("cudaLaunch 1 4000"));
  EXPECT_EQ(run.api[0].correlation, 114U);
}

TEST(Nvprof, JoinsEventsAndMetricsByKernel) {
  const model::Profile run = only_run(sample("nvprof_metrics.txt"));
  EXPECT_THAT(rows_of(run.ops), ElementsAre("scale(float*, int) 2 0", "blur(float const *, float*) 1 0"));
  EXPECT_FALSE(run.ops[0].timed);
  const model::Counters& counters = run.ops[0].counters;
  EXPECT_EQ(counters.at("warps_launched").value, 72);
  EXPECT_EQ(counters.at("gld_efficiency").high, 13);
  EXPECT_EQ(counters.at("dram_utilization").value, 4);
  EXPECT_EQ(counters.at("gld_throughput").value, 2048);
}

TEST(Nvprof, ReadsMetricsFromCsv) {
  const model::Profile summary = only_run(
      "Device,Kernel,Invocations,Metric Name,Metric Description,Min,Max,Avg\n"
      "Tesla P4 (0),\"scale(float*, int)\",3,gld_efficiency,Efficiency,10.0%,30.0%,20.0%\n");
  EXPECT_EQ(summary.ops.at(0).counters.at("gld_efficiency").value, 20);
  const model::Profile launches = only_run(
      "Device,Context,Stream,Kernel,ipc,gld_throughput\n,,,,,KB/s\n"
      "Tesla P4 (0),1,7,scale,0.625,2\nTesla P4 (0),1,7,scale,0.5,3\n");
  EXPECT_EQ(launches.ops.at(1).counters.at("gld_throughput").value, 3072);
}

TEST(Nvprof, ReadsRowsWithoutTheirHeaderAndNamesWithoutQuotes) {
  EXPECT_THAT(rows_of(only_run("GPU activities: 100.00% 4.0ms 2 2.0ms 2.0ms 2.0ms scale(float*, int)\n").ops),
              ElementsAre("scale(float*, int) 2 4000000"));
  for (const char* text :
       {"Time,Calls,Name\n4ms,2,scale(float*, int)\n", "Time;Calls;Name\n4ms;2;scale(float*; int)\n"}) {
    EXPECT_THAT(rows_of(only_run(text).ops), ElementsAre("scale(float*, int) 2 4000000"));
  }
}

TEST(Nvprof, KeepsRunsAndTheirErrorsApart) {
  const auto runs = read_text_profiles(sample("nvprof_summary.txt") +
                                       "======== Error: Application returned non-zero code 1\n"
                                       "==50== Profiling result:\nNo kernels were profiled.\n");
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].errors.at(0).message, "Application returned non-zero code 1");
  EXPECT_TRUE(runs[1].shows_kernels && runs[1].ops.empty() && runs[1].errors.empty());
  EXPECT_THAT(refusal("==5== NVPROF is profiling process 5, command: a\n==5== Error: Internal profiling error\n"),
              HasSubstr("Internal profiling error"));
}

}  // namespace
}  // namespace cuwhy::import
