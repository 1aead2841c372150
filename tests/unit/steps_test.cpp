// Finding the step in simulated programs, and the verdict that follows from its time.
#include <gmock/gmock.h>

#include <random>

#include "explain/steps/marker.h"
#include "investigate/charts/charts.h"
#include "unit/program.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

using model::Verdict;

// Gives the clock runs the marks that the probe would have made.
void time_steps_of(model::Side& side, const explain::Steps& steps) {
  const model::Run& trace = *side.detail();
  side.marker = explain::choose_marker(trace, steps);
  std::vector<model::StepMark> marks;
  for (const model::Op& op : trace.ops) {
    const model::OpType& type = trace.op_types[op.type];
    const bool ends_graph = side.marker == model::kGraphMarker && type.in_graph && type.symbol == "last_node";
    if (ends_graph || type.symbol == side.marker) marks.push_back({marks.size() + 1, op.end});
  }
  for (model::Run& run : side.runs) {
    if (run.pass != model::Pass::clock) continue;
    run.windows = {{0, run.span}};
    run.marker_launches = marks.size();
    for (const model::StepMark& mark : marks) run.marks.push_back({mark.launch, mark.time * run.span / trace.span});
  }
}

// `whole` is all that a side does; its second argument says whether that is the after side.
model::Recording recording_of_steps(const std::function<void(Program&, bool)>& whole,
                                    model::Measure measure = model::Measure::automatic) {
  model::Recording recording{.paired = true, .measure = measure};
  for (const bool after : {false, true}) {
    Program program;
    whole(program, after);
    program.run.launches = std::ssize(program.run.ops);
    recording.sides.push_back(program.side());
  }
  const explain::FoundSteps found = explain::find_steps(recording);
  for (size_t side = 0; side < found.sides.size(); ++side)
    time_steps_of(recording.sides[side], found.sides[side].main());
  return recording;
}

model::Report report_on_steps(const std::function<void(Program&, bool)>& whole,
                              model::Measure measure = model::Measure::automatic) {
  return checked_report(recording_of_steps(whole, measure));
}

void launch_loop(Program& p, int steps, model::Ns time) {
  for (int step = 0; step < steps; ++step) {
    p.launch({"forward", time / 2});
    p.launch({"backward", time / 2});
  }
  p.wait();
}

void expect_step(const model::Report& report, double count, double before, double after) {
  ASSERT_TRUE(report.before.step && report.after.step) << text_of(report);
  EXPECT_EQ(report.before.step->count, count);
  EXPECT_NEAR(report.before.step->time, before * kUs, 0.01 * before * kUs);
  EXPECT_NEAR(report.after.step->time, after * kUs, 0.01 * after * kUs);
}

TEST(Steps, ALongStartHidesNoSlowerLoop) {
  const auto whole = [](Program& p, bool after) {
    p.compute("load", 3'000'000 * kUs);
    p.line = 30;
    launch_loop(p, 100, (after ? 200 : 100) * kUs);
  };
  const model::Report report = report_on_steps(whole);
  EXPECT_EQ(report.verdict, Verdict::slower);
  expect_step(report, 100, 100, 200);
  EXPECT_EQ(report.after.step->kernel, "forward");
  EXPECT_EQ(report.after.step->location.value().frame.line, 30);
  EXPECT_NEAR(report.findings.at(0).time, 100 * kUs, 2 * kUs);
  EXPECT_EQ(report_on_steps(whole, model::Measure::span).verdict, Verdict::same);
}

TEST(Steps, TwiceTheSweepsAreASlowerStep) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int step = 0; step < 50; ++step) {
      p.launch({"advect", 100 * kUs});
      for (int sweep = 0; sweep < (after ? 40 : 20); ++sweep) p.launch({"relax", 20 * kUs});
      p.launch({"project", 100 * kUs});
    }
  });
  expect_step(report, 50, 600, 1000);
  expect_cause(report, "launch.count");
}

TEST(Steps, WorkEveryFiftiethStepCountsForAFiftieth) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int step = 0; step < 400; ++step) {
      for (const char* name : {"a", "b", "c", "d"}) p.launch({name, 25 * kUs});
      if (step % 50 == 49) p.launch({"snapshot", (after ? 2000 : 1000) * kUs});
    }
  });
  expect_step(report, 400, 120, 140);
  EXPECT_EQ(report.after.step->cycle, 50);
  EXPECT_EQ(report.findings.at(0).kernel(), "snapshot");
}

TEST(Steps, AnAutotunerIsStartUp) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int trial = 0; trial < 150; ++trial) p.launch({fmt::format("candidate{}", trial / 30), 200 * kUs});
    for (int step = 0; step < 40; ++step) {
      for (const char* name : {"a", "b", "c", "d", "e"}) p.launch({name, (after ? 150 : 100) * kUs});
    }
  });
  expect_step(report, 40, 500, 750);
  EXPECT_NEAR(report.before.step->start_up.value(), 30'000 * kUs, 1000 * kUs);
}

TEST(Steps, AGraphOnOneSideAndOtherKernelsOnTheOther) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int step = 0; step < 60; ++step) {
      if (after) p.launch({"fused", 150 * kUs});
      if (!after) p.launch_graph({{"first_node", 100 * kUs}, {"last_node", 100 * kUs}});
    }
  });
  EXPECT_EQ(report.verdict, Verdict::faster);
  expect_step(report, 60, 200, 150);
}

TEST(Steps, RequestsOfVaryingLengthAreComparedAlike) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int request = 0; request < 30; ++request) {
      for (const char* name : {"embed", "prefill"}) p.launch({name, 300 * kUs});
      for (int token = 0; token < 3 + request * 7 % 11; ++token) {
        for (const char* name : {"attend", "sample"}) p.launch({name, (after ? 100 : 50) * kUs});
      }
    }
  });
  EXPECT_EQ(report.after.step.value().count, 30);
  EXPECT_NEAR(report.ratio.estimate, (600 + 8 * 200.0) / (600 + 8 * 100), 0.03);
}

// A library picks each of the prompt's four products by its length, and some of its kernels are seldom picked.
void serve_requests(Program& p, int requests, bool with_graph) {
  const auto pass_through_model = [](const std::function<std::string(int)>& product, model::Ns time) {
    std::vector<Launch> launches{{"embed", time}, {"arange", time}, {"mask", time}};
    for (int layer = 0; layer < 4; ++layer) {
      for (const char* name : {"norm", "cache", "attend", "silu", "add"}) launches.push_back({name, time});
      for (int which = 0; which < 4; ++which) launches.push_back({product(which), time});
    }
    launches.push_back({"last_node", time});
    return launches;
  };
  const std::vector<Launch> decode = pass_through_model([](int which) { return fmt::format("thin{}", which); }, kUs);
  std::minstd_rand random(1);
  for (int request = 0; request < requests; ++request) {
    const auto length = static_cast<int>(1 + random() % 192);
    const auto product = [&](int which) { return fmt::format("tile{}_{:.0f}", which, (2 + which) * std::log(length)); };
    p.copy(model::OpKind::to_device, 8000);
    for (const Launch& launch : pass_through_model(product, 10 * kUs)) p.launch(launch);
    p.launch({"fill", kUs});
    for (int token = 0; token < 12; ++token) {
      if (with_graph) p.launch_graph(decode);
      for (const Launch& launch : with_graph ? std::vector<Launch>() : decode) p.launch(launch);
      p.copy(model::OpKind::to_host, 128);
    }
  }
}

TEST(Steps, AKernelThatSomeRequestsPickMakesNoLoop) {
  for (const int requests : {40, 80, 200}) {
    Program program;
    serve_requests(program, requests, true);
    // The prompt is one more pass through the model.
    const explain::Steps steps = explain::steps_so_far(program.run, false).value();
    EXPECT_NEAR(steps.count, 13 * requests, 1);
    EXPECT_EQ(steps.cycle, 13);
  }
  const model::Report report = report_on_steps([](Program& p, bool after) { serve_requests(p, 80, !after); });
  EXPECT_EQ(report.verdict, Verdict::slower);
  EXPECT_EQ(report.before.step.value().count, report.after.step.value().count);
  EXPECT_GE(report.before.step->count, 80);
  EXPECT_EQ(report.findings.at(0).cause, Cause::graph) << text_of(report);
}

TEST(Steps, ASolverThatConvergesAtRandomIsStillOneStep) {
  Program p;
  std::minstd_rand random(1);
  for (int step = 0; step < 60; ++step) {
    for (const char* name : {"advect", "divergence"}) p.launch({name});
    for (auto checks = 2 + random() % 6; checks > 0; --checks) {
      for (int sweep = 0; sweep < 4; ++sweep) {
        for (const char* name : {"red", "black"}) p.launch({name});
      }
      for (const char* name : {"residual", "square", "sum"}) p.launch({name, 5 * kUs});
    }
  }
  EXPECT_NEAR(explain::steps_so_far(p.run, false).value().count, 60, 1);
}

TEST(Steps, OfVaryingSizesStillShowAWeightsNewShape) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int64_t length = 100; length < 140; ++length) {
      p.enter({"aten::linear", {{"bf16", {length, 768}}, {"bf16", {after ? 50257 : 50304, 768}}}});
      p.launch({after ? "ampere_odd_gemm" : "nvjet_tst_64", (after ? 900 : 300) * kUs});
      p.enter({"aten::argmax"});
      p.launch({"at::native::reduce_kernel"});
    }
  });
  expect_cause(report, "operator.shape");
  EXPECT_TRUE(report.findings.at(0).advice.value().is(model::Advice::pad_dimension));
}

TEST(Steps, BeginWithTheirFirstOperation) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    p.copy(model::OpKind::to_device, 1000);
    p.wait();
    for (int step = 0; step < 100; ++step) {
      p.line = 30;
      p.copy(model::OpKind::to_device, 1000);
      p.line = 31;
      for (const char* name : {"a", "b", "c", "d"}) p.launch({name, (after ? 100 : 50) * kUs});
      p.wait();
    }
  });
  EXPECT_EQ(report.after.step.value().count, 100);
  EXPECT_EQ(report.after.step->location.value().frame.line, 30);
}

TEST(Steps, ThatAreCutAtDifferentLaunchesAreDrawnAlike) {
  const model::Recording recording = recording_of_steps([](Program& p, bool after) {
    if (after) p.launch({"c"});
    for (int step = 0; step < 100; ++step) {
      for (const char* name : {"a", "b", "c"}) p.launch({name, (after && *name == 'b' ? 100 : 50) * kUs});
    }
  });
  const model::Report report = checked_report(recording);
  EXPECT_EQ(report.before.step.value().kernel, "a");
  EXPECT_EQ(report.after.step.value().kernel, "c");
  const model::TypicalStep step = investigate::charts_of(explain::Analysis(recording), report)->typical_step.value();
  ASSERT_EQ(step.launches[1].size(), 3);
  for (int32_t index = 0; index < 3; ++index) EXPECT_EQ(step.launches[1][index].partner, index);
}

TEST(Steps, FewerButSlowerOnesAreInconclusive) {
  const model::Report report =
      report_on_steps([](Program& p, bool after) { launch_loop(p, after ? 50 : 100, (after ? 300 : 200) * kUs); });
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(states(report, {Note::step_disagrees, {100, 50}}));
}

TEST(Steps, ASlowerStartAloneIsAVerdictOnTheSpan) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    p.compute("load", (after ? 400'000 : 100'000) * kUs);
    launch_loop(p, 100, 1000 * kUs);
  });
  EXPECT_FALSE(report.of_step);
  expect_cause(report, "host.cpu");
  EXPECT_TRUE(states(report, {Note::only_span_moved}));
}

TEST(Steps, AFasterStepBehindASlowerStartBreaksEven) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    p.compute("compile", (after ? 400'000 : 100'000) * kUs);
    launch_loop(p, 100, (after ? 1000 : 2000) * kUs);
  });
  EXPECT_EQ(report.verdict, Verdict::faster);
  EXPECT_TRUE(states(report, {Note::break_even, {300}}));
  EXPECT_TRUE(report.observations.at(0).at_start_up);
  EXPECT_NEAR(report.observations.at(0).time, 300'000 * kUs, 10'000 * kUs);
}

TEST(Steps, ASingleSlowOneIsNamed) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int step = 0; step < 40; ++step) {
      launch_loop(p, 1, 2000 * kUs);
      if (after && step == 30) p.compute("save", 50'000 * kUs);
    }
  });
  EXPECT_TRUE(states(report, {Note::slow_step, {30}, "save"}));
}

// The after side is faster with large blocks, and much slower over all.
TEST(Steps, ASweepOverBlockSizesHasNone) {
  for (const bool waits : {true, false}) {
    const model::Report report = report_on_steps([&](Program& p, bool after) {
      for (uint32_t threads = 32; threads <= 1024; threads *= 2) {
        const model::Ns time = (after ? 30'000 / threads : 150) * kUs;
        for (int repeat = 0; repeat < 50; ++repeat) p.launch({.name = "sum", .time = time, .threads = threads});
        if (waits) p.wait();
      }
    });
    EXPECT_EQ(report.verdict, Verdict::slower);
    EXPECT_FALSE(report.of_step || report.step_ratio) << text_of(report);
    EXPECT_NEAR(report.ratio.estimate, 2.05, 0.02);
  }
}

TEST(Steps, ThousandsAtAnotherPaceAreNoWarmUp) {
  const auto warm_up_with = [](size_t slow_steps) {
    std::vector<model::Window> steps(10'000, {0, 100 * kUs});
    std::fill_n(steps.begin(), slow_steps, model::Window{0, 500 * kUs});
    return explain::Pace::of_windows(steps).warm_up(1);
  };
  EXPECT_EQ(warm_up_with(50), 50);
  EXPECT_EQ(warm_up_with(4000), 1);
}

TEST(Steps, ALoopWhoseWorkDwindlesHasNone) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (int round = 0; round < 30; ++round)
      p.launch({"expand", (after ? 100 : 200) * kUs + (after ? 60'000 * kUs : 20'000 * kUs) / (1 << round / 3)});
  });
  EXPECT_EQ(report.verdict, Verdict::slower);
  EXPECT_FALSE(report.step_ratio) << text_of(report);
}

TEST(Steps, RequestsThatEachHaveAShapeOfTheirOwnAreNoSweep) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (uint32_t request = 0; request < 20; ++request) {
      const uint32_t length = 100 + request * 37 % 101;
      for (const char* name : {"embed", "prefill"}) p.launch({name, kUs * length * (after ? 4 : 2), 0, length});
    }
  });
  EXPECT_TRUE(report.of_step);
  EXPECT_NEAR(report.ratio.estimate, 2, 0.02);
}

// The backward pass has a thread of its own.
std::optional<explain::Steps> steps_after_an_evaluation(int training_steps) {
  Program p;
  const auto pass = [&](std::initializer_list<const char*> kernels, model::Direction direction) {
    for (const char* name : kernels) {
      p.enter({name}, "", direction);
      p.launch({name});
      p.run.calls.edit().back().thread = direction == model::Direction::backward ? 1 : 0;
    }
  };
  for (int step = 0; step < 400 + training_steps; ++step) {
    pass({"embed", "attend", "project", "loss"}, model::Direction::forward);
    if (step >= 400) pass({"loss_grad", "attend_grad"}, model::Direction::backward);
  }
  return explain::steps_so_far(*p.side().detail(), false);
}

TEST(Steps, OfAJobThatEvaluatesFirstAreThoseOfItsTraining) {
  const explain::Steps steps = steps_after_an_evaluation(20).value();
  EXPECT_EQ(steps.count, 20);
  EXPECT_EQ(steps.kernel, "embed");
  EXPECT_NEAR(steps.busy, 300 * kUs, kUs);
  for (int few = 1; few < 7; ++few)
    EXPECT_LT(steps_after_an_evaluation(few).value_or(explain::Steps()).count, 8) << few;
}

TEST(Steps, AProgramWithoutThemIsJudgedByItsSpan) {
  const model::Report report = report_on_steps([](Program& p, bool after) {
    for (const char* name : {"read", "sort", "write"}) p.launch({name, (after ? 9000 : 3000) * kUs});
  });
  EXPECT_EQ(report.verdict, Verdict::slower);
  EXPECT_FALSE(report.of_step || report.step_ratio);
  EXPECT_TRUE(states(report, {Note::no_step}));
}

}  // namespace
}  // namespace cuwhy::test
