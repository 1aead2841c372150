// Advice on one program: real recordings against what their fix saved, and simulated programs for the rest.
#include <gmock/gmock.h>

#include "base/error.h"
#include "base/files.h"
#include "explain/advice/card.h"
#include "investigate/advise.h"
#include "model/topics/proof.h"
#include "model/topics/savings.h"
#include "report/render.h"
#include "report/wording/advice_text.h"
#include "store/recording_file.h"
#include "unit/program.h"

namespace cuwhy::test {
namespace {

using model::SavingFact;

model::Recording saved_run(const std::string& name) {
  return store::load_recording(read_file(fmt::format("{}/tests/recordings/{}.cuwhy", CUWHY_SOURCE_DIR, name)), name);
}

model::Recording one_program(const std::function<void(Program&)>& step) {
  Program program;
  for (int i = 0; i < 200; ++i) step(program);
  return {.sides = {program.side()}};
}

// Checks what must hold of all advice.
model::AdviceReport advised(model::Recording recording) {
  model::AdviceReport report = investigate::advise_on(recording, false);
  const std::string text = report::to_terminal(report, {.everything = true});  // every pattern has its values
  double time = report.idle.value();
  for (const model::PlaceCost& place : report.places) time += place.time;
  EXPECT_NEAR(time / report.time, 1, 0.03) << text;
  EXPECT_TRUE(std::ranges::is_sorted(report.findings, std::greater(), &model::Finding::time)) << text;
  for (const model::Finding& finding : report.findings)
    EXPECT_EQ(finding.saving.value().low.has_value(), finding.evidence == model::Evidence::proven) << text;
  return report;
}

std::optional<model::Finding> advice_on(const model::AdviceReport& report, std::string_view cause) {
  const auto found = std::ranges::find(report.findings, model::cause_named(cause).value(), &model::Finding::cause);
  return found != report.findings.end() ? std::optional(*found) : std::nullopt;
}

// The true saving is what going back to the before side saves. A line of 0 is not in the recording.
TEST(AdviceOnRecordings, PromisesWithinAQuarterOfWhatTheFixSaved) {
  struct Case {
    const char *recording, *cause;
    double saved;
    uint32_t line = 0;
  };
  for (const auto& [recording, cause, saved, line] :
       {Case{"whole/flow-scratch-each-step", "host.allocation", 0.12, 142},
        {"whole/flow-pageable-inflow", "transfer.pageable", 0.16, 135},
        {"whole/flow-blocking-launches", "environment.variable", 0.27},
        {"whole/flow-debug-build", "code.debug-build", 0.74},
        {"whole/flow-every-thread-adds", "code.atomics", 0.39, 67},
        {"whole/flow-one-load-in-flight", "code.latency", 0.12, 75},
        {"whole/gpt-odd-vocabulary", "operator.shape", 0.47, 43},
        {"replayed/bank-conflicts", "code.bank-conflicts", 0.93, 12},
        {"replayed/double-literal", "code.precision", 0.90, 8},
        {"replayed/lanes-take-turns", "code.divergence", 0.48, 12},
        {"replayed/one-at-a-time", "code.global-access", 0.49, 5},
        {"replayed/real-data-collides", "data.contention", 0.93, 6},
        {"replayed/register-cap", "code.local-memory", 0.91, 10},
        {"replayed/shared-memory-hog", "launch.occupancy", 0.50},
        {"replayed/shuffled-gather", "data.locality", 0.82, 9},
        {"replayed/struct-was-innocent", "memory.placement", 0.77},
        {"replayed/wave-tail", "launch.waves", 0.50},
        {"tiny-blocks", "launch.shape", 0.81},
        {"sync-in-loop", "host.sync", 0.64},
        {"slow-host", "host.cpu", 0.68},
        {"slow-query", "host.api", 0.88},
        {"graph-lost", "host.graph", 0.75},
        {"graph-rebuilt", "host.graph", 0.58},
        {"reloads-module", "startup.module-load", 0.59},
        {"torch-tf32-off", "library.kernel-choice", 0.75, 15}}) {
    const std::optional<model::Finding> finding = advice_on(advised(saved_run(recording)), cause);
    ASSERT_TRUE(finding) << recording;
    EXPECT_NEAR(finding->saving->estimate, saved, saved / 4) << recording;
    EXPECT_NE(finding->evidence, model::Evidence::proven) << recording;
    if (line != 0) {
      EXPECT_EQ(finding->locations.at(0).frame.line, line) << recording;
    }
  }
}

TEST(AdviceOnShapes, SmallBlocksCostOnlyTheLaunchesThatHaveThem) {
  const auto saving = advice_on(advised(one_program([](Program& program) {
                                  program.launch({.name = "fill", .time = 120 * kUs, .blocks = 160'000, .threads = 32});
                                  program.launch({.name = "fill", .time = 40 * kUs, .blocks = 20'000, .threads = 256});
                                  program.launch({.name = "fill", .time = 40 * kUs, .blocks = 10'000, .threads = 512});
                                })),
                                "launch.shape")
                          .value()
                          .saving;
  EXPECT_NEAR(saving.value().estimate, 80.0 / 200, 0.02);
}

TEST(AdviceOnShapes, AnUnevenGridCostsOnlyItsOwnLaunches) {
  const auto saving = [](int even_launches) {
    return advice_on(advised(one_program([&](Program& program) {
                       program.launch({.name = "solve", .time = 400 * kUs, .blocks = 101});
                       for (int i = 0; i < even_launches; ++i)
                         program.launch({.name = "solve", .time = 200 * kUs, .blocks = 100});
                     })),
                     "launch.waves")
        .value()
        .time;
  };
  EXPECT_NEAR(saving(1) / saving(0), 1, 0.02);
}

TEST(AdviceOnRecordings, GivesTheSavingOfASolverWhoseRowsAndColumnsAreSwapped) {
  model::Recording recording = saved_run("whole/flow-faster-but-more-sweeps");  // its before side is that solver
  recording.sides.pop_back();
  for (model::Experiment& experiment : recording.experiments) {
    experiment.units.clear();
    experiment.symbols[1] = experiment.symbols[0];
    experiment.program_times[1] = experiment.program_times[0];
  }
  const model::Finding finding = advised(recording).findings.at(0);
  EXPECT_EQ(finding.cause, model::Cause::coalescing);
  EXPECT_NEAR(finding.saving->estimate, 0.74, 0.05);
  EXPECT_EQ(finding.locations.at(0).frame.line, 61);
}

TEST(AdviceOnRecordings, GivesEachOfTwoKernelsItsOwnMechanism) {
  const model::AdviceReport report = advised(saved_run("replayed/two-causes"));
  ASSERT_EQ(report.findings.size(), 2);
  EXPECT_EQ(report.findings[0].cause, model::Cause::coalescing);
  EXPECT_EQ(report.findings[1].cause, model::Cause::precision);
  EXPECT_NEAR(report.findings[0].saving->estimate + report.findings[1].saving->estimate, 0.86, 0.1);
  EXPECT_EQ(report.kernels.at(0).limit, model::Limit::l2);
  EXPECT_EQ(report.kernels.at(1).limit, model::Limit::arithmetic);
}

TEST(AdviceOnRecordings, AsksForTilesAndPromisesNoMoreThanTheySaved) {
  const model::Finding finding = advised(saved_run("replayed/tile-lost")).findings.at(0);
  EXPECT_TRUE(finding.headline.is(SavingFact::rereads));
  EXPECT_THAT(finding.saving->estimate, testing::AllOf(testing::Gt(0.25), testing::Lt(0.62)));
  EXPECT_EQ(finding.locations.at(0).frame.line, 9);
}

TEST(AdviceOnRecordings, FindsNothingInKernelsAtTheirLimits) {
  for (const char* name : {"replayed/three-percent", "replayed/slow-to-converge", "replayed/half-the-blocks"}) {
    const model::AdviceReport report = advised(saved_run(name));
    EXPECT_TRUE(report.findings.empty()) << name;
    EXPECT_EQ(report.kernels.at(0).limit, model::Limit::issue) << name;
    EXPECT_TRUE(report.kernels.at(0).mechanism.value().is(SavingFact::at_limit)) << name;
  }
}

TEST(AdviceOnRecordings, DoesNotClearKernelsThatItHasNoCountersFor) {
  const model::AdviceReport unseen = advised(saved_run("register-cap"));
  EXPECT_TRUE(unseen.findings.empty());
  EXPECT_NE(find_statement(unseen.notes, SavingFact::no_counters_taken), nullptr);
  EXPECT_NE(report::advice_title(unseen), report::advice_title(advised(saved_run("replayed/three-percent"))));
}

TEST(AdviceOnRecordings, ASoundSolverHasOnlyItsCopyToHide) {
  const model::AdviceReport report = advised(saved_run("whole/flow-itself"));
  EXPECT_NEAR(report.time, 637e3, 15e3);
  EXPECT_LT(report.idle.value(), 0.05 * report.time);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].cause, model::Cause::overlap);
  EXPECT_EQ(report.findings[0].evidence, model::Evidence::suspected);
  EXPECT_EQ(report.places.at(0).location.value().frame.line, 109);
  EXPECT_NEAR(report.places[0].launches, 20, 1e-6);
}

TEST(AdviceOnRecordings, TakesBytesFromCountersAndOperationsFromShapes) {
  const model::KernelStanding gather = advised(saved_run("replayed/shuffled-gather")).kernels.at(0);
  EXPECT_NEAR(gather.bytes.value().achieved, 2.12e9 / 967e-6, 0.1e12);
  EXPECT_EQ(gather.bytes->peak, 3.35e12);
  std::vector<model::KernelStanding> kernels = advised(saved_run("whole/gpt-cast-in-mlp")).kernels;
  std::erase_if(kernels, [](const model::KernelStanding& kernel) { return !kernel.name.starts_with("nvjet"); });
  const model::KernelStanding& product = kernels.at(0);
  EXPECT_EQ(product.operation_type, "tensor f16");
  EXPECT_NEAR(product.operations.value().achieved / product.operations->peak.value(), 0.7, 0.1);
}

TEST(AdviceOnRecordings, PointsAtCastsAndAtChainsOfKernels) {
  const auto has_line = [](const model::Finding& finding, uint32_t line) {
    return std::ranges::any_of(finding.locations, [&](const auto& place) { return place.frame.line == line; });
  };
  EXPECT_TRUE(has_line(advice_on(advised(saved_run("whole/gpt-cast-in-mlp")), "operator.precision").value(), 28));
  const model::Finding attention = advised(saved_run("whole/llama-eager-attention")).findings.at(0);
  EXPECT_EQ(attention.locations.at(1).frame.function, "eager_attention_forward");
  EXPECT_TRUE(attention.advice.value().is(SavingFact::fuse_attention));
  const auto findings = advised(saved_run("whole/gpt-optimizer-unfused")).findings;
  const auto optimizer = std::ranges::find_if(findings, [&](const auto& finding) { return has_line(finding, 60); });
  ASSERT_NE(optimizer, findings.end());
  EXPECT_TRUE(optimizer->advice.value().is(model::Advice::fused_optimizer));
}

TEST(AdviceOnRecordings, RefusesAProgramWhoseKernelFaults) { EXPECT_THROW(advised(saved_run("kernel-faults")), Error); }

// With a start in which freed memory was kept, and a step took `changed` in place of 727 us.
model::Recording with_intervention(double changed, const std::function<void(model::Intervention&)>& edit = {}) {
  model::Recording recording = saved_run("whole/flow-scratch-each-step");
  model::Intervention& made = recording.interventions.emplace_back(
      model::Intervention{.change = model::Change::keep_allocations, .side = 1, .made = 400});
  for (const double noise : {-900, 400, 0, 700, -300, 100}) {
    made.plain.push_back(727e3 + noise);
    made.changed.push_back(changed - noise);
  }
  if (edit) edit(made);
  return recording;
}

TEST(TimedAdvice, TakesThePlaceOfTheEstimate) {
  const model::Finding finding = advised(with_intervention(600e3)).findings.at(0);
  EXPECT_EQ(finding.cause, model::Cause::allocation);
  EXPECT_EQ(finding.evidence, model::Evidence::proven);
  EXPECT_NEAR(finding.saving->estimate, 1 - 600.0 / 727, 0.002);
  EXPECT_LT(finding.saving->low, finding.saving->estimate);
  EXPECT_GT(finding.saving->high, finding.saving->estimate);
}

TEST(TimedAdvice, ThatSavedNothingIsOnlyANote) {
  const model::AdviceReport report = advised(with_intervention(727e3));
  EXPECT_FALSE(advice_on(report, "host.allocation"));
  EXPECT_NE(find_statement(report.notes, SavingFact::tried_in_vain), nullptr);
}

TEST(TimedAdvice, ProvesNothingIfTheResultsChangedOrItWasOnTheOtherSide) {
  const std::array<std::function<void(model::Intervention&)>, 2> edits{
      [](model::Intervention& made) { made.results_differ = true; }, [](model::Intervention& made) { made.side = 0; }};
  for (const auto& edit : edits)
    EXPECT_EQ(advice_on(advised(with_intervention(600e3, edit)), "host.allocation").value().evidence,
              model::Evidence::measured);
}

TEST(AdviceOnSimulations, SaysThatAWaitForAResultIsNeeded) {
  const model::Recording recording = one_program([](Program& program) {
    program.launch({"step", 20 * kUs});
    program.copy(model::OpKind::to_host, 4);
  });
  const model::Finding finding = advised(recording).findings.at(0);
  EXPECT_EQ(finding.cause, model::Cause::sync);
  EXPECT_NE(finding.fact(model::ProofFact::needed), nullptr);
}

TEST(AdviceOnSimulations, AWaitCostsTheHostCodeThatItKeepsFromOverlapping) {
  const model::AdviceReport report = advised(one_program([](Program& program) {
    program.launch({"step", 1000 * kUs});
    program.wait();
    program.compute("prepare", 3000 * kUs);
  }));
  EXPECT_NEAR(advice_on(report, "host.cpu").value().saving->estimate, 0.75, 0.02);
  EXPECT_NEAR(advice_on(report, "host.sync").value().saving->estimate, 0.25, 0.02);
}

TEST(AdviceOnSimulations, NamesAStarvedLoaderAndPromisesNothingFromKernelsMeanwhile) {
  const model::AdviceReport report = advised(one_program([](Program& program) {
    program.line = 30;
    program.compute("DataLoader.__next__", 4000 * kUs);
    program.line = 7;
    program.launch({.name = "step", .time = 1000 * kUs, .debug = true});
  }));
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_TRUE(report.findings[0].headline.is(SavingFact::starved_loader));
  EXPECT_NEAR(report.findings[0].saving->estimate, 0.75, 0.02);
  EXPECT_EQ(report.findings[0].locations.at(0).frame.line, 30);
  EXPECT_NE(find_statement(report.notes, SavingFact::host_sets_pace), nullptr);
}

TEST(AdviceOnSimulations, ALongSetUpHidesNoSavingOfTheKernelsAfterIt) {
  Program program;
  program.compute("fill_inputs", 100'000 * kUs);
  for (const char* name : {"a", "b"}) program.launch({.name = name, .time = 50'000 * kUs, .debug = true});
  const model::AdviceReport report = advised({.sides = {program.side()}});
  EXPECT_NEAR(advice_on(report, "code.debug-build").value().saving->estimate, 0.75 / 2, 0.01);
}

TEST(AdviceOnSimulations, ACloneDoesNotBreakAChain) {
  const model::AdviceReport report = advised(one_program([](Program& program) {
    for (const char* name : {"Mul", "MaskedFill", "Exp", "Div"}) {
      program.launch({fmt::format("at::native::elementwise_kernel<{}>", name)});
      if (name == std::string_view("MaskedFill")) program.copy_within_device(4096);
    }
  }));
  EXPECT_NEAR(advice_on(report, "launch.count").value().saving->estimate, 0.5, 0.02);
}

TEST(AdviceOnSimulations, IdleTimeThatTheTraceLacksIsStillSomethingToGain) {
  model::Recording recording = one_program([](Program& program) { program.launch({"step"}); });
  EXPECT_TRUE(advised(recording).findings.empty());
  for (model::Run& run : recording.sides[0].runs) run.span *= run.pass == model::Pass::clock ? 2 : 1;
  const model::Finding finding = advised(recording).findings.at(0);
  EXPECT_TRUE(finding.headline.is(SavingFact::idles));
  EXPECT_EQ(finding.evidence, model::Evidence::suspected);
  EXPECT_NEAR(finding.saving->estimate, 0.5, 0.01);
}

TEST(AdviceOnSimulations, TellsALayoutCopyFromACast) {
  const model::AdviceReport report = advised(one_program([](Program& program) {
    const model::Tensor dense{"f32", {64, 64}, "contiguous"};
    program.enter({"aten::copy_", {dense, {"f32", {64, 64}, "transposed"}}});
    program.launch({"transposes", 30 * kUs});
    program.enter({"aten::copy_", {dense, {"f16", {64, 64}, "contiguous"}}});
    program.launch({"widens", 20 * kUs});
    program.enter({"aten::copy_", {dense, dense}});
    program.launch({"copies", 50 * kUs});
  }));
  ASSERT_EQ(report.findings.size(), 2);
  EXPECT_NEAR(advice_on(report, "operator.layout").value().saving->estimate, 0.3, 0.01);
  EXPECT_NEAR(advice_on(report, "operator.precision").value().saving->estimate, 0.2, 0.01);
}

TEST(Cards, AreKnownByWholeWordsOfTheirNames) {
  const auto bandwidth = [](const std::string& name) {
    return explain::advice::Card({.runs = {{.devices = {{.name = name}}}}}).memory_bytes;
  };
  EXPECT_EQ(bandwidth("NVIDIA A100-SXM4-80GB"), 2039);
  EXPECT_EQ(bandwidth("NVIDIA H100 PCIe"), 2000);
  for (const char* name :
       {"NVIDIA RTX A1000", "NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA H100 80GB HBM3 MIG 1g.10gb"})
    EXPECT_TRUE(std::isnan(bandwidth(name))) << name;
}

}  // namespace
}  // namespace cuwhy::test
