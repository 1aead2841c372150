// The work check across rewrites, on kernels that the stand-in driver really runs. Nothing is printed unless a test
// says so, which leaves the check of the stretch alone to tell.
#include "cli/chains.h"
#include "model/topics/proof.h"
#include "model/topics/work.h"
#include "standin/links.h"

namespace cuwhy::test {
namespace {

using model::Work;
using model::WorkFact;

// Between two kernels that stay as they are. It gets h and w, and leaves y.
std::string step(const std::string& stretch) { return chain("h=produce:x,w " + stretch + " x=consume:y,x"); }

constexpr const char* kTwoKernels = "t=scale:h y=add:t,w";
constexpr const char* kNormInTwo = "t=mean_square:h y=normalize:h,t";

struct Rewrite {
  const char* name;
  std::string before, after;
  const char* kernel = "";  // that is wrong
  Cause cause = Cause::output_differs;
};

std::string name_of_rewrite(const testing::TestParamInfo<Rewrite>& info) { return info.param.name; }

class RightRewrite : public Chains, public testing::WithParamInterface<Rewrite> {};

TEST_P(RightRewrite, DoesTheSameWork) {
  const model::Report report = run(GetParam().before, GetParam().after);
  EXPECT_EQ(report.work, Work::same) << text_of(report);
  EXPECT_FALSE(recording.stretches.empty());
}

INSTANTIATE_TEST_SUITE_P(
    Each, RightRewrite,
    testing::Values(
        Rewrite{"fused", step(kTwoKernels), step("y=scale_add:h,w")},
        Rewrite{"split_in_bf16", step("--type=bf16 y=scale_add:h,w"), step("--type=bf16 t=scale:h y=add:t,w")},
        Rewrite{"in_place", step(kTwoKernels), chain("h=produce:x,w h=scale_add:h,w x=consume:h,x")},
        // The last kernel's output takes the temporary's memory.
        Rewrite{"in_a_pool", chain("--pool h=produce:x,w t=scale:h y=add:t,w t=consume:y,x x=copy:t"),
                chain("--pool h=produce:x,w y=scale_add:h,w t=consume:y,x x=copy:t")},
        Rewrite{"copy_dropped", step("t=scale:h y=copy:t"), step("y=scale:h")},
        // On the after side, scale is followed by consume at both points.
        Rewrite{"copy_dropped_at_one_of_two_points", step("t=scale:h u=copy:t v=consume:u,w y=scale:v"),
                step("u=scale:h v=consume:u,w y=scale:v")},
        Rewrite{"memset_dropped", step("zero:t t=add:t,h y=scale_add:t,w"), step("y=scale_add:h,w")},
        Rewrite{"temporary_in_another_order", step(kTwoKernels), step("t=scale_backwards:h y=add_backwards:t,w")},
        Rewrite{"reordered", step("t=scale:h u=square:w y=add:t,u"), step("u=square:w t=scale:h y=add:t,u")},
        // By their times and shapes, scale_add passes for scale under a new name.
        Rewrite{"moved_past_a_like_launch", step("zero:t t=add:t,h y=scale_add:t,w"), step(kTwoKernels)},
        Rewrite{"norm_in_bf16", step(std::string("--type=bf16 ") + kNormInTwo), step("--type=bf16 y=rms_norm:h")},
        Rewrite{"printing", step("--print=x t=scale:h y=add:t,w"), step("--print=x y=scale_add:h,w")}),
    name_of_rewrite);

class WrongRewrite : public Chains, public testing::WithParamInterface<Rewrite> {};

TEST_P(WrongRewrite, IsTheOnlyOneAccused) {
  const model::Report report = run(GetParam().before, GetParam().after);
  ASSERT_EQ(report.verdict, model::Verdict::different_work) << text_of(report);
  const model::Finding& finding = report.findings.at(0);
  EXPECT_EQ(finding.cause, GetParam().cause) << text_of(report);
  EXPECT_EQ(finding.evidence,
            finding.cause == Cause::missing_kernel ? model::Evidence::measured : model::Evidence::proven);
  EXPECT_THAT(finding.kernels, testing::Contains(GetParam().kernel)) << text_of(report);
  EXPECT_FALSE(finding.locations.empty()) << text_of(report);
  EXPECT_EQ(std::ranges::count_if(report.findings, &model::Finding::voids_comparison), 1) << text_of(report);
}

INSTANTIATE_TEST_SUITE_P(
    Each, WrongRewrite,
    testing::Values(Rewrite{"in_place_in_a_pool", step("--pool t=scale:h y=add:t,w"),
                            chain("--pool h=produce:x,w h=scale_add_gaps:h,w x=consume:h,x"), "scale_add_gaps_f32"},
                    Rewrite{"split", step("y=square_add:h,w"), step("t=add:h,w y=square:t"), "square_f32"},
                    Rewrite{"reordered", step("t=square:h y=add:t,w"), step("t=add:h,w y=square:t"), "square_f32"},
                    Rewrite{"before_a_clamp_in_place", step("y=rms_norm_short:h y=clamp:y"),
                            step(std::string(kNormInTwo) + " y=clamp:y"), "normalize_f32"},
                    Rewrite{"half_written", step(kTwoKernels), step("y=scale_add_half:h,w"), "scale_add_half_f32",
                            Cause::unwritten_output},
                    Rewrite{"dropped", step("y=scale:h y=clamp:y"), step("y=scale:h"), "clamp_f32",
                            Cause::missing_kernel},
                    Rewrite{"before_a_right_one", step("t=scale:h u=add:t,w v=produce:u,x t=square:v y=add:t,w"),
                            step("u=scale_add_gaps:h,w v=produce:u,x y=square_add:v,w"), "scale_add_gaps_f32"},
                    Rewrite{"after_a_right_one", step("t=scale:h u=add:t,w v=produce:u,x t=square:v y=add:t,w"),
                            step("u=scale_add:h,w v=produce:u,x y=square_add_wrong:v,w"), "square_add_wrong_f32"},
                    Rewrite{"before_a_wrong_one", step("t=scale:h u=add:t,w v=produce:u,x t=square:v y=add:t,w"),
                            step("u=scale_add_gaps:h,w v=produce:u,x y=square_add_wrong:v,w"), "scale_add_gaps_f32"},
                    Rewrite{"launched_twice_a_step_too", step("y=tuned:h,w"),
                            step("--build=flawed y=tuned:h,w y=tuned:y,w"), "tuned_f32"}),
    name_of_rewrite);

using Stretches = Chains;

TEST_F(Stretches, AWrongKernelThatTakesAsLongHasItsLaunchsLine) {
  const model::Report report = run(step("y=tuned:h,w"), step("--build=flawed y=tuned:h,w"));
  ASSERT_EQ(report.findings.at(0).cause, Cause::output_differs) << text_of(report);
  const model::Location& place = report.findings[0].locations.at(0);
  EXPECT_EQ(fs::path(place.frame.file).filename(), "chain_app.cpp");
  EXPECT_GT(place.frame.line, 0);
}

TEST_F(Stretches, AKernelThatCorruptsItsLaterInputsIsCaughtAtItsFirstLaunch) {
  for (const std::string print : {"", "--print=x "}) {
    const model::Report report = run(step(print + "y=tuned:h,w"), step(print + "--build=flawed y=tuned:h,w"));
    EXPECT_EQ(report.work, Work::different) << text_of(report);
    ASSERT_EQ(recording.experiments.size(), 2);
    EXPECT_FALSE(recording.experiments[0].inputs.empty());
    const model::Experiment& first = recording.experiments[1];
    EXPECT_TRUE(first.of_first_launches && first.inputs_compared && first.inputs.empty());
    EXPECT_EQ(first.trials.size(), recording.experiments[0].trials.size());
  }
}

TEST_F(Stretches, TheFirstLaunchIsNotKeptIfATypicalOneHasTheSameInput) {
  const std::string actions = "--print=z h=produce:x,w y=tuned:h,w z=consume:y,x y=copy:w";
  const model::Report report = run(chain(actions), chain("--build=flawed " + actions));
  EXPECT_EQ(report.work, Work::different) << text_of(report);
  EXPECT_TRUE(states(report, {Note::printed_results_differ}));
  ASSERT_EQ(recording.experiments.size(), 1);
  EXPECT_GT(recording.experiments[0].launches[0], 0);
}

TEST_F(Stretches, TheElementsThatDifferAreNamed) {
  const model::Report report = run(step(kTwoKernels), step("y=scale_add_gaps:h,w"));
  ASSERT_EQ(report.work, Work::different) << text_of(report);
  const model::Statement* elements = report.findings.at(0).fact(WorkFact::some_elements);
  ASSERT_NE(elements, nullptr) << text_of(report);
  constexpr unsigned kElements = 2560;
  EXPECT_EQ(elements->amount(1).value, kElements);
  EXPECT_LE(elements->amount(0).value, kElements / standin::kGapEvery * standin::kGapWidth);
  EXPECT_GE(static_cast<unsigned>(elements->amount(4).value) % standin::kGapEvery,
            standin::kGapEvery - standin::kGapWidth);
  EXPECT_TRUE(states(report, {WorkFact::stretch, {}, "scale_f32"}));
  EXPECT_TRUE(states(report, {WorkFact::read_by, {}, "consume_f32"}));
}

TEST_F(Stretches, ANormInBf16ThatDropsOneColumnInFortyIsCaught) {
  const std::string options = "--type=bf16 --count=10240 ";
  const model::Report report = run(step(options + kNormInTwo), step(options + "y=rms_norm_short:h"));
  ASSERT_EQ(report.work, Work::different) << text_of(report);
  const model::Statement* scaled = report.findings.at(0).fact(WorkFact::scaled);
  ASSERT_NE(scaled, nullptr) << text_of(report);
  EXPECT_EQ(scaled->text(1), "bf16");
  EXPECT_NEAR(scaled->amount(2).value, 1.3, 0.3);
  EXPECT_TRUE(states(report, {WorkFact::beyond_floor, {}, "bf16"}));
}

TEST_F(Stretches, AnUnseededProgramIsNeverAccused) {
  for (const char* layout : {"--unseeded ", "--unseeded --pool --type=bf16 --print=x "}) {
    const model::Report report =
        run(step(layout + std::string(kTwoKernels)), step(layout + std::string("y=scale_add:h,w")));
    EXPECT_NE(report.work, Work::different) << text_of(report);
  }
}

TEST_F(Stretches, AKernelDroppedFromAnUnseededProgramIsUnchecked) {
  const model::Report report = run(step("--unseeded t=scale:h y=copy:t"), step("--unseeded y=scale:h"));
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
}

TEST_F(Stretches, OtherInputIsUnchecked) {
  const model::Report report = run(step(kTwoKernels), chain("h=produce:z,w y=scale_add:h,w z=consume:y,z"));
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
}

// It may take a longer time step.
TEST_F(Stretches, AChangedKernelInAProgramWithFewerStepsIsUnchecked) {
  const model::Report report = run(step("--steps=20 y=tuned:h,w"), step("--build=flawed y=tuned:h,w"));
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, {Note::kernel_unchecked, {}, "tuned_f32"}));
}

TEST_F(Stretches, OneInAProgramWithFewerStepsIsUnchecked) {
  const model::Report report =
      run(step(std::string("--steps=20 ") + kTwoKernels), step("--steps=10 y=scale_add_gaps:h,w"));
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, {WorkFact::other_steps})) << text_of(report);
}

TEST_F(Stretches, ClearingAnArrayAtTheOtherEndOfTheStepIsNotAccused) {
  const std::string rest = " y=scale:h t=add:y,w x=consume:t,x ";
  const model::Report report = run(chain("h=produce:x,w" + rest + "t=copy:z"), chain("h=produce:x,w t=copy:z" + rest));
  EXPECT_NE(report.work, Work::different) << text_of(report);
}

TEST_F(Stretches, AnotherOrderIsUncheckedWithoutReplays) {
  const model::Report report = run(step("t=square:h y=add:t,w"), step("t=add:h,w y=square:t"), {"--no-replay"});
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, {WorkFact::reordered_unchecked, {}, "square_f32"}));
}

TEST_F(Stretches, TheOrderAcrossStreamsIsNoChange) {
  const std::string aside = "switch_stream u=square:w switch_stream";
  const model::Report report = run(step("y=scale:h " + aside), step(aside + " y=scale:h"));
  EXPECT_EQ(report.work, Work::same) << text_of(report);
  EXPECT_TRUE(recording.stretches.empty());
}

TEST_F(Stretches, CodeThatWasNotReadIsNotClearedByANarrowerType) {
  const std::string before = step("t=mean_square:h u=normalize:h,t t=square:w y=add:t,u");
  const std::string after = step("u=rms_norm_short:h y=square_add:w,u");
  EXPECT_EQ(run(before, after).work, Work::different);
  environment["CUWHY_NVDISASM"] = path("missing");
  const model::Report report = run(before, after);
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, {WorkFact::unread_code})) << text_of(report);
}

TEST_F(Stretches, OneTooLargeToCaptureIsUnchecked) {
  const std::string options = "--count=131072 --reach=128 --steps=6 ";
  const model::Report report =
      run(step(options + kTwoKernels), step(options + "y=scale_add_gaps:h,w"), {"--max-size", "2"});
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, {Doubt::refused}));
}

TEST_F(Stretches, WithoutReplaysTheyAreUnchecked) {
  const model::Report report = run(step(kTwoKernels), step("y=scale_add_gaps:h,w"), {"--no-replay"});
  EXPECT_EQ(report.work, Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, {WorkFact::not_replayed}));
}

using ReplayedKernels = Chains;

TEST_F(ReplayedKernels, OneThatGainedAScalarIsProvenSlower) {
  set_machine("link_ns", "1000000");
  const model::Report report = run(chain("--steps=30 y=tuned:x,w"), chain("--steps=30 --build=gained y=tuned:x,w"));
  EXPECT_EQ(report.work, Work::same) << text_of(report);
  ASSERT_FALSE(report.findings.empty()) << text_of(report);
  EXPECT_EQ(family_of(report.findings[0].cause), "code") << text_of(report);
  EXPECT_EQ(report.findings[0].evidence, model::Evidence::proven) << text_of(report);
}

// A copy leaves the stand-in's cache cold.
TEST_F(ReplayedKernels, OneThatIsColdInItsProgramIsReplayedCold) {
  set_machine("cold_cache_ns", "1000000");
  const std::string actions = "--steps=30 u=transfer:v y=tuned:x,w";
  const model::Report report = run(chain(actions), chain("--build=slow " + actions));
  ASSERT_FALSE(report.findings.empty()) << text_of(report);
  EXPECT_EQ(report.findings[0].evidence, model::Evidence::proven) << text_of(report);
  EXPECT_TRUE(recording.experiments.at(0).cold);
  EXPECT_TRUE(states(report, {model::ProofFact::cold_replays}));
}

}  // namespace
}  // namespace cuwhy::test
