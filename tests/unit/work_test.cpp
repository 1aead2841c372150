#include "base/error.h"
#include "unit/program.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

using model::Verdict;
using model::Work;
using testing::HasSubstr;

TEST(Work, AnAutotunersOtherPickIsNotReplayed) {
  const std::array<std::string, 2> kernels{"sm90_xmma_fprop_implicit_gemm_128", "implicit_convolve_sgemm"};
  for (const bool tries_both : {true, false}) {
    model::Recording recording{.paired = true};
    for (const std::string& picked : kernels) {
      Program p;
      for (size_t i = 0; tries_both && i < kernels.size(); ++i) p.launch({kernels[i]});
      for (int step = 0; step < 50; ++step) {
        for (const std::string name : {"a", picked.c_str(), "b", "c"}) p.launch({name});
      }
      p.run.launches = std::ssize(p.run.ops);
      recording.sides.push_back(p.side());
    }
    EXPECT_EQ(explain::wanted_stretches(explain::Analysis(recording)).size(), tries_both ? 0 : 1);
    EXPECT_EQ(checked_report(recording).work, Work::unchecked);
  }
}

TEST(FailedLaunch, EitherSideMayBeTheBrokenOne) {
  for (const bool broken_after : {false, true}) {
    const model::Report report = checked_report(recording_of([&](Program& p, bool after) {
      p.launch({"other"});
      p.launch({.name = "k", .result = after == broken_after ? 9 : 0});
    }));
    EXPECT_EQ(report.verdict, Verdict::different_work);
    ASSERT_EQ(report.findings.size(), 1) << text_of(report);
    EXPECT_EQ(report.findings[0].cause, Cause::failed_launch);
    EXPECT_EQ(report.findings[0].kernel(), "k");
    EXPECT_EQ(report.findings[0].broken, broken_after ? model::Broken::after : model::Broken::before);
  }
}

TEST(FailedLaunch, OverridesAnUnchangedTime) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({"long", 500 * kUs});
    p.launch({.name = "brief", .time = kUs, .result = after ? 701 : 0});
  }));
  EXPECT_EQ(report.verdict, Verdict::different_work);
  EXPECT_EQ(report.findings.at(0).share, std::nullopt);
}

TEST(FailedLaunch, SomeOfAKernelsLaunchesAreEnough) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({.name = "k", .result = after ? 9 : 0});
    p.launch({"k"});
  }));
  EXPECT_TRUE(states(report, {Headline::some_refused, {200, 400}}));
}

TEST(FailedLaunch, ARetryThatDoesAllTheWorkIsANote) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    if (after) p.launch({.name = "k", .result = 9});
    p.launch({"k"});
  }));
  EXPECT_EQ(report.verdict, Verdict::same);
  EXPECT_TRUE(states(report, {Note::fails_and_recovers}));
}

TEST(FailedLaunch, TheSameFailuresOnBothSidesAreANote) {
  const model::Report report = checked_report(recording_of([](Program& p, bool) {
    p.launch({.name = "never", .result = 9});
    p.launch({"k"});
  }));
  EXPECT_EQ(report.verdict, Verdict::same);
  EXPECT_TRUE(states(report, {Note::fails_on_both_sides}));
}

TEST(FailedLaunch, CallsThatFailOnPurposeAreNoFault) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({"k"});
    if (after) p.call("cudaStreamQuery", kUs, 600);
    if (after) p.call("cudaPointerGetAttributes", kUs, 1);
  }));
  EXPECT_EQ(report.verdict, Verdict::same);
  EXPECT_EQ(report.work, Work::same);
}

TEST(FailedLaunch, AFaultBlamesNoKernelAmongSeveralSuspects) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({"a"});
    p.launch({"b"});
    p.call("cudaStreamSynchronize", kUs, after ? 700 : 0);
  }));
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].kernel(), "");
  EXPECT_TRUE(states(report, {Detail::one_of}));
}

model::Recording without_a_step() {
  return recording_of([](Program& p, bool after) {
    p.launch({"k"});
    if (!after) p.launch({"step"});
  });
}

TEST(MissingKernel, IsFoundWhenNothingTookOver) {
  const model::Report report = checked_report(without_a_step());
  EXPECT_EQ(report.verdict, Verdict::different_work);
  EXPECT_EQ(report.findings.at(0).cause, Cause::missing_kernel);
  EXPECT_EQ(report.findings.at(0).kernel(), "step");
}

TEST(MissingKernel, IsNotHiddenByAnUnrelatedSetUpKernel) {
  const model::Report report = checked_report(recording_of([first = true](Program& p, bool after) mutable {
    if (after && std::exchange(first, false)) p.launch({"set_up", 5 * kUs});
    p.launch({"k"});
    if (!after) p.launch({"step"});
  }));
  EXPECT_EQ(report.findings.at(0).cause, Cause::missing_kernel);
}

TEST(MissingKernel, IsNeverAllegedWhenRecordsWereLost) {
  model::Recording recording = without_a_step();
  recording.sides[1].runs[0].lost_records = 200;
  const model::Report report = checked_report(recording);
  EXPECT_EQ(report.work, Work::unchecked);
  EXPECT_TRUE(states(report, {Note::lost_records, {200}}));
}

TEST(MissingKernel, ARunThatWasCutOffIsNeitherFasterNorMissingWork) {
  model::Recording recording = without_a_step();
  for (model::Run& run : recording.sides[1].runs) run.complete = false;
  const model::Report report = checked_report(recording);
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_EQ(report.work, Work::unchecked);
}

TEST(MissingKernel, AFarQuickerReplacementInItsPlaceIsNoFault) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({"k"});
    p.launch(after ? Launch{"clever", 5 * kUs} : Launch{"naive", 5000 * kUs});
  }));
  EXPECT_EQ(report.verdict, Verdict::faster);
  EXPECT_EQ(report.work, Work::unchecked);
}

TEST(Pairing, FollowsRenamesSignaturesAndTemplates) {
  const model::Report report = checked_report(recording_of([](Program& p, bool after) {
    p.launch({.name = after ? "ns::renamed(int)" : "old_name(int)", .time = 10 * kUs, .code = 7});
    p.launch({after ? "solve(Inputs)" : "solve(float*, int)", 20 * kUs});
    p.launch({after ? "void tile<64>(float*)" : "void tile<32>(float*)", 30 * kUs});
  }));
  std::map<std::string, std::pair<std::string, std::string>> pairs;
  for (const model::KernelRow& row : report.kernels)
    pairs[row.before.value().name] = {row.after.value().name, row.code};
  EXPECT_EQ(pairs, (decltype(pairs){{"old_name(int)", {"ns::renamed(int)", "identical"}},
                                    {"solve(float*, int)", {"solve(Inputs)", "changed"}},
                                    {"void tile<32>(float*)", {"void tile<64>(float*)", "changed"}}}));
}

TEST(Pairing, ByHandOverridesTheGuess) {
  model::Recording recording = recording_of([](Program& p, bool after) {
    p.launch({after ? "c" : "a"});
    p.launch({after ? "d" : "b"});
  });
  recording.pairs = {{"a", "d"}};
  for (const model::KernelRow& row : checked_report(recording).kernels) {
    EXPECT_EQ(row.after.value().name, row.before.value().name == "a" ? "d" : "c");
  }
  recording.pairs = {{"a", "nothing"}};
  EXPECT_THAT([&] { checked_report(recording); },
              testing::ThrowsMessage<Error>(HasSubstr("the after side has no kernel called nothing")));
}

TEST(Pairing, TwoKernelsOfOneRunCompareByTheirTimeForALaunch) {
  const model::Recording recording = recording_of([](Program& p, bool) {
    p.launch({"plain", 90 * kUs});
    p.launch({"tuned", 30 * kUs});
    p.launch({"tuned", 30 * kUs});
  });
  const model::Report report = checked_report(explain::kernels_as_sides(recording, {"plain", "tuned"}));
  EXPECT_EQ(report.verdict, Verdict::faster);
  EXPECT_NEAR(report.ratio.estimate, 1.0 / 3, 1e-4);
  EXPECT_EQ(report.findings.at(0).kernel(), "tuned");
}

TEST(Pairing, EachKernelsIntervalAllowsForTheirNumber) {
  const auto width = [](int others) {
    model::Recording recording = recording_of([&](Program& p, bool) {
      p.launch({"k"});
      for (int i = 0; i < others; ++i) p.launch({"other" + std::to_string(i), 5 * kUs});
    });
    recording.sides[1].runs[1].ops.edit()[0].end += 100;
    const model::Ratio ratio = checked_report(recording).kernels.at(0).ratio.value();
    return *ratio.high - *ratio.low;
  };
  EXPECT_NEAR(width(9) / width(0), 31.599 / 9.925, 0.01);  // t(2) at 0.1% and at 1%
}

}  // namespace
}  // namespace cuwhy::test
