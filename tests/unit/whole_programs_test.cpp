// Recordings of whole programs: the step, one root, and its line.
#include <gmock/gmock.h>

#include "base/files.h"
#include "explain/work/kernel_work.h"
#include "store/recording_file.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

model::Recording whole_program(const std::string& name) {
  return store::load_recording(read_file(fmt::format("{}/tests/recordings/whole/{}.cuwhy", CUWHY_SOURCE_DIR, name)),
                               name);
}

TEST(WholePrograms, TakeTheStepThatTheirOwnTimersGive) {
  const std::map<std::string, std::array<double, 2>> milliseconds{{"flow-itself", {0.6346, 0.6377}},
                                                                  {"flow-pageable-inflow", {0.6402, 0.7778}},
                                                                  {"flow-faster-but-more-sweeps", {2.482, 1.024}},
                                                                  {"gpt-cast-in-mlp", {28.68, 31.58}},
                                                                  {"resnet-layout", {34.96, 60.40}},
                                                                  {"jax-highest-precision", {6.965, 32.12}}};
  for (const auto& [name, own] : milliseconds) {
    const model::Report report = checked_report(whole_program(name));
    EXPECT_TRUE(report.of_step) << name;
    EXPECT_NEAR(report.before.step.value().time / (1e6 * own[0]), 1, 0.03) << name;
    EXPECT_NEAR(report.after.step.value().time / (1e6 * own[1]), 1, 0.03) << name;
    EXPECT_FALSE(states(report, {Note::break_even})) << name;  // their spans disagree only by noise
  }
}

TEST(WholePrograms, HaveOneFindingAtTheLineThatWasEdited) {
  using Place = std::pair<std::string, uint32_t>;
  const std::map<std::string, Place> places{{"flow-scratch-each-step", {"main", 142}},
                                            {"flow-pageable-inflow", {"main", 135}},
                                            {"flow-all-doubles", {"relax", 61}},
                                            {"flow-every-thread-adds", {"kinetic_energy", 67}},
                                            {"flow-one-load-in-flight", {"column_sums", 75}},
                                            {"gpt-cast-in-mlp", {"Block.forward", 28}},
                                            {"gpt-odd-vocabulary", {"Gpt.forward", 43}},
                                            {"gpt-optimizer-unfused", {"main", 60}},
                                            {"llama-eager-attention", {"main", 22}},
                                            {"resnet-layout", {"main", 37}},
                                            {"jax-highest-precision", {"main", 31}},
                                            {"prefill-fused-right", {"rms_norm", 39}}};
  for (const auto& [name, place] : places) {
    const model::Report report = checked_report(whole_program(name));
    ASSERT_EQ(report.findings.size(), 1) << text_of(report);
    const model::Frame& frame = report.findings[0].locations.at(0).frame;
    EXPECT_EQ(Place(frame.function, frame.line), place) << name;
    EXPECT_THAT(report::to_terminal(report, {.columns = 60}), testing::HasSubstr(fmt::format(":{} in", frame.line)));
  }
}

TEST(WholePrograms, NameTheLineInsideAnInstalledPackageToo) {
  const model::Report report = checked_report(whole_program("llama-eager-attention"));
  const model::Location& inside = report.findings.at(0).locations.at(1);
  EXPECT_EQ(inside.frame.function, "eager_attention_forward");
  EXPECT_EQ(inside.operation, "aten::softmax");
  EXPECT_EQ(inside.layers, 8);
}

TEST(WholePrograms, BeginTheirStepAtItsFirstLineDespiteAnAutotuner) {
  const model::Report report = checked_report(whole_program("resnet-layout"));
  for (const auto* step : {&report.before.step, &report.after.step}) {
    EXPECT_EQ(step->value().count, 40);
    EXPECT_EQ(step->value().location.value().frame.line, 37);
  }
}

TEST(WholePrograms, BlameNoWaitForCompilingAtStartUp) {
  const model::Report report = checked_report(whole_program("jax-highest-precision"));
  for (const model::Finding& seen : report.observations) EXPECT_NE(seen.cause, Cause::sync);
}

TEST(WholePrograms, ClearAKernelThatFusesSevenOperators) {
  const model::Report report = checked_report(whole_program("prefill-fused-right"));
  EXPECT_EQ(report.verdict, model::Verdict::faster);
  EXPECT_EQ(report.work, model::Work::same);
}

TEST(WholePrograms, TimeAServerByAKernelOfEveryRequest) {
  const model::Recording recording = whole_program("serve-graph-lost");
  const explain::FoundSteps found = explain::find_steps(recording);
  for (const size_t side : explain::kSides) {
    const explain::Steps& steps = found.sides.at(side).main();
    const model::Run& trace = *recording.sides[side].detail();
    const std::string marker = explain::choose_marker(trace, steps);
    EXPECT_EQ(marker, "nvjet_sm90_tst_256x16_64x6_2x1_v_bz_TNT");  // the last product of a prompt
    EXPECT_EQ(explain::rate_of(marker, trace, steps).per_step, 1);
    EXPECT_EQ(steps.cycle, 1);
  }
  EXPECT_NEAR(checked_report(recording).ratio.estimate, 2.29, 0.2);  // by its own timer, over other requests
}

TEST(WholePrograms, LineUpTheSameRequestOfAServer) {
  model::Recording recording = whole_program("serve-graph-lost");
  recording.stretches.clear();
  EXPECT_THAT(explain::wanted_stretches(explain::Analysis(recording)), testing::IsEmpty());
  const model::Report report = checked_report(recording);
  for (const model::Finding& seen : report.observations) EXPECT_NE(seen.cause, Cause::operator_shape);
}

size_t timed_replays_wanted(const model::Recording& recording) {
  return std::ranges::count(explain::wanted_experiments(explain::Analysis(recording)), true,
                            &explain::WantedExperiment::timed);
}

TEST(WholePrograms, NeedOnlyAFewTimedReplaysForWhatAllKernelsShare) {
  model::Recording recording = whole_program("flow-all-doubles");
  recording.experiments.clear();
  investigate::add_studies(recording, explain::Analysis(recording).whole, false);
  EXPECT_EQ(explain::wanted_experiments(explain::Analysis(recording)).size(), 10);
  EXPECT_LE(timed_replays_wanted(recording), 2);
}

TEST(WholePrograms, SayWhyKernelsThatTurnedToDoublesAreUnchecked) {
  const model::Recording recording = whole_program("flow-all-doubles");
  const explain::Analysis analysis(recording);
  const auto relax = std::ranges::find_if(
      analysis.whole.groups, [](const explain::KernelGroup& group) { return group.after().name.starts_with("relax"); });
  EXPECT_TRUE(explain::check_kernel(analysis.whole, *relax).doubt.value().is(model::Doubt::wider_elements));
}

TEST(WholePrograms, ReplayAKernelAgainIfOnlyItsWorkWasChecked) {
  model::Recording recording = whole_program("flow-every-thread-adds");
  EXPECT_TRUE(explain::wanted_experiments(explain::Analysis(recording)).empty());
  recording.experiments.at(0).timings.clear();
  EXPECT_EQ(timed_replays_wanted(recording), 1);
}

}  // namespace
}  // namespace cuwhy::test
