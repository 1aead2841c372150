// Types from bytes, and rounding against its measured floor, on computations that are emulated here.
#include "explain/work/rounding.h"

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <random>

#include "model/topics/work.h"
#include "replay/stretch/words.h"
#include "store/facts.h"

namespace cuwhy::test {
namespace {

using explain::Agreement;
using replay::Float;
using Values = std::vector<double>;

constexpr size_t kWidth = 1280, kElements = 16 * kWidth;
constexpr std::array kFloats{Float::bf16, Float::f16, Float::f32, Float::f64};

std::string name_of(Float type) { return std::string(replay::kFloatNames.at(index_of(type))); }

template <class T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// To the nearest, with so many bits after the leading one.
double rounded(double value, int bits) {
  const double place = std::ldexp(1, value == 0 ? 0 : std::ilogb(value) - bits);
  return std::nearbyint(value / place) * place;
}

std::string stored(const Values& values, Float type) {
  std::string bytes;
  for (const double value : values) {
    const double near = rounded(value, replay::kMantissaBits.at(index_of(type)));
    const auto single = std::bit_cast<uint32_t>(static_cast<float>(near));
    const auto rebased = std::bit_cast<uint32_t>(static_cast<float>(near * 0x1p-112));
    if (type == Float::bf16) append<uint16_t>(bytes, single >> 16);
    if (type == Float::f16) append<uint16_t>(bytes, (rebased >> 16 & 0x8000) | (rebased >> 13 & 0x7fff));
    if (type == Float::f32) append(bytes, single);
    if (type == Float::f64) append(bytes, value);
  }
  return bytes;
}

Values loaded(std::string_view bytes, Float type) {
  return with_type(type, [&]<class Type>(Type) {
    Values values;
    for (size_t at = 0; at < bytes.size(); at += sizeof(typename Type::Bits))
      values.push_back(Type::value(replay::element<typename Type::Bits>(bytes, at)));
    return values;
  });
}

Values normal_values(unsigned seed, size_t count = kElements, double mean = 0, double deviation = 1) {
  std::mt19937 random(seed);
  std::normal_distribution normal(mean, deviation);
  Values values(count);
  for (double& value : values) value = normal(random);
  return values;
}

template <class Function>
Values mapped(Values values, const Function& function) {
  for (double& value : values) value = function(value);
  return values;
}

TEST(FloatType, IsRecognisedInUsualData) {
  const std::map<std::string, std::function<double(double)>> shapes{
      {"normal", std::identity()},
      {"weights", [](double x) { return 0.02 * x; }},
      {"large", [](double x) { return 300 * x; }},
      {"uniform", [](double x) { return std::erfc(x) / 2; }},
      {"rectified", [](double x) { return std::max(x, 0.0); }},
      {"probabilities", [](double x) { return std::exp(x) / 1000; }},
      {"near one", [](double x) { return 1 + x / 20; }}};
  for (const auto& [shape, function] : shapes) {
    for (const Float type : kFloats) {
      int missed = 0;
      for (unsigned seed = 0; seed < 50; ++seed) {
        const Float found = replay::float_type(stored(mapped(normal_values(seed, 1024), function), type));
        // Halves that all lie close together fit either type.
        const bool either = shape == "near one" && type <= Float::f16 && found <= Float::f16;
        missed += found == type || either ? 0 : 1;
      }
      EXPECT_EQ(missed, 0) << shape << " " << name_of(type);
    }
  }
}

TEST(FloatType, WholeNumbersAndWidenedHalvesAreStillWide) {
  const Values whole = mapped(normal_values(1), [](double x) { return std::round(100 * x); });
  EXPECT_EQ(replay::float_type(stored(whole, Float::f32)), Float::f32);
  EXPECT_EQ(replay::float_type(stored(whole, Float::f64)), Float::f64);
  EXPECT_EQ(replay::float_type(stored(loaded(stored(normal_values(1), Float::bf16), Float::bf16), Float::f32)),
            Float::f32);
}

TEST(FloatType, ConstantsAndWidenedFloatsKeepTheirWidth) {
  for (const double value : {1.0, 2.0, -2.0, 0.5, 100.0})
    EXPECT_EQ(replay::float_type(stored(Values(256, value), Float::f64)), Float::f64) << value;
  for (const double value : {1.0, 2.0, -2.0, 0.5, 100.0})
    EXPECT_EQ(replay::float_type(stored(Values(256, value), Float::f32)), Float::f32) << value;
  EXPECT_EQ(replay::float_type(stored(loaded(stored(normal_values(1), Float::f32), Float::f32), Float::f64)),
            Float::f64);
}

TEST(FloatType, IntegersAndZerosHaveNone) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::map<std::string, std::string> arrays{{"zeros", std::string(4096, 0)}};
    for (int i = 0; i < 1024; ++i) {
      append<uint32_t>(arrays["indices"], random() % 50'000);
      append<uint32_t>(arrays["large indices"], random() % 100'000'000);
      append<int64_t>(arrays["wide indices"], static_cast<int64_t>(random() % 50'000));
      append<int32_t>(arrays["signed"], static_cast<int32_t>(random() % 200) - 100);
      append<uint32_t>(arrays["hashes"], random());
      append<uint8_t>(arrays["flags"], random() % 2);
    }
    for (const auto& [kind, bytes] : arrays) EXPECT_EQ(name_of(replay::float_type(bytes)), "") << kind << " " << seed;
  }
}

TEST(FloatType, WhatFollowsAnArrayInAPoolDoesNotCount) {
  const std::string pool = stored(normal_values(1, 256), Float::bf16) + stored(normal_values(2), Float::f32);
  EXPECT_EQ(replay::float_type(pool), Float::bf16);
}

TEST(Nudge, MovesEachValueOneLastPlaceEitherWay) {
  const Values values = normal_values(1, 4096, 8);
  for (const Float type : kFloats) {
    for (const Float level : kFloats) {
      std::string bytes = stored(values, type);
      const Values before = loaded(bytes, type);
      nudge(bytes, type, level, 7);
      const Values after = loaded(bytes, type);
      const int bits = replay::kMantissaBits.at(index_of(std::min(type, level)));
      double up = 0;
      for (size_t i = 0; i < before.size(); ++i) {
        const double places = std::abs(after[i] - before[i]) / std::ldexp(1, std::ilogb(before[i]) - bits);
        ASSERT_TRUE(places >= 0.5 && places <= 2) << name_of(type) << " as " << name_of(level) << ": " << places;
        up += after[i] > before[i] ? 1 : 0;
      }
      EXPECT_NEAR(up / before.size(), 0.5, 0.05);
    }
  }
}

TEST(Nudge, LeavesZerosAndMakesNothingInvalid) {
  for (const Float type : {Float::bf16, Float::f32, Float::f64}) {
    std::string zeros = stored({0.0, -0.0, 0.0, -0.0}, type);
    const std::string unmoved = zeros;
    nudge(zeros, type, Float::bf16, 7);
    EXPECT_EQ(zeros, unmoved);
  }
  std::string largest = stored(Values(64, 65504), Float::f16);
  nudge(largest, Float::f16, Float::f16, 7);
  EXPECT_THAT(loaded(largest, Float::f16), testing::Each(testing::Le(65504)));
}

using Computation = std::function<Values(const Values&)>;

// As the replay compares two stretches, and measures the floor of the first.
model::Output compared(const Computation& before, const Computation& after, Float type, unsigned seed = 1) {
  const auto run = [&](const Computation& computation, const std::string& input) {
    return stored(computation(loaded(input, type)), type);
  };
  std::string input = stored(normal_values(seed), type);
  const std::string reference = run(before, input);
  const replay::Mask all(reference.size() / replay::kWordBytes, 1);
  nlohmann::json output{{"difference", replay::difference_in(reference, run(after, input), all, {type})}};
  nudge(input, type, type, seed);
  nlohmann::json floor = replay::difference_in(reference, run(before, input), all, {type});
  floor["nudged_as"] = name_of(type);
  output["floors"] = nlohmann::json::array({floor});
  return store::read_stretch_outcome(nlohmann::json{{"outputs", nlohmann::json::array({output})}}.dump()).outputs.at(0);
}

Agreement agreement(const Computation& before, const Computation& after, Float type, unsigned seed = 1) {
  return explain::agreement_of(compared(before, after, type, seed), std::vector{name_of(type)});
}

// With `bits`, each operator rounds its result, as a framework's do.
Computation rms_norm(int bits = 23, size_t dropped = 0) {
  return [=](Values values) {
    for (size_t row = 0; row < values.size(); row += kWidth) {
      double sum = 0;
      for (size_t i = 0; i < kWidth - dropped; ++i) sum += rounded(values[row + i] * values[row + i], bits);
      const double factor = rounded(1 / std::sqrt(rounded(sum / kWidth, bits)), bits);
      for (size_t i = 0; i < kWidth; ++i) values[row + i] *= factor;
    }
    return values;
  };
}

// Sums of `terms` neighbours each, kept in f32.
Computation sums(size_t terms, bool backwards, int input_bits = 23) {
  return [=](const Values& values) {
    Values results;
    for (auto first = values.begin(); first + terms <= values.end(); first += terms) {
      float sum = 0;
      for (size_t i = 0; i < terms; ++i)
        sum += static_cast<float>(rounded(first[backwards ? terms - 1 - i : i], input_bits));
      results.push_back(sum);
    }
    return results;
  };
}

Values unchanged(const Values& values) { return values; }

TEST(Rounding, ARightNormIsClearedAndOneThatDropsColumnsIsAccused) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    for (const Float type : {Float::bf16, Float::f16, Float::f32}) {
      const Computation eager = rms_norm(replay::kMantissaBits.at(index_of(type)));
      EXPECT_EQ(agreement(eager, rms_norm(52), type, seed), Agreement::rounding) << name_of(type) << " " << seed;
      EXPECT_EQ(agreement(eager, rms_norm(52, 32), type, seed), Agreement::different) << name_of(type) << " " << seed;
    }
  }
}

TEST(Rounding, ReorderedSumsAreCleared) {
  for (const size_t terms : {size_t{16}, kWidth, kElements / 2})
    EXPECT_EQ(agreement(sums(terms, false), sums(terms, true), Float::f32), Agreement::rounding) << terms;
}

TEST(Rounding, Tf32IsClearedOnlyWhereTheCodeMayUseIt) {
  const model::Output output = compared(sums(16, false), sums(16, false, 10), Float::f32);
  EXPECT_EQ(explain::agreement_of(output, std::vector<std::string>{"f32", "tf32"}), Agreement::rounding);
  EXPECT_EQ(explain::agreement_of(output, std::vector<std::string>{"f32"}), Agreement::doubtful);
}

TEST(Rounding, OneWrongElementAmongManyIsAccused) {
  const auto spoiled = [](Values values) {
    values[777] += 3;
    return values;
  };
  for (const Float type : kFloats) {
    EXPECT_EQ(agreement(unchanged, spoiled, type), Agreement::different) << name_of(type);
    const model::Statements facts =
        explain::describe_error(compared(unchanged, spoiled, type), std::vector{name_of(type)});
    ASSERT_TRUE(facts.at(0).is(model::WorkFact::some_elements));
    EXPECT_EQ(facts[0].amount(0).value, 1);
    EXPECT_EQ(facts[0].amount(4).value, 777);
  }
}

TEST(Rounding, TheEndsOfRowsAreDescribedAsRuns) {
  const auto short_rows = [](Values values) {
    for (size_t i = 0; i < values.size(); ++i) values[i] += i % kWidth >= kWidth - 32 ? 5 : 0;
    return values;
  };
  const model::Statements facts =
      explain::describe_error(compared(unchanged, short_rows, Float::f32), std::vector<std::string>{"f32"});
  const model::Statement* runs = find_statement(facts, model::WorkFact::elements_repeat);
  ASSERT_NE(runs, nullptr);
  EXPECT_EQ(runs->amount(0).value, 32);
  EXPECT_EQ(runs->amount(1).value, kWidth);
}

TEST(Rounding, ANewNanIsAccused) {
  const auto invalid = [](Values values) {
    values[5] = NAN;
    return values;
  };
  EXPECT_EQ(agreement(unchanged, invalid, Float::f64), Agreement::different);
}

TEST(Rounding, TheSameValuesInAnotherOrderAreReordered) {
  const auto reversed = [](const Values& values) { return Values(values.rbegin(), values.rend()); };
  for (const Float type : kFloats)
    EXPECT_EQ(agreement(unchanged, reversed, type), Agreement::reordered) << name_of(type);
}

TEST(Rounding, AChaoticComputationIsNeitherClearedNorAccused) {
  const auto wave = [](int bits) {
    return [=](const Values& values) {
      return mapped(values, [&](double x) { return std::sin(rounded(1e7 * x, bits)); });
    };
  };
  EXPECT_THAT(agreement(wave(23), wave(52), Float::f32), testing::AnyOf(Agreement::doubtful, Agreement::reordered));
}

}  // namespace
}  // namespace cuwhy::test
