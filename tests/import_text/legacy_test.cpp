#include "import_text/reading.h"

namespace cuwhy::import {
namespace {

TEST(LegacyProfiler, ReadsPairsBelowACsvHeader) {
  const model::Profile run = only_run(sample("legacy_pairs.log"));
  EXPECT_THAT(rows_of(run.ops),
              ElementsAre("memset32_aligned1D 1 40000", "memcpyHtoD 1 130500", "_Z5scalePfi 1 82125"));
  EXPECT_EQ(run.ops[0].kind, OpKind::memset);
  EXPECT_EQ(run.ops[1].source, model::Memory::pinned);
  EXPECT_EQ(run.ops[1].bytes, 4096U);
  EXPECT_THAT(run.ops[2].shape.grid, ElementsAre(64, 2, 1));
  EXPECT_EQ(run.ops[2].shape.registers, 12U);
  EXPECT_EQ(run.ops[2].counters.size(), 2U);
  EXPECT_EQ(run.ops[2].counters.at("occupancy").value, 0.667);
  EXPECT_EQ(run.devices.at(0).name, "GeForce GTX 480");
}

TEST(LegacyProfiler, ReadsCsvRowsThatEndEarly) {
  EXPECT_THAT(rows_of(only_run(sample("legacy.csv")).ops),
              ElementsAre("memcpyHtoD 1 130500", "_Z5scalePfi 1 82125", "_Z5scalePfi 1 80375"));
}

TEST(LegacyProfiler, KeepsEmptyCellsBetweenTabs) {
  const model::Profile run = only_run(
      "timestamp\tmethod\tgputime\tcputime\tgridSizeX\tmemTransferSize\tmemTransferDir\tinstructions\t\t\t\n\n"
      "10\tscale\t74.5\t80\t64\t\t\t9000\t\t\t\t\t\t\t\t\n\n"
      "99\tmemcopy\t4.9\t24\t\t16\t1\t\t\t\t\t\t\n");
  EXPECT_EQ(run.ops.at(0).counters.at("instructions").value, 9000);
  EXPECT_EQ(run.ops.at(1).kind, OpKind::to_host);
  EXPECT_EQ(run.ops[1].bytes, 16U);
}

TEST(LegacyProfiler, ALogWithNoRowsRanNothing) {
  const model::Profile run = only_run("# CUDA_PROFILE_LOG_VERSION 2.0\nmethod,gputime,cputime,occupancy\n");
  EXPECT_TRUE(run.shows_kernels && run.ops.empty());
  EXPECT_THAT(refusal("method,gputime,cputime,occupancy\n"), HasSubstr("no rows"));
}

}  // namespace
}  // namespace cuwhy::import
