#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>

#include "code_diff/built.h"

namespace cuwhy {
namespace {

using model::Likeness;
using testing::HasSubstr;

struct Written {
  std::string text;
  int32_t target = -1;
};

model::Listing listing_of(const std::vector<Written>& lines) {
  model::Listing listing;
  for (const Written& line : lines) {
    listing.instructions.push_back({static_cast<uint32_t>(16 * listing.instructions.size()), line.text, line.target});
  }
  return listing;
}

// The number of matched rows, after checking that each instruction appears once and in order.
int matched_rows(const model::Listing& before, const model::Listing& after) {
  int next_before = 0;
  int next_after = 0;
  int matched = 0;
  bool in_order = true;
  for (const model::AlignedRow& row : sass::align(before, after)) {
    in_order =
        in_order && (row.before < 0 || row.before == next_before++) && (row.after < 0 || row.after == next_after++);
    matched += row.before >= 0 && row.after >= 0 ? 1 : 0;
  }
  EXPECT_TRUE(in_order);
  EXPECT_EQ(next_before, std::ssize(before.instructions));
  EXPECT_EQ(next_after, std::ssize(after.instructions));
  return matched;
}

TEST(Likeness, IgnoresRegistersAndOrderButNotOperands) {
  model::Listing a = listing_of({{"MOV R1, 0x4"}, {"FADD R2, R3.reuse, 1"}, {"EXIT"}});
  a.identity = 1;
  const auto likeness = [&](const std::vector<Written>& b) { return sass::compare_code(a, listing_of(b)).likeness; };
  EXPECT_EQ(sass::compare_code(a, a).likeness, Likeness::identical);
  EXPECT_EQ(likeness({{"FADD R7, R9, 1"}, {"IMAD.MOV.U32 R5, RZ, RZ, 0x4"}, {"EXIT"}}), Likeness::reordered);
  EXPECT_EQ(likeness({{"MOV R1, 0x4"}, {"FADD R2, R3, 2"}, {"EXIT"}}), Likeness::changed);
}

TEST(Likeness, ALoadThatMovesIntoALoopIsAChange) {
  const auto loop_from = [](int start) {
    return listing_of({{"LDG.E R0, [R2]"}, {"FADD R1, R1, R0"}, {"@P0 BRA 0x0", start}, {"EXIT"}});
  };
  const model::CodeDiff diff = sass::compare_code(loop_from(1), loop_from(0));
  EXPECT_EQ(diff.likeness, Likeness::changed);
  EXPECT_EQ(diff.regions.at(0).place, "loop 1");
  EXPECT_EQ(diff.regions.at(0).summary, "0 -> 1 global load (32-bit) and 2 -> 3 instructions per iteration");
}

TEST(Loops, AConditionalCallToALabelIsAnExit) {
  const auto regions = sass::describe_code(listing_of({{"MOV R0, RZ"},
                                                       {"IADD3 R0, R0, 0x1, RZ"},
                                                       {"ISETP.GE.AND P0, PT, R0, 0xc, PT"},
                                                       {"@P0 CALL.REL.NOINC 0x50", 5},
                                                       {"BRA 0x10", 1},
                                                       {"EXIT"}}));
  EXPECT_EQ(regions.at(0).summary, "4 instructions per iteration; 12 iterations");
}

TEST(Loops, WithNothingInCommonAreNotCompared) {
  const auto before = listing_of({{"HMMA.16816.F32 R4, R8, R12, R4"}, {"@P0 BRA 0x0", 0}, {"EXIT"}});
  const auto after =
      listing_of({{"STG.E [R2], R0"}, {"@P0 BRA 0x0", 0}, {"FFMA R0, R1, R2, R0"}, {"@P1 BRA 0x20", 2}, {"EXIT"}});
  for (const model::RegionChange& region : sass::compare_code(before, after).regions)
    EXPECT_FALSE(region.loop && region.before && region.after) << region.summary;
}

TEST(Loops, ALoopIsNotComparedWithTheOneAroundItsLike) {
  const auto before =
      listing_of({{"LDG.E R8, [R2]"}, {"HMMA.16816.F32 R4, R8, R12, R4"}, {"@P0 BRA 0x0", 0}, {"EXIT"}});
  const auto after = listing_of(
      {{"MOV R0, RZ"}, {"LDG.E R8, [R2]"}, {"@P0 BRA 0x10", 1}, {"STG.E [R2], R0"}, {"@P1 BRA 0x0", 0}, {"EXIT"}});
  for (const model::RegionChange& region : sass::compare_code(before, after).regions)
    EXPECT_FALSE(region.loop && region.before && region.after) << region.summary;
}

TEST(Figures, AreForAPassWhereCopiesCannotBeCounted) {
  const auto loop = listing_of({{"FADD R0, R0, 1"}, {"FADD R0, R0, 1"}, {"@P0 BRA 0x0", 0}, {"EXIT"}});
  EXPECT_EQ(sass::describe_code(loop).at(0).summary, "3 instructions per pass through the compiled loop");
}

TEST(Figures, CountEachArmOfABranchInFull) {
  std::vector<Written> lines{{"@P0 BRA 0x30", 3}, {"STG.E [R2], R0"}, {"EXIT"}, {"STG.E [R4], R0"}};
  lines.insert(lines.end(), 20, {"FADD R0, R0, 1"});
  lines.push_back({"EXIT"});
  EXPECT_EQ(sass::describe_code(listing_of(lines)).at(0).summary,
            "2 global stores (32-bit) in 25 instructions, over all branches");
}

TEST(Loops, ACycleWithTwoEntriesCountsOnce) {
  const auto regions =
      sass::describe_code(listing_of({{"@P0 BRA 0x20", 2}, {"DADD R0, R0, 1"}, {"@P1 BRA 0x10", 1}, {"EXIT"}}));
  ASSERT_EQ(regions.size(), 1U);
  EXPECT_THAT(regions[0].summary, HasSubstr("1 double-precision"));
}

TEST(Alignment, ShowsOnlyTheInsertedInstruction) {
  const auto before = listing_of({{"FADD R0, R1, R2"}, {"@P0 BRA 0x20", 2}, {"EXIT"}});
  const auto after = listing_of({{"FADD R4, R5, R6"}, {"FMUL R4, R4, 2"}, {"@P3 BRA 0x30", 3}, {"EXIT"}});
  EXPECT_EQ(matched_rows(before, after), 3);
}

TEST(Alignment, CopesWithHugeKernelsThatDifferThroughout) {
  std::mt19937 random(1);
  std::vector<Written> before;
  std::vector<Written> after(3000, {"FMUL R0, R0, 2"});
  for (int i = 0; i < 50'000; ++i) {
    before.push_back({fmt::format("IADD3 R0, R0, {:#x}, RZ", random() % 50)});
    after.push_back(i % 10 == 0 ? Written{"FADD R0, R0, 1"} : before.back());
  }
  EXPECT_GT(matched_rows(listing_of(before), listing_of(after)), 44'500);
  // No run is unique here, so only halving is left.
  before.assign(6000, {"FADD R0, R0, 1"});
  after = before;
  for (size_t i = 0; i < before.size(); i += 2) after[i] = {"FMUL R0, R0, 2"};
  EXPECT_GT(matched_rows(listing_of(before), listing_of(after)), 2900);
}

model::Listing random_listing(std::mt19937& random) {
  static const auto texts = std::to_array<std::string>({"",
                                                        "@",
                                                        "@!",
                                                        ",",
                                                        "BRA",
                                                        "@P0 BRA 0x0",
                                                        "@!P0 BRA 0x0",
                                                        "@P0 BRA 0x0",
                                                        "BRA.U UP0, 0x0",
                                                        "BRA.DIV UR4, 0x0",
                                                        "BRX R0 {0x10 0x40 x}",
                                                        "BRX {",
                                                        "CALL.REL.NOINC f",
                                                        "@P0 CALL.REL.NOINC slowpath",
                                                        "CALL slowpath",
                                                        "@P0 RET",
                                                        "@P1 EXIT",
                                                        "@P0 BPT.TRAP",
                                                        "ISETP.NE.AND P0, PT, R0, 0x7ffffff, PT",
                                                        "ISETP.GT.AND.EX P0, PT, R0, R1, PT, P0",
                                                        "ISETP P0",
                                                        "IADD3 R0, R0, 0x4, RZ",
                                                        "IADD3 R0",
                                                        "IMAD R0, R1, -0xffffffff, R0",
                                                        "LEA R0, R1, R0, 0xff",
                                                        "MOV R0, RZ",
                                                        "MOV R0",
                                                        "HFMA2 R0, -RZ, RZ, 0, nan",
                                                        "LDG.E.128 R0, [R2]",
                                                        "STL [R0], R1",
                                                        "FFMA R1, R1, R1, 1",
                                                        "DMUL R2, R2, 105615",
                                                        "I2F.F64.S64 R2, R2",
                                                        "F2F.F32.F64 R2, R2",
                                                        "MUFU.RCP R1, R1",
                                                        "I2F.RP R1, R0",
                                                        "IMAD.HI.U32 R1, R1",
                                                        "S2R R2, SR_TID.X",
                                                        "LDS R0, ]",
                                                        "CALL.ABS.NOINC vprintf",
                                                        "BAR.SYNC 0x0",
                                                        "\x1b\xff"});
  std::vector<Written> lines(random() % 60);
  for (Written& line : lines) {
    line = {texts[random() % texts.size()], static_cast<int32_t>(random() % (lines.size() + 1)) - 1};
  }
  return listing_of(lines);
}

TEST(CausesFromMixes, DoNotBlameTheConversionsOfMoreNarrowData) {
  model::CodeDiff diff;
  diff.executed_before = {{"FFMA", 30}, {"LDG.E", 4}, {"LDG.E.U16", 2}, {"HADD2.F32", 2}};
  diff.executed_after = {{"FFMA", 130}, {"LDG.E", 4}, {"LDG.E.U16", 200}, {"HADD2.F32", 200}};
  for (const explain::Symptom& cause : explain::code_causes({}, {}, &diff))
    EXPECT_NE(cause.cause, model::Cause::precision);
}

TEST(CausesFromMixes, DoNotBlameLatencyForALoopThatDoesMore) {
  const auto blames_latency = [](double arithmetic) {
    model::CodeDiff diff;
    diff.regions = {{.before = {{{"LDG.E", 1}, {"FADD", 1}}},
                     .after = {{{"LDG.E", 1}, {"FADD", arithmetic}}},
                     .loop = true,
                     .times_before = 1,
                     .times_after = 1,
                     .loads_in_flight = {16, 4}}};
    diff.executed_before = *diff.regions[0].before;
    diff.executed_after = *diff.regions[0].after;
    return explain::code_causes({}, {}, &diff).at(0).cause == model::Cause::latency;
  };
  EXPECT_TRUE(blames_latency(1));
  EXPECT_FALSE(blames_latency(10));
}

TEST(DamagedListings, GiveFiniteAnswers) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const model::Listing before = random_listing(random);
    const model::Listing after = random_listing(random);
    matched_rows(before, after);
    ASSERT_FALSE(sass::describe_code(after).empty());
    for (const explain::Symptom& cause : causes_between({{}, before}, {{}, after})) {
      ASSERT_TRUE(std::isfinite(cause.cost));
      for (const model::Statement& fact : cause.facts) {
        for (const model::Value& value : fact.values) {
          const auto* amount = std::get_if<model::Amount>(&value);
          ASSERT_TRUE(amount == nullptr || std::isfinite(amount->value + amount->after.value_or(0)));
        }
      }
    }
    for (const model::RegionChange& region : sass::compare_code(before, before).regions) ASSERT_EQ(region.summary, "");
  }
}

}  // namespace
}  // namespace cuwhy
