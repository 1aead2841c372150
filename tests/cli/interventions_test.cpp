// Changes in the running program. The stand-in's kernels and copies take effect late, so a careless change would show
// in the checksum that each start appends to a file.
#include <set>

#include "cli/chains.h"
#include "model/topics/proof.h"

namespace cuwhy::test {
namespace {

using model::Evidence;
using model::Need;
using model::ProofFact;

class Interventions : public Chains {
 protected:
  // A kernel takes a little longer than `think`, so the host runs ahead unless it waits.
  Interventions() { set_machine("link_ns", "1200000"); }

  static std::string program(const std::string& actions, const std::string& file) {
    return chain("--steps=60 --print=x --append=" + file + " " + actions);
  }

  std::set<std::string> checksums(const std::string& file) const {
    const std::string text = read_file(path(file));
    std::set<std::string> found;
    for (const std::string_view line : split(text, '\n')) found.emplace(line);
    found.erase("");
    return found;
  }

  std::set<std::string> checksum_alone(const std::string& actions, const std::string& file = "careless") const {
    EXPECT_EQ(shell(program(actions, file)).status, 0);
    return checksums(file);
  }

  // Every start of the slow side must leave what it leaves alone.
  model::Report compare(const std::string& fast, const std::string& slow, const Words& options = {}) {
    const model::Report report = run(program(fast, "fast"), program(slow, "slow"), options);
    EXPECT_EQ(checksums("slow"), checksum_alone(slow, "alone"));
    EXPECT_EQ(report.verdict, model::Verdict::slower) << text_of(report);
    return report;
  }

  static const model::Finding& finding_on(Cause cause, const model::Report& report) {
    const auto found = std::ranges::find(report.findings, cause, &model::Finding::cause);
    if (found == report.findings.end()) fail("no finding on {} in\n{}", name_of(cause), text_of(report));
    return *found;
  }

  const model::Intervention& made(model::Change change) const {
    const auto found = std::ranges::find(recording.interventions, change, &model::Intervention::change);
    if (found == recording.interventions.end()) fail("change {} was not tried", static_cast<int>(change));
    EXPECT_EQ(found->refusal, "");
    return *found;
  }

  void expect_proven(Cause cause, model::Change change, const model::Report& report) const {
    const model::Finding& finding = finding_on(cause, report);
    EXPECT_EQ(finding.evidence, Evidence::proven) << text_of(report);
    EXPECT_GE(finding.experiments.size(), 2) << text_of(report);
    EXPECT_GT(made(change).made, 0);
  }

  static void expect_needed(Cause cause, Need need, const model::Report& report) {
    const model::Statement* needed = finding_on(cause, report).fact(ProofFact::needed);
    ASSERT_NE(needed, nullptr) << text_of(report);
    EXPECT_EQ(std::get<model::Statements>(needed->values.at(1)), model::Statements{state(ProofFact::need, need)})
        << text_of(report);
  }
};

TEST_F(Interventions, AWaitForNothingIsProven) {
  const model::Report report = compare("think x=add:x,w", "think x=add:x,w wait");
  expect_proven(Cause::sync, model::Change::skip_waits, report);
}

TEST_F(Interventions, AStreamsWaitForNothingIsProven) {
  const model::Report report = compare("think x=add:x,w", "think x=add:x,w wait_for_stream");
  expect_proven(Cause::sync, model::Change::skip_waits, report);
}

TEST_F(Interventions, NoReplayLeavesTheProgramAlone) {
  const model::Report report = compare("think x=add:x,w", "think x=add:x,w wait", {"--no-replay"});
  EXPECT_EQ(finding_on(Cause::sync, report).evidence, Evidence::measured);
  EXPECT_TRUE(recording.interventions.empty());
}

struct NeededWait {
  const char* name;
  const char *first, *then;  // the wait comes between them
  Need need;
};

class EachNeededWait : public Interventions, public testing::WithParamInterface<NeededWait> {};

TEST_P(EachNeededWait, StaysAndIsReportedAsNeeded) {
  const auto& [name, first, then, need] = GetParam();
  const std::string careless = fmt::format("{} {}", first, then);
  const model::Report report = compare("--one_stream " + careless, fmt::format("{} wait {}", first, then));
  EXPECT_NE(checksum_alone(careless), checksums("alone")) << "the program does not need this wait";
  EXPECT_EQ(finding_on(Cause::sync, report).evidence, Evidence::measured) << text_of(report);
  expect_needed(Cause::sync, need, report);
}

INSTANTIATE_TEST_SUITE_P(
    Each, EachNeededWait,
    testing::Values(NeededWait{"read_back", "think x=add:x,w pinned=transfer:x", "use:pinned", Need::read_back},
                    NeededWait{"mapped_memory", "think pinned=add:x,pinned", "use:pinned", Need::mapped_memory},
                    NeededWait{"other_stream", "x=add:x,z", "think switch_stream z=transfer:x switch_stream",
                               Need::other_stream}),
    [](const auto& info) { return info.param.name; });

// `advise` tries a wait whatever the idle time after it is put down to.
TEST_F(Interventions, AWaitThatASecondThreadReliesOnStays) {
  const auto with = [](const std::string& wait) {
    return "x=add:x,z " + wait + " think switch_stream in_thread z=transfer:x wait_for_stream switch_stream";
  };
  const Outcome outcome =
      cuwhy({"advise", "-q", "-o", "r.cuwhy", "--", "/bin/sh", "-c", program(with("wait"), "sums")});
  ASSERT_EQ(outcome.status, 0) << outcome;
  recording = load("r.cuwhy");
  EXPECT_EQ(checksums("sums"), checksum_alone(with("wait"), "alone"));
  EXPECT_NE(checksum_alone(with("")), checksums("alone"));
  EXPECT_EQ(made(model::Change::skip_waits).made, 0) << outcome;
  EXPECT_GT(made(model::Change::skip_waits).needed.at(static_cast<size_t>(Need::other_thread)), 0) << outcome;
}

TEST_F(Interventions, AWaitAfterACopyFromPinnedMemoryStillCoversTheCopy) {
  const std::string actions = "think rewrite:pinned w=transfer:pinned x=add:x,w";
  const model::Report report = compare(actions, actions + " wait_for_stream");
  EXPECT_NE(checksums("fast"), checksums("alone"));
  EXPECT_GT(made(model::Change::skip_waits).needed.at(static_cast<size_t>(Need::pinned_source)), 0);
  EXPECT_TRUE(states(report, {ProofFact::narrowed}));
}

class Allocations : public Interventions {
 protected:
  Allocations() { set_machine("allocation_ns", "1000000"); }
};

TEST_F(Allocations, OneInTheLoopIsProven) {
  const model::Report report = compare("t=scale:x x=consume:t,w", "free:t allocate:t t=scale:x x=consume:t,w");
  expect_proven(Cause::allocation, model::Change::keep_allocations, report);
}

TEST_F(Allocations, PinnedMemoryIsKeptButNotRewrittenBeforeItsCopy) {
  const std::string actions = "rewrite:pinned w=transfer:pinned x=add:x,w";
  const model::Report report = compare(actions, "free:pinned allocate:pinned " + actions);
  EXPECT_NE(checksums("fast"), checksums("alone"));
  expect_proven(Cause::allocation, model::Change::keep_allocations, report);
}

TEST_F(Allocations, TheWaitInAFreeStaysWhereAnotherStreamReliesOnIt) {
  const auto with = [](const std::string& between) {
    return "y=add:y,w " + between + " switch_stream z=transfer:y x=add:x,z wait_for_stream switch_stream";
  };
  const model::Report report = compare(with("wait"), with("free:t allocate:t"));
  EXPECT_NE(checksum_alone(with("")), checksums("alone"));
  expect_proven(Cause::allocation, model::Change::keep_allocations, report);
  EXPECT_GT(made(model::Change::keep_allocations).needed.at(static_cast<size_t>(Need::other_stream)), 0);
}

class PageableCopies : public Interventions {
 protected:
  PageableCopies() {
    set_machine("link_ns", "200000");
    set_machine("pageable_ns", "2000000");
  }

  static std::string upload(const std::string& buffer, const std::string& first = "") {
    return fmt::format("--count=32768 --reach=128 {1} w=transfer:{0} rewrite:{0} x=add:x,w", buffer, first);
  }
};

TEST_F(PageableCopies, ABufferThatIsRewrittenRightAfterItsCopyIsPinnedSafely) {
  const model::Report report = compare(upload("pinned"), upload("pageable"));
  expect_proven(Cause::pageable, model::Change::pin_buffers, report);
  EXPECT_TRUE(states(report, {ProofFact::copies_awaited}));
}

TEST_F(PageableCopies, ABufferThatIsMappedAnewIsNotPinned) {
  const model::Report report = compare(upload("pinned"), upload("pageable", "allocate:pageable"));
  EXPECT_EQ(finding_on(Cause::pageable, report).evidence, Evidence::measured);
  EXPECT_EQ(made(model::Change::pin_buffers).made, 0);
  expect_needed(Cause::pageable, Need::unsteady_buffer, report);
}

TEST_F(Interventions, CodeWhoseTimeNoReplayShowsIsProvenWithTheOtherSidesKernels) {
  set_machine("link_ns", "20000");
  set_machine("contention_ns", "300000");
  const std::string actions = "t=scale:w x=add:x,t";
  const model::Report report = compare(actions, "--build=slow " + actions);
  expect_proven(Cause::instructions, model::Change::swap_kernels, report);
  EXPECT_THAT(made(model::Change::swap_kernels).subjects, testing::UnorderedElementsAre("scale_f32", "add_f32"));
}

using Variables = Interventions;

TEST_F(Variables, TheOneThatMattersIsProvenThoughTheCommandSetsIt) {
  const std::string command = program("think x=add:x,w", "sums");
  const model::Report report =
      run(command, "CUDA_CACHE_MAXSIZE=4096 CUDA_DEVICE_MAX_CONNECTIONS=4 CUDA_LAUNCH_BLOCKING=1 " + command);
  EXPECT_EQ(finding_on(Cause::variable, report).evidence, Evidence::proven) << text_of(report);
  const model::Statement* cleared = finding_on(Cause::variable, report).fact(ProofFact::cleared_variables);
  ASSERT_NE(cleared, nullptr) << text_of(report);
  EXPECT_THAT(std::get<Words>(cleared->values.at(0)),
              testing::UnorderedElementsAre("CUDA_CACHE_MAXSIZE", "CUDA_DEVICE_MAX_CONNECTIONS"));
  EXPECT_EQ(checksums("sums").size(), 1);
}

// No rule knows what this variable does here, so only halving finds it.
TEST_F(Variables, OneThatActsInAnUnknownWayIsFoundByHalving) {
  const std::string command =
      "sh -c " + shell_join({program("x=add:x,w ${CUDA_MODULE_DATA_LOADING:+think think}", "sums")});
  const model::Report report =
      run(command,
          "CUDA_CACHE_MAXSIZE=4096 CUDA_DEVICE_MAX_CONNECTIONS=4 CUDA_MODULE_DATA_LOADING=LAZY "
          "CUDA_SCALE_LAUNCH_QUEUES=2x " +
              command);
  const model::Finding& finding = finding_on(Cause::variable, report);
  EXPECT_EQ(finding.evidence, Evidence::proven) << text_of(report);
  const model::Statement* cleared = finding.fact(ProofFact::cleared_variables);
  ASSERT_NE(cleared, nullptr) << text_of(report);
  EXPECT_THAT(
      std::get<Words>(cleared->values.at(0)),
      testing::UnorderedElementsAre("CUDA_CACHE_MAXSIZE", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_SCALE_LAUNCH_QUEUES"));
}

}  // namespace
}  // namespace cuwhy::test
