#include "explain/work/rounding.h"

#include <algorithm>
#include <cmath>

#include "model/topics/work.h"

namespace cuwhy::explain {
namespace {

struct FloatType {
  std::string_view name;
  int mantissa_bits;
  // About the error of a long sum or of a fast intrinsic: thousands of last places in the wide types, a few dozen in
  // the narrow ones, whose sums are kept in f32.
  double tolerance;
  // In floors, the root mean square error that is cleared, and that which is accused. A wide type rounds in each of
  // many operations and has fast intrinsics. In a narrow one, two right RMS norms lie 0.3 floors apart.
  double cleared, accused;
};

constexpr std::array kFloatTypes{FloatType{"fp8", 2, 0.5, 1.5, 4},     FloatType{"bf16", 7, 0.1, 1.5, 4},
                                 FloatType{"f16", 10, 2e-2, 1.5, 4},   FloatType{"tf32", 10, 2e-2, 1.5, 4},
                                 FloatType{"f32", 23, 1e-3, 1e3, 1e3}, FloatType{"f64", 52, 1e-9, 1e6, 1e7}};

const FloatType* type_named(std::string_view name) {
  const auto* found = std::ranges::find(kFloatTypes, name, &FloatType::name);
  return found != kFloatTypes.end() ? found : nullptr;
}

// Relative to the value, as a root mean square over values of all sizes.
double last_place(const FloatType& type) { return std::ldexp(0.72, -type.mantissa_bits); }

bool is_narrow(const FloatType& type) { return type.mantissa_bits < 23; }

// Rounding errors have no direction, but for those of a constant that all elements share. So an error that all
// elements have in common shows sooner. In bf16, an RMS norm that drops 32 of 1,280 columns has 1.5 floors of it.
constexpr double kClearedBias = 0.75, kAccusedBias = 1.25, kChanceBias = 4;  // the last in standard errors

// A few elements against the floor's worst.
constexpr double kClearedOutlier = 4, kAccusedOutlier = 10, kAccusedWideOutlier = 30;

// TF32 truncates, so a chain of products drifts one way. Fast intrinsics in f32 err by up to 5e-4.
constexpr double kLeastAccusedNarrow = 5e-3, kLeastAccusedWide = 2;  // the second in tolerances

// A badly conditioned sum can err somewhat beyond the tolerance in any order. Such sums have few results.
constexpr double kSumBeyondTolerance = 10, kMostFromSums = 0.05;
constexpr uint64_t kManyResults = 1024;

// Where rounding moves an output further than this, the output vouches for nothing.
constexpr double kChaoticFloor = 0.1;

}  // namespace

std::string narrowest_of(FloatTypes types) {
  for (const FloatType& type : kFloatTypes) {
    if (std::ranges::count(types, type.name) > 0) return std::string(type.name);
  }
  return {};
}

double tolerance_of(std::string_view type) { return type_named(type) != nullptr ? type_named(type)->tolerance : 0; }

Floor floor_of(std::span<const model::Difference> floors, const model::Reading& seen, std::string_view narrowest) {
  Floor floor;
  for (const model::Difference& moved : floors) {
    const auto reading = std::ranges::find(moved.readings, seen.type, &model::Reading::type);
    if (reading == moved.readings.end() || reading->elements == 0 ||
        tolerance_of(moved.nudged_as) > tolerance_of(narrowest))
      continue;
    floor = {std::max(floor.rms, reading->rms), std::max(floor.error, reading->error),
             floor.invalid || reading->invalid[0] + reading->invalid[1] > 0, true};
  }
  return floor;
}

Agreement judge_rounding(const model::Reading& seen, const Floor& floor, std::string_view narrowest) {
  const FloatType* type = type_named(narrowest);
  if (type == nullptr) return Agreement::different;
  if (seen.invalid[0] + seen.invalid[1] > 0) return floor.invalid ? Agreement::doubtful : Agreement::different;
  const double unit = std::max(floor.rms, last_place(*type));
  const double bias = std::abs(seen.bias) - kChanceBias * seen.rms / std::sqrt(std::max<double>(seen.elements, 1));
  const bool narrow = is_narrow(*type);

  const double cleared =
      narrow ? type->cleared * unit : std::max(2 * unit, std::min(type->cleared * unit, type->tolerance));
  if (seen.rms <= std::min(cleared, std::max(kChaoticFloor, 2 * last_place(*type))) &&
      seen.error <= std::max(type->tolerance, kClearedOutlier * floor.error) &&
      (!narrow || bias <= kClearedBias * unit))
    return Agreement::rounding;

  const double outlier = std::max({type->tolerance, std::min(kSumBeyondTolerance * type->tolerance, kMostFromSums),
                                   (narrow ? kAccusedOutlier : kAccusedWideOutlier) * floor.error});
  const bool all_are_off =
      narrow ? seen.rms > kLeastAccusedNarrow && (seen.rms > type->accused * unit || bias > kAccusedBias * unit)
             : seen.rms > std::max(kLeastAccusedWide * type->tolerance, type->accused * unit);
  // Without a floor, only the type speaks.
  const bool trusted = floor.measured && (seen.elements >= kManyResults || seen.rms > outlier);
  return seen.error > outlier || (all_are_off && trusted) ? Agreement::different : Agreement::doubtful;
}

bool exceeds_own_type(const model::Reading* seen) { return seen != nullptr && seen->error > tolerance_of(seen->type); }

const model::Reading* reading_among(const model::Difference& difference, FloatTypes types) {
  const auto found = std::ranges::find_if(difference.readings, [&](const model::Reading& reading) {
    return reading.type == "f32" ? !types.empty() : std::ranges::count(types, reading.type) > 0;
  });
  return found != difference.readings.end() ? &*found : nullptr;
}

Agreement agreement_of(const model::Output& output, FloatTypes types) {
  const model::Difference& difference = output.difference;
  if (difference.differing == 0) return Agreement::identical;
  const model::Reading* seen = reading_among(difference, types);
  if (seen == nullptr) {
    if (difference.permuted) return Agreement::reordered;
    // Integers that come from floating point flip under rounding too.
    constexpr uint64_t kBeyondFlips = 30;
    uint64_t flips = types.empty() ? 0 : difference.written / 1000;
    for (const model::Difference& floor : output.floors) flips = std::max(flips, kBeyondFlips * floor.differing);
    return difference.differing <= flips ? Agreement::doubtful : Agreement::different;
  }
  const std::string narrowest = narrowest_of(types);
  const Floor floor = floor_of(output.floors, *seen, narrowest);
  const Agreement agreement = judge_rounding(*seen, floor, narrowest);
  if (agreement == Agreement::rounding) return agreement;
  constexpr double kShuffled = 0.1;
  const bool same_values = seen->rms > kShuffled && seen->invalid[0] + seen->invalid[1] == 0 &&
                           seen->moments <= std::max(floor.rms, tolerance_of(narrowest) / 1000) / 4;
  return difference.permuted || same_values ? Agreement::reordered : agreement;
}

model::Statements describe_error(const model::Reading& seen, const Floor& floor, std::string_view narrowest) {
  using model::kCount, model::kNumber, model::WorkFact;
  constexpr double kMostOfError = 0.8, kLocalError = 10, kLeastLocalError = 0.25;
  const auto percent = [](double part) { return kNumber(100 * std::abs(part)); };
  const bool local = seen.invalid[0] + seen.invalid[1] > 0 || seen.error > kLocalError * seen.rms ||
                     (seen.error > kLeastLocalError && 2 * seen.far < seen.elements && seen.run < seen.far);
  model::Statements facts;
  if (local || seen.period > 0) {
    facts.push_back(state(WorkFact::some_elements, kCount(seen.far), kCount(seen.elements), seen.type,
                          percent(seen.error), kCount(seen.first)));
    if (seen.period > 0) facts.push_back(state(WorkFact::elements_repeat, kCount(seen.run), kCount(seen.period)));
  } else if (std::abs(seen.bias) > kMostOfError * seen.rms && seen.bias > -1) {
    facts.push_back(state(WorkFact::scaled, kCount(seen.elements), seen.type, percent(seen.bias), seen.bias > 0));
  } else {
    facts.push_back(state(WorkFact::all_elements, kCount(seen.elements), seen.type, percent(seen.rms)));
  }
  constexpr double kLeastShown = 1e-5;
  if (floor.measured)
    facts.push_back(
        state(WorkFact::beyond_floor, narrowest, percent(std::max(floor.rms, kLeastShown)), floor.rms < kLeastShown));
  return facts;
}

model::Statements describe_error(const model::Output& output, FloatTypes types) {
  const model::Difference& difference = output.difference;
  const model::Reading* seen = reading_among(difference, types);
  if (seen == nullptr) {
    return {state(model::Detail::words_differ, model::kCount(difference.differing), model::kCount(difference.written),
                  difference.name, std::optional<model::Amount>(), "")};
  }
  const std::string narrowest = narrowest_of(types);
  return describe_error(*seen, floor_of(output.floors, *seen, narrowest), narrowest);
}

}  // namespace cuwhy::explain
