#include "explain/work/agreement.h"

#include <algorithm>

namespace cuwhy::explain {
namespace {

// Every operation rounds, and not only the input, so its effect may be this many times that of a nudge.
constexpr double kBeyondNudge = 30;
constexpr double kFewFlips = 0.05;
// A badly conditioned sum can err somewhat beyond the tolerance in any order. That is neither cleared nor accused.
constexpr double kBeyondTolerance = 10, kMostFromConditioning = 0.05;

// Code that was not read may compute in anything.
bool computes_in(const model::Experiment& experiment, std::string_view type) {
  return std::ranges::any_of(experiment.traits, [&](const model::CodeTraits& traits) {
    return traits.known ? std::ranges::count(traits.types, type) > 0 : type != "fp8";
  });
}

const model::Difference* in_region(const std::vector<model::Difference>& differences, uint32_t region) {
  const auto found = std::ranges::find(differences, region, &model::Difference::region);
  return found != differences.end() ? &*found : nullptr;
}

bool is_rounding(const model::Experiment& experiment, const model::Reading& reading, double allowed) {
  return could_hold(experiment, reading) && reading.invalid == std::array<uint64_t, 2>{} &&
         reading.error <= std::max({allowed, tolerance_of(reading.type), narrowest_tolerance(experiment)});
}

}  // namespace

std::vector<std::string> types_of(const model::Experiment& experiment) {
  std::vector<std::string> types{"f64", "f32", "tf32", "f16", "bf16", "fp8"};
  std::erase_if(types, [&](const std::string& type) { return !computes_in(experiment, type); });
  return types;
}

double narrowest_tolerance(const model::Experiment& experiment) {
  return tolerance_of(narrowest_of(types_of(experiment)));
}

Floor floor_of(const model::Experiment& experiment, const model::Difference& difference, const model::Reading& seen) {
  std::vector<model::Difference> floors;
  std::ranges::copy_if(experiment.nudged, std::back_inserter(floors),
                       [&](const model::Difference& floor) { return floor.region == difference.region; });
  return floor_of(floors, seen, narrowest_of(types_of(experiment)));
}

bool could_hold(const model::Experiment& experiment, const model::Reading& reading) {
  return reading.type == "f32" ? narrowest_tolerance(experiment) > 0 : computes_in(experiment, reading.type);
}

const model::Reading* reading_of(const model::Experiment& experiment, const model::Difference& difference) {
  const auto found = std::ranges::find_if(
      difference.readings, [&](const model::Reading& reading) { return could_hold(experiment, reading); });
  return found != difference.readings.end() ? &*found : nullptr;
}

Agreement agreement_of(const model::Experiment& experiment, const model::Difference& difference) {
  const model::Reading* reading = reading_of(experiment, difference);
  if (const Floor floor = reading != nullptr ? floor_of(experiment, difference, *reading) : Floor(); floor.measured) {
    const Agreement agreement = judge_rounding(*reading, floor, narrowest_of(types_of(experiment)));
    return agreement != Agreement::rounding && difference.permuted ? Agreement::reordered : agreement;
  }
  const auto rounds = [&](const model::Reading& reading) { return is_rounding(experiment, reading, 0); };
  if (std::ranges::any_of(difference.readings, rounds)) return Agreement::rounding;
  if (difference.permuted) return Agreement::reordered;
  // A kernel that amplifies rounding so far cannot vouch for its output either way.
  const model::Difference* nudged = in_region(experiment.nudged, difference.region);
  const model::Reading* moved = nudged != nullptr ? reading_of(experiment, *nudged) : nullptr;
  const double allowed = std::max(std::min(kBeyondTolerance * narrowest_tolerance(experiment), kMostFromConditioning),
                                  moved != nullptr ? kBeyondNudge * moved->error : 0);
  if (reading != nullptr && is_rounding(experiment, *reading, allowed)) return Agreement::doubtful;
  const double written = std::max(difference.written, std::ranges::max(experiment.touched(difference.region)));
  const double flips = std::max(kFewFlips * written, nudged != nullptr ? kBeyondNudge * nudged->differing : 0);
  return reading == nullptr && narrowest_tolerance(experiment) > 0 && difference.differing <= flips
             ? Agreement::doubtful
             : Agreement::different;
}

Agreement agreement_of(const model::Experiment& experiment, const model::Trial& trial) {
  Agreement worst = Agreement::identical;
  for (const model::Difference& difference : trial.differences)
    worst = std::max(worst, agreement_of(experiment, difference));
  return worst;
}

bool output_holds(const model::Experiment& experiment, model::Swap swap) {
  const model::Trial* trial = entry_for(experiment.trials, swap);
  const bool atomics = experiment.traits[0].atomics || experiment.traits[1].atomics;
  return trial != nullptr && agreement_of(experiment, *trial) <= (atomics ? Agreement::reordered : Agreement::rounding);
}

}  // namespace cuwhy::explain
