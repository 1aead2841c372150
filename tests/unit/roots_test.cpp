// Programs of many kernels: one root is one finding, at the line that it came from.
#include <gmock/gmock.h>

#include <random>

#include "base/files.h"
#include "explain/resolve/resolve.h"
#include "explain/rules/rules.h"
#include "report/wording/cause_manual.h"
#include "store/recording_file.h"
#include "unit/program.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

TEST(Roots, ADebugBuildOfManyKernelsIsOneFinding) {
  for (const uint64_t kernels : {30, 40, 200}) {
    const model::Report report = checked_report(recording_of([&](Program& p, bool after) {
      for (uint64_t i = 0; i < kernels; ++i)
        p.launch({.name = fmt::format("k{}", i),
                  .time = (after ? 250 : 50) * kUs,
                  .code = 2 * i + (after ? 2 : 1),
                  .debug = after});
    }));
    ASSERT_EQ(report.findings.size(), 1) << text_of(report);
    expect_cause(report, "code.debug-build", 0.99);
    EXPECT_EQ(report.findings[0].kernels.size(), kernels);
  }
}

TEST(Roots, OneKernelAtTenPlacesIsTenCostsAlthoughTheLinesMoved) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    for (uint32_t place = 0; place < 10; ++place) {
      p.line = 100 + 3 * place + (after ? 5 : 0);
      p.launch({"k", (after && place == 6 ? 200 : 50) * kUs});
    }
  }));
  const std::vector<model::Location>& locations = report.findings.at(0).locations;
  ASSERT_EQ(locations.size(), 1) << text_of(report);
  EXPECT_EQ(locations[0].frame.line, 123);
  EXPECT_EQ(locations[0].side, 1);
}

TEST(Roots, AnOperatorsNewTypeTakesItsCastsAndEveryLayer) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    for (const char* layer : {"blocks.0", "blocks.1", "blocks.2"}) {
      p.line = 20;
      p.enter({"aten::linear", {{"bf16", {64, 64}}}}, layer);
      p.launch({"nvjet_tst_64"});
      p.line = 21;
      p.enter({"aten::to", {{"bf16", {64, 64}}}}, layer);
      if (after) p.launch({"at::native::elementwise_kernel<direct_copy>"});
      p.enter({"aten::gelu", {{after ? "f32" : "bf16", {64, 64}}}}, layer);
      p.launch(
          {after ? "at::native::elementwise_kernel<Gelu<float>>" : "at::native::elementwise_kernel<Gelu<BFloat16>>",
           (after ? 100 : 50) * kUs});
      p.line = 22;  // the consumer pays most
      p.enter({"aten::mul", {{after ? "f32" : "bf16", {64, 64}}}}, layer);
      p.launch({"at::native::elementwise_kernel<Mul>", (after ? 300 : 50) * kUs});
    }
  }));
  ASSERT_EQ(report.findings.size(), 1) << text_of(report);
  expect_cause(report, "operator.precision", 0.99);
  EXPECT_TRUE(states(report, {Headline::other_type, {}, "aten::gelu"}));
  EXPECT_EQ(report.findings[0].locations.at(0).frame.line, 21);
  EXPECT_EQ(report.findings[0].locations.at(0).layers, 3);
  const auto gelu = std::ranges::find(report.operators, "aten::gelu", &model::OperatorRow::name);
  ASSERT_NE(gelu, report.operators.end());
  EXPECT_EQ(gelu->after->calls, 600);
  EXPECT_EQ(gelu->after->total, 600 * 100 * kUs);
  EXPECT_EQ(gelu->before->shapes.at(0).at(0).type, "bf16");
}

TEST(Roots, ANewLayoutIsNoNewShapeWhereOneLineServesSeveralSizes) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    const char* layout = after ? "contiguous" : "channels-last";
    p.enter({"aten::conv2d", {{"bf16", {8, 64, 56, 56}, layout}}}, "early");
    p.launch({"wide", (after ? 300 : 50) * kUs});
    p.enter({"aten::conv2d", {{"bf16", {8, 256, 14, 14}, layout}}}, "late");
    p.launch({"deep", (after ? 150 : 100) * kUs});
  }));
  ASSERT_EQ(report.findings.size(), 1) << text_of(report);
  expect_cause(report, "operator.layout", 0.99);
}

TEST(Roots, OtherKernelsForALostBiasNameIt) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    model::Operator linear{"aten::linear", {{"bf16", {64, 64}}, {"bf16", {96, 64}}}};
    if (!after) linear.inputs.push_back({"bf16", {96}});
    p.enter(linear);
    p.launch({after ? "nvjet_tst_64" : "nvjet_tst_64_bias", (after ? 50 : 80) * kUs});
  }));
  expect_cause(report, "library.kernel-choice");
  const model::Statement* fact = report.findings.at(0).fact(Detail::other_tensors);
  ASSERT_NE(fact, nullptr) << text_of(report);
  EXPECT_EQ(std::get<model::Tensor>(fact->values.at(2)).sizes, std::vector<int64_t>{96});
}

TEST(Roots, OneLineInTwoCheckoutsIsOnePlace) {
  model::Recording recording = recording_of([](Program& p, bool after) {
    p.enter({"aten::linear", {{"bf16", {64, after ? 64 : 63}}}});
    p.launch({after ? "nvjet_tst_64" : "at::native::elementwise_kernel<pad>", (after ? 50 : 200) * kUs});
    if (after) p.launch({"at::native::reduce_kernel<sum>", 20 * kUs});
  });
  for (model::Run& run : recording.sides[0].runs) {
    for (model::Frame& frame : run.frames) frame.file = "/old/app.cu";
  }
  EXPECT_EQ(checked_report(recording).findings.at(0).locations.size(), 1);
}

TEST(Roots, AKernelsNextVersionIsPairedWithItDespiteAnotherLauncher) {
  const auto paired = [](const char* first, const char* second) {
    const model::Report report = checked_report(recording_of([&](Program& p, bool after) {
      p.launch({"before_it"});
      p.function = after ? "new_launcher" : "old_launcher";
      p.launch({after ? second : first, (after ? 50 : 100) * kUs});
      p.function = "main";
    }));
    return report.findings.at(0).cause != Cause::launch_count;
  };
  EXPECT_TRUE(paired("encode_kernel2", "encode_kernel3"));
  EXPECT_TRUE(paired("scale_naive", "scale_tiled"));
  EXPECT_FALSE(paired("sort_kernel", "blur_kernel"));
}

TEST(Roots, SlowerCodeAfterAWaitIsNotTheWaitsFault) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    for (int i = 0; i < (after ? 4 : 5); ++i) {
      p.launch({"trial", 20 * kUs});
      p.wait();
    }
    p.compute("tune", (after ? 9000 : 1000) * kUs);
    p.run.samples.clear();  // as when another thread does the work
  }));
  EXPECT_EQ(report.verdict, model::Verdict::slower);
  for (const model::Finding& finding : report.findings) EXPECT_NE(finding.cause, Cause::sync) << text_of(report);
}

TEST(Roots, AProductIsNeverPairedWithAMultiplication) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.enter({after ? "aten::mul" : "aten::mm"});
    p.launch({after ? "at::native::elementwise_kernel<MulFunctor>" : "ampere_sgemm_128x64", (after ? 100 : 50) * kUs});
  }));
  ASSERT_EQ(report.kernels.size(), 2);
  for (const model::KernelRow& row : report.kernels) EXPECT_NE(row.before.has_value(), row.after.has_value());
}

TEST(Roots, ALostGraphIsNoMoveToTheCpu) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    const std::vector<Launch> step(20, {"k", kUs});
    if (!after) p.launch({"at::native::vectorized_elementwise_kernel<FillFunctor<long>>", kUs});
    if (!after) return p.launch_graph(step);
    for (const Launch& launch : step) {
      p.compute("main", 80 * kUs);
      p.launch(launch);
    }
  }));
  expect_cause(report, "host.graph", 0.95);
}

TEST(Roots, AVariableThatNothingReadsIsANote) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    if (after) p.run.settings["PYTORCH_CUDA_ALLOC_CONF"] = "backend:native";
    if (after) p.call("cudaMalloc", 90 * kUs);
    p.launch({"k"});
    p.wait();
  }));
  expect_cause(report, "host.allocation");
  EXPECT_TRUE(states(report, {Note::other_settings}));
}

TEST(Roots, AClockThatFellWhileTheGpuIdledIsNoThrottling) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.run.devices[0].state.sm_mhz = after ? 1000 : 2000;
    p.run.devices[0].state.throttle_reasons = after ? 1 : 0;
    p.launch({"k", (after ? 100 : 50) * kUs});
  }));
  EXPECT_TRUE(states(report, {Advice::keep_the_gpu_busy}));
  EXPECT_FALSE(states(report, {Detail::held_back}));
}

TEST(Observations, NameAKernelThatMovedThoughTheWholeDidNot) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({"large", 5000 * kUs});
    p.launch({.name = "small", .time = (after ? 30 : 10) * kUs, .code = after ? 1U : 2U});
  }));
  EXPECT_EQ(report.verdict, model::Verdict::same);
  ASSERT_EQ(report.observations.size(), 1) << text_of(report);
  EXPECT_EQ(report.observations[0].kernel(), "small");
  EXPECT_GT(report.observations[0].time, 0);
}

TEST(Claims, ResolveAlikeInAnyOrder) {
  for (const char* name : {"jax-without-jit", "launch-blocking", "moved-to-host", "replayed/two-causes"}) {
    const model::Recording recording =
        store::load_recording(read_file(fmt::format("{}/tests/recordings/{}.cuwhy", CUWHY_SOURCE_DIR, name)), name);
    const explain::Comparison comparison(recording);
    const auto answer = [&](unsigned seed) {
      explain::Ledger ledger = explain::share_out(comparison, comparison.after.span - comparison.before.span);
      explain::Claims claims = explain::claims_on(comparison, ledger);
      std::ranges::shuffle(claims, std::mt19937(seed));
      std::map<Cause, double> times;
      for (const explain::Resolved& each : explain::resolve(comparison, claims, ledger))
        times[each.finding.cause] += each.finding.time;
      return times;
    };
    for (unsigned seed = 1; seed < 6; ++seed) EXPECT_EQ(answer(seed), answer(0)) << name;
  }
}

TEST(Experiments, AreAskedForByOpenClaims) {
  const model::Recording recording = recording_of([](Program& p, bool after) {
    p.launch({"unchanged"});
    p.launch({.name = "harmless", .code = after ? 1U : 2U});
    p.launch({.name = "slower", .time = (after ? 200 : 50) * kUs, .code = after ? 3U : 4U});
  });
  const std::vector<explain::WantedExperiment> wanted = explain::wanted_experiments(explain::Analysis(recording));
  std::vector<std::pair<std::string, bool>> timed;
  timed.reserve(wanted.size());
  for (const explain::WantedExperiment& each : wanted) timed.emplace_back(each.experiment.symbols[1], each.timed);
  EXPECT_EQ(timed, (decltype(timed){{"slower", true}, {"harmless", false}}));
}

TEST(Catalogue, IsInOrderAndHasNoCircleOfRoots) {
  for (size_t index = 0; const model::CauseEntry& entry : model::catalogue()) {
    EXPECT_EQ(entry.cause, static_cast<Cause>(index++));
    for (const Cause effect : entry.effects) EXPECT_GT(depth_of(effect), depth_of(entry.cause)) << entry.id;
  }
}

TEST(Catalogue, IsThePageOnCauses) {
  EXPECT_EQ(read_file(fs::path(CUWHY_SOURCE_DIR) / "docs/causes.md"), report::causes_page())
      << "run `cuwhy manual causes -o docs/causes.md`";
}

}  // namespace

}  // namespace cuwhy::test
