#include "import_text/reading.h"

namespace cuwhy::import {
namespace {

TEST(NsysStats, ReadsEachReportOfARun) {
  const model::Profile run = only_run(sample("nsys_summary.txt"));
  EXPECT_EQ(run.profiler, model::Profiler::nsight_systems);
  EXPECT_THAT(rows_of(run.ops),
              ElementsAre("void blur<(int)4>(const float *, float *) 1000 2256000", "scale(float *, int) 200 744226",
                          "[CUDA memcpy Host-to-Device] 3 3000000", "[CUDA memcpy Device-to-Host] 1 1000000"));
  EXPECT_EQ(run.ops[2].bytes, 12'583'000U);
  EXPECT_EQ(run.ops[3].kind, OpKind::to_host);
  EXPECT_THAT(rows_of(run.api), ElementsAre("cudaMemcpy 4 6000000", "cudaLaunchKernel 1200 4000000"));
  EXPECT_THAT(rows_of(run.system), ElementsAre("poll 5 50000000"));
  EXPECT_THAT(rows_of(run.ranges), ElementsAre("step 2 9000000"));
  EXPECT_TRUE(run.complete && run.shows_kernels && run.shows_copies);
}

TEST(NsysStats, ReadsATraceWithEmptyCells) {
  const model::Profile run = only_run(sample("nsys_trace.txt"));
  EXPECT_EQ(run.coverage, model::Coverage::trace);
  ASSERT_EQ(run.ops.size(), 3U);
  EXPECT_EQ(run.ops[0].source, model::Memory::pageable);
  EXPECT_EQ(run.ops[0].bytes, 4'194'000U);
  EXPECT_EQ(run.ops[2].start, 1'530'000);
  EXPECT_EQ(run.ops[2].stream, 13U);
  EXPECT_THAT(run.ops[2].shape.grid, ElementsAre(2048, 2, 1));
  EXPECT_EQ(run.ops[2].shape.registers, 40U);
  EXPECT_EQ(run.devices.at(0).name, "NVIDIA L4");
}

TEST(NsysStats, NeverAddsASummaryToATrace) {
  const std::string summary = "Total Time (ns),Instances,Name\n41000,2,\"scale(float *, int)\"\n";
  const model::Profile both = only_run(summary + sample("nsys_trace.txt"));
  EXPECT_EQ(both.coverage, model::Coverage::trace);
  EXPECT_EQ(both.ops.size(), 3U);
  const model::Profile longer = only_run(replaced(summary, "41000,2", "82000,4") + sample("nsys_trace.txt"));
  EXPECT_THAT(rows_of(longer.ops), ElementsAre("scale(float *, int) 4 82000"));
}

TEST(NsysStats, ARepeatedReportIsTheNextRun) {
  EXPECT_EQ(read_text_profiles(sample("nsys_summary.txt") + sample("nsys_summary.txt")).size(), 2U);
  EXPECT_EQ(read_text_profiles(sample("nsys_kernels.csv") + sample("nsys_kernels.csv")).size(), 2U);
}

TEST(NsysStats, ReadsTheOldestFormWithUnitsInItsTitles) {
  const model::Profile run = only_run(R"(CUDA Kernel Statistics (nanoseconds)

Time(%)  Total Time   Instances   Average  Name
-------  ----------  ----------  --------  ------
  100.0        9000           3    3000.0  scale

CUDA Memory Operation Statistics (KiB)

  Total  Operations  Average  Name
-------  ----------  -------  ------------------
   12.0           3      4.0  [CUDA memcpy HtoD]
)");
  EXPECT_EQ(run.ops.at(0).total, 9000);
  EXPECT_EQ(run.ops.at(1).bytes, 12U * 1024);
  EXPECT_FALSE(run.ops[1].timed);
}

TEST(NsysStats, ReadsShapesCategoriesAndCutNames) {
  const model::Profile shaped = only_run(
      "Time (%)  Total Time (us)  Instances     GridXYZ       BlockXYZ   Name\n"
      "   100.0            6.816          1   17   17    1   32   32  1  void at::fill<at::n…\n");
  EXPECT_THAT(shaped.ops.at(0).shape.block, ElementsAre(32, 32, 1));
  EXPECT_EQ(shaped.ops[0].total, 6816);
  EXPECT_TRUE(shaped.ops[0].name_cut);

  const model::Profile mixed = only_run(
      "Time (%),Total Time (ns),Instances,Category,Operation\n50.0,500,1,CUDA_API,cudaFree\n"
      "30.0,300,1,CUDA_KERNEL,scale\n20.0,200,1,MEMORY_OPER,[CUDA memset]\n");
  EXPECT_THAT(rows_of(mixed.api), ElementsAre("cudaFree 1 500"));
  EXPECT_EQ(mixed.ops.at(1).kind, OpKind::memset);
}

TEST(NsysStats, ReadsKernelsFromTheReportsOnLaunches) {
  const model::Profile sums = only_run(R"(
 PID   Count  QAvg (ns)  KAvg (ns)  API Name          Kernel Name
 ----  -----  ---------  ---------  ----------------  --------------
 6721    100               21568.5  cudaLaunchKernel  scale(float *)
)");
  EXPECT_THAT(rows_of(sums.ops), ElementsAre("scale(float *) 100 2156850"));
  const model::Profile trace = only_run(R"(
 API Start (ns)  Queue Dur (ns)  Kernel Start (ns)  Kernel Dur (ns)  GridXYZ      Kernel Name
 --------------  --------------  -----------------  ---------------  -----------  --------------
           1000                               2000              500    8   2   1  scale(float *)
)");
  EXPECT_THAT(rows_of(trace.ops), ElementsAre("scale(float *) 1 500"));
  EXPECT_THAT(trace.ops[0].shape.grid, ElementsAre(8, 2, 1));
}

TEST(NsysStats, ReadsErrorCodesAndPageFaults) {
  const model::Profile run = only_run(
      "Start (ns),Duration (ns),Name,Result,CorrID,Pid,Tid\n100,20,cudaLaunchKernel,9,5,1,77\n\n"
      "Total HtoD Migration Size (MB),Total DtoH Migration Size (MB),Total CPU Page Faults,Total GPU PageFaults\n"
      "2.5,1.0,30,40\n");
  EXPECT_EQ(run.api.at(0).result, 9);
  EXPECT_EQ(run.api[0].thread, 77U);
  EXPECT_EQ(run.paging.gpu_faults, 40U);
  EXPECT_EQ(run.paging.bytes_to_device, 2'500'000U);
  EXPECT_FALSE(run.shows_kernels);
}

TEST(NsysStats, ASkippedReportSaysThatNoKernelRan) {
  const std::string calls = "Total Time (ns),Num Calls,Name\n500,1,cudaMalloc\n";
  EXPECT_TRUE(only_run(calls + "SKIPPED: a.sqlite does not contain CUDA kernel data.\n").shows_kernels);
  EXPECT_THAT(refusal("SKIPPED: a.sqlite does not contain CUDA trace data.\n"), HasSubstr("traced no CUDA"));
}

}  // namespace
}  // namespace cuwhy::import
