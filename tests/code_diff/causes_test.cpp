#include <gmock/gmock.h>

#include "code_diff/built.h"

namespace cuwhy {
namespace {

using testing::HasSubstr;

// The cause must come first, and in both directions.
void expect_slower_by(const BuiltKernel& fast, const BuiltKernel& slow, std::string_view cause, const char* words) {
  SCOPED_TRACE(fast.code.symbol);
  const auto slower = causes_between(fast, slow);
  const auto faster = causes_between(slow, fast);
  ASSERT_FALSE(slower.empty() || faster.empty());
  EXPECT_EQ(slower[0].cause, cause);
  EXPECT_EQ(faster[0].cause, cause);
  EXPECT_GT(slower[0].cost, 0);
  EXPECT_LT(faster[0].cost, 0);
  EXPECT_THAT(slower[0].summary, HasSubstr(words));
  EXPECT_NE(slower[0].summary, faster[0].summary);
  for (const explain::CodeCause& found : {slower[0], faster[0]}) {
    EXPECT_LT(found.summary.size(), 60U);
    EXPECT_THAT(found.details.size(), testing::AllOf(testing::Ge(1U), testing::Le(3U)));
    EXPECT_FALSE(found.next.empty());
  }
}

class SourceEdits : public WithNvdisasm, public testing::WithParamInterface<std::string> {};

TEST_P(SourceEdits, AreNamedByTheirRoot) {
  const BuiltKernels before = built(GetParam() + ".0");
  const BuiltKernels after = built(GetParam() + ".1");
  const auto expect = [&](const std::string& kernel, std::string_view cause, const char* words) {
    expect_slower_by(before.at(kernel), after.at(kernel), cause, words);
  };
  expect("capped", "code.local-memory", "spills to local memory in its loop");
  expect("indexed", "code.local-memory", "array");
  expect("literal", "code.precision", "double");
  expect("widened", "code.precision", "double");
  expect("double_sine", "code.precision", "double");
  expect("exact_exp", "code.math", "exact");
  expect("exact_sine", "code.math", "exact");
  expect("exact_division", "code.math", "exact");
  expect("product", "code.math", "tensor");
  expect("aliased", "code.global-access", "more often in its loop");
  expect("two_passes", "code.global-access", "more often");
  expect("untiled", "code.global-access", "more often");
  expect("narrowed", "code.global-access", "narrower");
  expect("narrowed_threads", "code.global-access", "narrower");
  expect("uncached", "code.global-access", "volatile");
  expect("called", "code.instructions", "more");
  for (const char* kernel :
       {"rolled", "rolled_constant", "rolled_strided", "longer", "divided", "checked", "asserted"}) {
    expect(kernel, "code.instructions", "more instructions");
  }
  EXPECT_TRUE(causes_between(before.at("untouched"), after.at("untouched")).empty());
  EXPECT_EQ(causes_between(before.at("exact_sine"), after.at("exact_sine")).size(), 1U) << "its slow path is cold";
  EXPECT_NEAR(causes_between(before.at("checked"), after.at("checked")).at(0).cost, 0.03, 0.02);
  EXPECT_NEAR(causes_between(before.at("longer"), after.at("longer")).at(0).cost, 0.69, 0.05);
}

INSTANTIATE_TEST_SUITE_P(, SourceEdits, testing::Values("sm_75", "sm_90", "sm_120"),
                         [](const auto& info) { return info.param; });

using BuildOptions = WithNvdisasm;

TEST_F(BuildOptions, AreNamedByTheirRoot) {
  const BuiltKernels plain = built("plain");
  expect_slower_by(built("fast").at("waves"), plain.at("waves"), "code.math", "fast math");
  expect_slower_by(plain.at("polynomial"), built("unfused").at("polynomial"), "code.math", "no longer fuses");
  expect_slower_by(plain.at("gather"), built("uncached").at("gather"), "code.global-access", "bypasses the L1");
  const BuiltKernel debug = built("debug").at("waves");
  expect_slower_by(plain.at("waves"), debug, "code.debug-build", "without optimisation");
  EXPECT_EQ(causes_between(plain.at("waves"), debug).size(), 1U);
}

TEST(CausesWithoutListings, RestOnResources) {
  const model::KernelCode before{.identity = 1, .code_bytes = 1000, .registers = 32};
  model::KernelCode after = before;
  const auto first = [&] { return explain::code_causes(before, after, nullptr).at(0); };
  EXPECT_TRUE(explain::code_causes(before, after, nullptr).empty());

  after.identity = 2;
  after.registers = 64;
  after.code_bytes = 2000;
  EXPECT_EQ(first().cause, "code.instructions");
  EXPECT_THAT(first().next, HasSubstr("nvdisasm"));
  after.stack_bytes = 96;
  EXPECT_EQ(first().cause, "code.local-memory");
  EXPECT_GT(first().cost, 0);
  after.debug = true;
  EXPECT_EQ(first().cause, "code.debug-build");
  EXPECT_LT(explain::code_causes(after, before, nullptr).at(0).cost, 0);
}

TEST(CausesFromMixes, IncludeThoseOfTheOtherSign) {
  model::CodeDiff diff;
  diff.executed_before = {{"FFMA", 1000}, {"LDL", 100}};
  diff.executed_after = {{"FFMA", 1000}, {"LDG.E", 300}};
  const auto causes = explain::code_causes({}, {}, &diff);
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(causes[0].cause, "code.global-access");
  EXPECT_GT(causes[0].cost, 0);
  EXPECT_EQ(causes[1].cause, "code.local-memory");
  EXPECT_LT(causes[1].cost, 0);
}

}  // namespace
}  // namespace cuwhy
