// Real experiments from an H100, as they are and with one observation altered.
#include "explain/proof/swaps.h"
#include "store/recording_file.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

using testing::HasSubstr;

model::Recording replayed(const std::string& name) {
  const fs::path file = fs::path(CUWHY_SOURCE_DIR) / "tests/recordings/replayed" / (name + ".cuwhy");
  return store::load_recording(read_file(file), name);
}

template <class Entry>
Entry& entry_of(std::vector<Entry>& entries, model::Swap swap) {
  return *std::ranges::find(entries, swap, &Entry::swap);
}

void set_time(model::Experiment& experiment, model::Swap swap, double time) {
  std::ranges::fill(entry_of(experiment.timings, swap).times, time);
}

struct ReplayedCase {
  std::string name, cause;
  std::vector<std::string> cleared;
  Fact fact;
};

class Replayed : public testing::TestWithParam<ReplayedCase> {};

TEST_P(Replayed, ProvesItsPlantedCause) {
  const ReplayedCase& wanted = GetParam();
  const model::Report report = checked_report(replayed(wanted.name));
  ASSERT_FALSE(report.findings.empty());
  const model::Finding& finding = report.findings[0];
  EXPECT_EQ(name_of(finding.cause), wanted.cause) << text_of(report);
  EXPECT_EQ(finding.evidence, wanted.cause == "work.skipped" ? model::Evidence::measured : model::Evidence::proven);
  EXPECT_EQ(model::factor_names(finding.cleared), wanted.cleared);
  EXPECT_EQ(report.work, finding.voids_comparison() ? model::Work::different : model::Work::same);
  EXPECT_TRUE(states(report, wanted.fact));
}

TEST_P(Replayed, TakesWithinFivePercentOfItsTimeInTheProgram) {
  for (model::Experiment& experiment : replayed(GetParam().name).experiments) {
    if (experiment.timings.empty() && experiment.refusal.empty()) continue;  // only its work was checked
    for (const size_t side : {0, 1}) {
      std::vector<double> times = entry_of(experiment.timings, side == 0 ? 0 : experiment.all()).times;
      std::ranges::sort(times);
      EXPECT_NEAR(times[times.size() / 2] / experiment.program_times[side], 1, 0.05);
    }
  }
}

TEST_P(Replayed, KeepsItsVerdictWhenRedacted) {
  model::Recording recording = replayed(GetParam().name);
  const model::Report whole = checked_report(recording);
  model::redact(recording);
  const model::Report redacted = checked_report(recording);
  EXPECT_EQ(redacted.verdict, whole.verdict);
  EXPECT_THAT(text_of(redacted), testing::Not(HasSubstr("app.cu")));
}

INSTANTIATE_TEST_SUITE_P(
    Each, Replayed,
    testing::Values(
        ReplayedCase{"half-the-blocks", "work.skipped", {}, {Headline::skips_work, {50}}},
        ReplayedCase{"stale-output", "work.unwritten-output", {}, {Headline::unwritten_output, {50}}},
        ReplayedCase{"honest-speedup", "code.math", {"data"}, {Headline::integer_divisions}},
        ReplayedCase{"three-percent", "code.instructions", {"data"}, {Detail::instructions, {287178752, 296484864}}},
        ReplayedCase{"register-cap", "code.local-memory", {"data"}, {Headline::spills}},
        ReplayedCase{"two-causes", "code.coalescing", {"data"}, {Headline::doubles}},
        ReplayedCase{"bank-conflicts", "code.bank-conflicts", {"data"}, {Detail::wavefronts, {2359296, 67371008}}},
        ReplayedCase{"wave-tail", "launch.waves", {"data"}, {Detail::only_together}},
        ReplayedCase{
            "struct-was-innocent", "memory.placement", {"code", "data"}, {Detail::allocated_by, {}, "cudaHostAlloc"}},
        ReplayedCase{"real-data-collides", "data.contention", {}, {Detail::atomic_skew, {1.10, 27.1}}},
        ReplayedCase{"shuffled-gather", "data.locality", {}, {Detail::sectors_per_request, {4, 13.3}}},
        ReplayedCase{"lanes-take-turns", "code.divergence", {"data"}, {Detail::active_threads, {32, 16.1}}},
        ReplayedCase{"unsorted-materials", "data.divergence", {}, {Detail::active_threads, {32, 16.1}}},
        ReplayedCase{"header-before-payload", "data.alignment", {}, {Detail::pointer_alignment, {128, 4}}},
        ReplayedCase{"slow-to-converge", "data.other", {}, {Detail::instructions, {30146560, 120717312}}},
        ReplayedCase{"sums-by-warp", "code.atomics", {"data"}, {Detail::global_atomics, {262144, 8192}}},
        ReplayedCase{"skips-empty-cells", "code.instructions", {"data"}, {Detail::instructions, {199458816, 50151424}}},
        ReplayedCase{"debug-build", "code.debug-build", {"data"}, {Headline::debug_build}},
        ReplayedCase{"double-literal", "code.precision", {"data"}, {Detail::instruction_at, {}, "F2F.F64.F32"}},
        ReplayedCase{"loads-in-the-loop", "code.global-access", {"data"}, {Detail::registers_cleared, {16, 22}}},
        ReplayedCase{"shared-memory-hog", "launch.occupancy", {"data"}, {Headline::resident_warps, {64, 16}}},
        ReplayedCase{"four-at-a-time", "code.global-access", {"data"}, {Detail::swapped_together}},
        ReplayedCase{"one-at-a-time", "code.global-access", {"data"}, {Detail::swapped_together}},
        ReplayedCase{"tile-lost", "code.global-access", {"data"}, {Headline::more_accesses}},
        ReplayedCase{"a-thread-a-column", "launch.shape", {"data"}, {Detail::warps_launched, {15.5, 0.485}}},
        ReplayedCase{"wrong-neighbour", "work.output-differs", {}, {Detail::words_differ, {48}, "f32"}},
        ReplayedCase{"new-nans", "work.output-differs", {}, {Headline::invalid_results, {58350}}},
        ReplayedCase{"triton-short-block", "work.unwritten-output", {}, {Headline::unwritten_output, {31.8}}}),
    [](const auto& info) {
      std::string name = info.param.name;
      std::ranges::replace(name, '-', '_');
      return name;
    });

TEST(Shares, AProofSurvivesAnotherNumberOfLaunches) {
  model::Recording recording = replayed("bank-conflicts");
  for (model::Run& run : recording.sides[0].runs) {
    std::vector<model::Op>& ops = run.ops.edit();
    ops.resize(ops.size() - ops.size() / 8);
  }
  const model::Finding finding = checked_report(recording).findings.at(0);
  EXPECT_EQ(finding.cause, Cause::bank_conflicts);
  EXPECT_EQ(finding.evidence, model::Evidence::proven);
  EXPECT_GT(finding.share, 0.9);
}

// Traced, its kernel, of many short blocks, takes 177 ms of a span of 164 ms.
TEST(Shares, LeaveOutWhatTracingAddsToAKernel) {
  EXPECT_NEAR(*checked_report(replayed("shared-memory-hog")).findings.at(0).share, 1, 0.04);
}

TEST(Work, OfAKernelWhoseTimeDoesNotMatterIsStillChecked) {
  const model::Report report = checked_report(replayed("cold-spill"));
  EXPECT_EQ(report.verdict, model::Verdict::same);
  EXPECT_EQ(report.work, model::Work::same);
}

TEST(Proof, StandsAlthoughTheLaunchesAreMoreInNumberToo) {
  model::Recording recording = replayed("bank-conflicts");
  for (model::Run& run : recording.sides[0].runs) {
    std::erase_if(run.ops.edit(), [index = 0](const model::Op&) mutable { return ++index % 8 == 0; });
  }
  const model::Report report = checked_report(recording);
  expect_cause(report, "code.bank-conflicts", 0.95);
  EXPECT_EQ(report.findings.at(0).evidence, model::Evidence::proven);
}

// The report on a real recording after `change` has altered its last experiment.
template <class Change>
model::Report altered(const std::string& name, Change change) {
  model::Recording recording = replayed(name);
  change(recording.experiments.back());
  return checked_report(recording);
}

void drop_counters(model::Experiment& experiment) {
  experiment.counts.clear();
  experiment.counters.clear();
  experiment.stalls.clear();
}

void expect_unproven(const model::Report& report, const Fact& reason) {
  EXPECT_EQ(report.findings.at(0).evidence, model::Evidence::suspected) << text_of(report);
  EXPECT_TRUE(states(report, reason));
}

void expect_unchecked(const model::Report& report, const Fact& reason) {
  EXPECT_EQ(report.work, model::Work::unchecked) << text_of(report);
  EXPECT_TRUE(states(report, reason));
}

TEST(Swaps, ProveTheFactorWithoutCounters) {
  for (const auto& [name, cause] : {std::pair{"shuffled-gather", "data.other"},
                                    {"struct-was-innocent", "memory.placement"},
                                    {"register-cap", "code.local-memory"}}) {
    const model::Finding finding = altered(name, drop_counters).findings.at(0);
    EXPECT_EQ(name_of(finding.cause), cause);
    EXPECT_EQ(finding.evidence, model::Evidence::proven);
  }
}

TEST(Swaps, InstructionCountsAloneShowContention) {
  EXPECT_EQ(altered("real-data-collides", [](auto& experiment) { experiment.counters.clear(); }).findings.at(0).cause,
            Cause::contention);
}

TEST(Swaps, AReplayThatDoesNotMatchTheProgramProvesNothing) {
  expect_unproven(altered("register-cap", [](auto& experiment) { set_time(experiment, 0, 900e3); }),
                  {Doubt::unfaithful_replay});
}

TEST(Swaps, ARefusalLeavesASuspicionAndUncheckedWork) {
  const model::Report report = altered("register-cap", [](model::Experiment& experiment) {
    experiment = {.symbols = experiment.symbols, .refusal = "it is a collective"};
  });
  expect_unproven(report, {Doubt::refused, {}, "it is a collective"});
  expect_unchecked(report, {Note::kernel_unchecked, {}, "relax"});
}

// The code for floats ran on the doubles as slowly as their own code, and that for doubles faulted on the floats.
TEST(Swaps, CodeThatDoesNotFitTheOtherDataIsNotCleared) {
  const model::Recording recording = replayed("cupy-default-dtype");
  EXPECT_THAT(explain::prove(recording.experiments.at(0)).cleared, testing::IsEmpty());
  const model::Report report = checked_report(recording);
  expect_cause(report, "library.kernel-choice");
  EXPECT_TRUE(states(report, {Headline::library_picks_others, {}, "CuPy"}));
}

// As if the wide kernel tested its index, and idle blocks took as long to start as working ones.
TEST(Swaps, AGridThatOnlyTheNewCodeAllowsDoesNotClearTheCode) {
  const model::Report report = altered("one-at-a-time", [](model::Experiment& experiment) {
    const auto [quick, slow] = experiment.program_times;
    const model::Swap all = experiment.all();
    experiment.failures.clear();
    experiment.timings.clear();
    experiment.trials.clear();
    for (model::Swap swap = 0; swap <= all; ++swap) {
      if ((swap & ~all) != 0) continue;
      experiment.timings.push_back({swap, std::vector(5, (swap & model::kShape) != 0 ? slow : quick)});
      experiment.trials.push_back({swap});
    }
    experiment.short_swaps = {model::kCode, all ^ model::kShape};
  });
  expect_cause(report, "code.global-access");
  EXPECT_EQ(report.findings.at(0).cleared & model::kCode, 0);
}

TEST(Swaps, EliminationIsNoProof) {
  const model::Report report = altered("struct-was-innocent", [](model::Experiment& experiment) {
    std::erase_if(experiment.timings, [](const model::Timing& timing) {
      return ((timing.swap & model::kPlacement) != 0) !=
             ((timing.swap & model::kData) != 0);  // as if those had faulted
    });
  });
  for (const model::Finding& finding : report.findings)
    EXPECT_FALSE(finding.evidence == model::Evidence::proven && family_of(finding.cause) == "data") << text_of(report);
}

TEST(Swaps, TwoFactorsThatEachCarryAPartShareTheTime) {
  const model::Report report = altered("register-cap", [](model::Experiment& experiment) {
    const double between = std::sqrt(experiment.program_times[0] * experiment.program_times[1]);
    set_time(experiment, model::kCode, between);
    set_time(experiment, model::kData, between);
  });
  ASSERT_EQ(report.findings.size(), 2) << text_of(report);
  for (const model::Finding& finding : report.findings) EXPECT_NEAR(*finding.share, 0.5, 0.02);
}

TEST(Swaps, CodeThatIsSlowOnlyOnTheNewDataIsSaidToBe) {
  const model::Report report = altered(
      "register-cap", [](auto& experiment) { set_time(experiment, model::kCode, experiment.program_times[0]); });
  EXPECT_TRUE(states(report, {Detail::only_together}));
}

// Halves the slower side's active threads, and doubles its warp instructions.
void split_warps(model::Experiment& experiment) {
  auto& slower = entry_of(experiment.counts, experiment.all()).instructions;
  slower = entry_of(experiment.counts, 0).instructions;
  for (model::InstructionCount& count : slower) count.warps *= 2;
  experiment.counters.clear();
}

TEST(Mechanisms, DivergenceIsTheCodesOrTheDatas) {
  EXPECT_EQ(altered("bank-conflicts", split_warps).findings.at(0).cause, Cause::code_divergence);
  EXPECT_EQ(altered("shuffled-gather", split_warps).findings.at(0).cause, Cause::data_divergence);
}

TEST(Mechanisms, AMisalignedPointerCostsOneMoreSector) {
  const model::Report report = altered("shuffled-gather", [](model::Experiment& experiment) {
    auto& slower = entry_of(experiment.counts, experiment.all()).instructions;
    slower = entry_of(experiment.counts, 0).instructions;
    for (model::InstructionCount& count : slower) count.sectors = count.sectors * 5 / 4;
    experiment.alignments = {128, 4};
  });
  EXPECT_EQ(report.findings.at(0).cause, Cause::alignment);
}

TEST(WorkCheck, WithoutCountsASearchIsUncheckedAndNeverTheSame) {
  expect_unchecked(altered("half-the-blocks", drop_counters), {Doubt::writes_too_little});
}

TEST(WorkCheck, ThreadsThatLeaveAreNoFaultIfTheWholeOutputIsRight) {
  const model::Report report =
      altered("half-the-blocks", [](auto& experiment) { experiment.writes.at(0).touched.fill(1 << 20); });
  EXPECT_EQ(report.work, model::Work::same) << text_of(report);
}

TEST(WorkCheck, FewerThreadsThatEachDoMoreAreNoFault) {
  const model::Report report = altered("half-the-blocks", [](model::Experiment& experiment) {
    const uint32_t exit = experiment.traits[0].exits.at(0);
    for (model::InstructionCount& count : entry_of(experiment.counts, 0).instructions)
      count.threads *= count.offset > exit + 16 ? 2 : 1;
  });
  EXPECT_EQ(report.work, model::Work::same) << text_of(report);
}

TEST(WorkCheck, HalfTheSpaceMayHoldAsManyNarrowerElements) {
  const auto with_types = [](const std::string& before, const std::string& after) {
    return altered("wrong-neighbour", [&](model::Experiment& experiment) {
      model::Writes& writes = experiment.writes.at(0);
      writes.missing[1] = writes.touched[1] = writes.touched[0] / 2;
      experiment.traits[0].types = {before};
      experiment.traits[1].types = {after};
    });
  };
  expect_unchecked(with_types("f64", "f32"), {Doubt::narrower_type});
  EXPECT_EQ(with_types("f32", "f32").work, model::Work::different);
}

TEST(WorkCheck, ZerosAndScratchMemoryMayGoUnwritten) {
  expect_unchecked(altered("stale-output",
                           [](auto& experiment) { experiment.writes[0].missing_zeros = experiment.writes[0].missing; }),
                   {Doubt::unwritten_zeros});
  expect_unchecked(altered("stale-output",
                           [](model::Experiment& experiment) {
                             experiment.writes[0].touched[1] = 0;
                             experiment.writes.push_back({.region = 9, .touched = {100, 100}});
                           }),
                   {Doubt::unwritten_scratch});
}

// In two-causes the last experiment is on a kernel that now computes in double, and stores floats.
model::Report with_error(double error, double nudged = 0) {
  return altered("two-causes", [&](model::Experiment& experiment) {
    model::Difference& difference = entry_of(experiment.trials, model::kCode).differences.at(0);
    difference.readings = {{"f32", nudged}};
    experiment.nudged = {difference};
    difference.readings[0].error = error;
  });
}

TEST(WorkCheck, RoundingIsClearedAndWhatLiesJustBeyondIsNotAccused) {
  EXPECT_EQ(with_error(1e-4).work, model::Work::same);
  expect_unchecked(with_error(5e-3), {Doubt::within_rounding});
  EXPECT_EQ(with_error(0.5).findings.at(0).cause, Cause::output_differs);
  expect_unchecked(with_error(0.5, 0.4), {Doubt::within_rounding});
}

TEST(WorkCheck, AWriterAndItsReaderMayChangeTheirLayoutTogether) {
  model::Recording recording = replayed("two-causes");
  const model::Difference wrong{
      .region = 1, .name = "argument 2", .written = 1 << 24, .differing = 1 << 24, .readings = {{"f32", 1}}};
  for (model::Experiment& experiment : recording.experiments)
    entry_of(experiment.trials, model::kCode).differences = {wrong};
  EXPECT_EQ(checked_report(recording).work, model::Work::different);
  recording.experiments.back().inputs = {
      {.name = "argument 1", .written = 1 << 24, .differing = 1 << 24, .readings = {{"f32", 1}}}};
  expect_unchecked(checked_report(recording), {Doubt::new_reader});
}

}  // namespace
}  // namespace cuwhy::test
