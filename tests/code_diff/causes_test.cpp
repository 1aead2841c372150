#include <gmock/gmock.h>

#include "base/text.h"
#include "code_diff/built.h"

namespace cuwhy {
namespace {

using model::Cause;
using model::Headline;

// The cause must come first, and in both directions.
void expect_slower_by(const BuiltKernel& fast, const BuiltKernel& slow, std::string_view cause, Headline headline) {
  SCOPED_TRACE(fast.code.symbol);
  const auto slower = causes_between(fast, slow);
  const auto faster = causes_between(slow, fast);
  ASSERT_FALSE(slower.empty() || faster.empty());
  EXPECT_EQ(name_of(slower[0].cause), cause);
  EXPECT_EQ(name_of(faster[0].cause), cause);
  EXPECT_GT(slower[0].cost, 0);
  EXPECT_LT(faster[0].cost, 0);
  EXPECT_TRUE(slower[0].headline.is(headline)) << static_cast<int>(std::get<Headline>(slower[0].headline.topic));
  EXPECT_FALSE(slower[0].headline == faster[0].headline);
}

class SourceEdits : public WithNvdisasm, public testing::WithParamInterface<std::string> {};

TEST_P(SourceEdits, AreNamedByTheirRoot) {
  const BuiltKernels before = built(GetParam() + ".0");
  const BuiltKernels after = built(GetParam() + ".1");
  const auto expect = [&](const std::string& kernel, std::string_view cause, Headline headline) {
    expect_slower_by(before.at(kernel), after.at(kernel), cause, headline);
  };
  expect("capped", "code.local-memory", Headline::spills);
  expect("indexed", "code.local-memory", Headline::local_array);
  expect("literal", "code.precision", Headline::doubles);
  expect("widened", "code.precision", Headline::doubles);
  expect("double_sine", "code.precision", Headline::doubles);
  expect("exact_exp", "code.math", Headline::exact_functions);
  expect("exact_sine", "code.math", Headline::exact_functions);
  expect("exact_division", "code.math", Headline::exact_functions);
  expect("product", "code.tensor", Headline::tensor_cores);
  expect("aliased", "code.global-access", Headline::more_accesses);
  expect("two_passes", "code.global-access", Headline::more_accesses);
  expect("untiled", "code.global-access", Headline::more_accesses);
  expect("narrowed", "code.global-access", Headline::narrower_accesses);
  expect("narrowed_lookup", "code.global-access", Headline::narrower_accesses);
  expect("narrowed_threads", "code.global-access", Headline::narrower_accesses);
  expect("uncached", "code.global-access", Headline::cache_policy);
  expect("called", "code.instructions", Headline::more_calls);
  expect("divided", "code.math", Headline::integer_divisions);
  expect("multiplied", "code.math", Headline::integer_divisions);
  expect("wide_index", "code.math", Headline::wide_divisions);
  for (const char* kernel : {"rolled", "rolled_constant", "rolled_strided"})
    expect(kernel, "code.latency", Headline::unrolling);
  for (const char* kernel : {"longer", "checked"}) expect(kernel, "code.instructions", Headline::more_instructions);
  expect("asserted", "code.latency", Headline::loads_in_flight);  // no load starts before the last one is tested
  EXPECT_TRUE(causes_between(before.at("untouched"), after.at("untouched")).empty());
  EXPECT_EQ(causes_between(before.at("exact_sine"), after.at("exact_sine")).size(), 1U) << "its slow path is cold";
  EXPECT_NEAR(causes_between(before.at("checked"), after.at("checked")).at(0).cost, 0.03, 0.02);
  EXPECT_NEAR(causes_between(before.at("longer"), after.at("longer")).at(0).cost, 0.69, 0.05);
}

TEST_P(SourceEdits, ShowColdPrintsAndOtherAccessPatterns) {
  const BuiltKernels before = built(GetParam() + ".0");
  const BuiltKernels after = built(GetParam() + ".1");
  const auto diff = [&](const char* name) {
    return sass::compare_code(before.at(name).listing, after.at(name).listing);
  };
  EXPECT_GT(after.at("logged").code.stack_bytes, 0U);
  EXPECT_THAT(
      model::only(diff("logged").executed_after, {model::OpClass::local_store, model::OpClass::float_conversion}),
      testing::IsEmpty());
  EXPECT_TRUE(diff("transposed").other_pattern);
  for (const char* name : {"literal", "rolled_constant", "rolled_strided", "longer", "uncached", "logged"})
    EXPECT_FALSE(diff(name).other_pattern) << name;
}

INSTANTIATE_TEST_SUITE_P(, SourceEdits, testing::Values("sm_75", "sm_90", "sm_120"),
                         [](const auto& info) { return info.param; });

using Places = WithNvdisasm;

TEST_F(Places, AreTheLinesOfTheOffendingInstructions) {
  const BuiltKernels before = built("sm_90.0");
  const BuiltKernels after = built("sm_90.1");
  for (const std::string name : {"damped", "wide_index", "second_double"}) {
    const model::Location place = causes_between(before.at(name), after.at(name)).at(0).line.value();
    const std::string source = read_file(place.frame.file);
    EXPECT_EQ(place.side, name == "wide_index" ? 0U : 1U) << "the compiler loses the line of a 64-bit division";
    EXPECT_THAT(std::string(split(source, '\n').at(place.frame.line - 1)), testing::EndsWith("the line of " + name));
  }
  EXPECT_FALSE(causes_between(before.at("longer"), after.at("longer")).at(0).line);
}

TEST_F(Places, HaveTheFiguresOfOneIterationOfTheSource) {
  const BuiltKernels before = built("sm_90.0");
  const BuiltKernels after = built("sm_90.1");
  const auto loops = [&](const char* name) {
    return sass::compare_code(before.at(name).listing, after.at(name).listing).regions;
  };
  const auto loads = [](const std::optional<model::Mix>& mix) {
    return model::total(model::only(mix.value(), {model::OpClass::global_load}));
  };
  // Before, each copy's multiplication is fused with the next one's addition.
  EXPECT_EQ(loads(loops("damped").at(0).before), 1);
  EXPECT_EQ(loads(loops("damped").at(0).after), 1);
  EXPECT_THAT(loops("paired_loads").at(0).unrolled, testing::ElementsAre(4, 4));
  EXPECT_EQ(loads(loops("paired_loads").at(0).before), 2);
  EXPECT_EQ(loads(loops("paired_loads").at(0).after), 3);
}

using BuildOptions = WithNvdisasm;

TEST_F(BuildOptions, AreNamedByTheirRoot) {
  const BuiltKernels plain = built("plain");
  expect_slower_by(built("fast").at("waves"), plain.at("waves"), "code.math", Headline::fast_math);
  expect_slower_by(plain.at("polynomial"), built("unfused").at("polynomial"), "code.math",
                   Headline::fused_multiply_adds);
  expect_slower_by(plain.at("gather"), built("uncached").at("gather"), "code.global-access", Headline::cache_policy);
  const BuiltKernel debug = built("debug").at("waves");
  expect_slower_by(plain.at("waves"), debug, "code.debug-build", Headline::debug_build);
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
  EXPECT_EQ(first().cause, Cause::instructions);

  after.stack_bytes = 96;
  EXPECT_EQ(first().cause, Cause::local_memory);
  EXPECT_GT(first().cost, 0);
  after.debug = true;
  EXPECT_EQ(first().cause, Cause::debug_build);
  EXPECT_LT(explain::code_causes(after, before, nullptr).at(0).cost, 0);
}

TEST(CausesFromMixes, IncludeThoseOfTheOtherSign) {
  model::CodeDiff diff;
  diff.executed_before = {{"FFMA", 1000}, {"LDL", 100}};
  diff.executed_after = {{"FFMA", 1000}, {"LDG.E", 300}};
  const auto causes = explain::code_causes({}, {}, &diff);
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(causes[0].cause, Cause::global_access);
  EXPECT_GT(causes[0].cost, 0);
  EXPECT_EQ(causes[1].cause, Cause::local_memory);
  EXPECT_LT(causes[1].cost, 0);
}

}  // namespace
}  // namespace cuwhy
