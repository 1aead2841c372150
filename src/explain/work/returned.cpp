#include "explain/work/returned.h"

#include <algorithm>
#include <cmath>

#include "explain/work/rounding.h"
#include "model/callables.h"
#include "model/topics/calls.h"

namespace cuwhy::explain {
namespace {

using model::CallFact;

// Neither is set for an array that agrees.
struct ArrayWork {
  std::optional<model::Finding> fault;
  std::optional<model::Statement> doubt;
  model::Statements error;  // that goes with the doubt
};

// A complex number is judged by its parts.
std::string part_type(const std::string& type) { return type == "c64" ? "f32" : type == "c128" ? "f64" : type; }

class ReturnedJudge {
 public:
  explicit ReturnedJudge(const model::Returned& returned)
      : returned_(returned), output_(returned.output), name_(output_.difference.name) {
    // The caller sees the order of the elements.
    output_.difference.permuted = false;
    for (model::Reading& reading : output_.difference.readings) reading.moments = HUGE_VAL;
    // The arguments' narrowest type comes with the floors. An array of fp8 is read as f16.
    for (const model::Difference& floor : output_.floors) add_type(floor.nudged_as);
    add_type(part_type(returned.tensors[kBefore].type));
    narrowest_ = narrowest_of(types_);
    for (const model::Reading& reading : output_.difference.readings) add_type(reading.type);
  }

  ArrayWork judge() const {
    if (!returned_.refusal.empty()) return {.doubt = state(CallFact::not_compared, name_, returned_.refusal)};
    if (returned_.tensors[kBefore] != returned_.tensors[kAfter]) return judge_kinds();
    // What the after side's own errors do to its floors must not clear it.
    model::Output by_before = output_;
    std::erase_if(by_before.floors, [](const model::Difference& floor) { return floor.region != kBefore; });
    if (agreement_of(by_before, types_) <= Agreement::rounding && !may_be_tf32(by_before)) return {};

    const model::Statements error = describe_error(by_before, types_);
    if (const std::optional<size_t> side = varying_side())
      return {.doubt = state(CallFact::varies_by_itself, name_, *side), .error = error};
    const bool left = output_.difference.left != std::array<uint64_t, 2>{};
    if (const std::string type = left ? "" : lowered_to(by_before); !type.empty())
      return {.doubt = state(CallFact::lowered_precision, name_, narrowest_, type), .error = error};
    if (agreement_of(output_, types_) != Agreement::different)
      return {.doubt = state(CallFact::near_rounding, name_), .error = error};
    return {.fault = other_values(error)};
  }

 private:
  void add_type(const std::string& type) {
    if (tolerance_of(type) > 0) types_.push_back(type);
  }

  ArrayWork judge_kinds() const {
    const auto& [before, after] = returned_.tensors;
    const auto fault = [](model::Statement headline) {
      return ArrayWork{model::Finding{.cause = model::Cause::output_differs,
                                      .headline = std::move(headline),
                                      .advice = state(CallFact::same_signature)}};
    };
    if (after.type.empty() && output_.certain) return fault(state(CallFact::not_given, name_));
    if (before.type.empty() || after.type.empty())
      return {.doubt = state(CallFact::given_by_one, name_, before.type.empty())};
    const double coarseness = tolerance_of(part_type(before.type));
    if (before.sizes != after.sizes || (coarseness > 0 && tolerance_of(part_type(after.type)) > coarseness))
      return fault(state(CallFact::other_tensor, name_, before, after));
    return {.doubt = state(CallFact::other_type, name_, before.type, after.type)};
  }

  // As with a generator of its own, or a race.
  std::optional<size_t> varying_side() const {
    for (const model::Difference& floor : output_.floors) {
      if (floor.nudged_as.empty() && agreement_of({.difference = floor}, types_) == Agreement::different)
        return floor.region == kBefore ? kBefore : kAfter;
    }
    return {};
  }

  // A long sum in f32 has a floor of many last places, and the room that is left above that would hold TF32's error.
  bool may_be_tf32(const model::Output& output) const {
    constexpr double kLeastOfTf32 = 5e-5;  // rounding one value to it gives 2e-4
    constexpr double kOtherOrder = 30;     // in floors
    const model::Reading* seen = reading_among(output.difference, types_);
    return narrowest_ == "f32" && seen != nullptr &&
           seen->rms > std::max(kLeastOfTf32, kOtherOrder * floor_of(output.floors, *seen, narrowest_).rms);
  }

  // The next narrower type whose rounding would explain the error, if one does.
  std::string lowered_to(const model::Output& output) const {
    constexpr double kSingleOverDouble = 0x1p29, kTf32OverSingle = 0x1p13;
    constexpr double kBeyondTf32 = 1.5e-3;  // twice its last place, as a root mean square
    const model::Reading* seen = reading_among(output.difference, types_);
    if (seen == nullptr) return {};
    const Floor floor = floor_of(output.floors, *seen, narrowest_);
    const auto rounds_in = [&](std::string_view type, double coarser) {
      const Floor scaled{floor.rms * coarser, floor.error * coarser, floor.invalid, floor.measured};
      return judge_rounding(*seen, scaled, type) == Agreement::rounding;
    };
    if (narrowest_ == "f64") return rounds_in("f32", kSingleOverDouble) ? "f32" : "";
    if (narrowest_ != "f32") return {};
    if (rounds_in("tf32", kTf32OverSingle)) return "tf32 or f16";
    return !rounds_in("bf16", 1) ? "" : seen->rms < kBeyondTf32 ? "tf32 or f16" : "bf16";
  }

  model::Finding other_values(const model::Statements& error) const {
    const model::Difference& difference = output_.difference;
    const model::Reading* seen = reading_among(difference, types_);
    model::Finding finding{.cause = model::Cause::output_differs,
                           .headline = state(CallFact::other_values, name_),
                           .facts = error,
                           .advice = state(CallFact::check_reference)};
    if (difference.left[kAfter] > 0) {
      finding.cause = model::Cause::unwritten_output;
      finding.headline = state(CallFact::changed_by_one, name_, kBefore);
      finding.advice = state(CallFact::write_anew);
    } else if (difference.left[kBefore] > 0) {
      finding.headline = state(CallFact::changed_by_one, name_, kAfter);
    } else if (seen != nullptr && (seen->invalid[kBefore] == 0) != (seen->invalid[kAfter] == 0)) {
      const size_t side = seen->invalid[kAfter] > 0 ? kAfter : kBefore;
      finding.headline = state(CallFact::non_finite, name_, model::kCount(seen->invalid[side]));
      finding.advice = state(CallFact::write_all);
      finding.broken = broken_on(side);
      if (seen->far == seen->invalid[side]) {
        finding.facts = {state(CallFact::first_non_finite, model::kCount(seen->first), model::kCount(seen->elements),
                               seen->period > 0 ? std::optional(model::kCount(seen->period)) : std::nullopt)};
      }
    }
    return finding;
  }

  const model::Returned& returned_;
  model::Output output_;
  std::string name_, narrowest_;
  std::vector<std::string> types_;
};

// If the after side runs a single kernel of the user's own, and nothing else.
void name_only_kernel(const SideView& side, model::Finding& finding) {
  if (side.kernels.size() != 1) return;
  const KernelView& kernel = side.kernels.begin()->second;
  if (!kernel.library.empty() && kernel.library != "Triton") return;
  finding.kernels = {kernel.name};
  const auto use = std::ranges::find(side.uses, &kernel, &Use::kernel);
  if (use != side.uses.end()) finding.locations = side.paths.locate(side.paths.of_site(use->site), kAfter);
}

// Arrays that differ together are one finding, which is about the first.
Fault returned_fault(const Comparison& comparison, const std::vector<ArrayWork>& works) {
  const std::vector<model::Returned>& all = comparison.recording.returned;
  const size_t first =
      std::ranges::find_if(works, [](const ArrayWork& work) { return work.fault.has_value(); }) - works.begin();
  const model::Difference& difference = all[first].output.difference;
  model::Finding finding = *works[first].fault;
  std::vector<std::string> others;
  bool agreed_so_far = true;
  for (size_t index = 0; index < all.size(); ++index) {
    const model::Difference& each = all[index].output.difference;
    if (index > first && works[index].fault && each.region == difference.region) others.push_back(each.name);
    if (each.region < difference.region && works[index].doubt) agreed_so_far = false;
  }
  if (all[first].perturbed && agreed_so_far) {
    const auto round = std::min(static_cast<model::Round>(difference.region), model::Round::new_objects);
    finding.facts.insert(finding.facts.begin(), state(CallFact::only_when_perturbed, round));
    if (finding.advice->is(CallFact::check_reference)) finding.advice = state(CallFact::bind_constants);
  }
  if (!others.empty()) finding.facts.push_back(state(CallFact::also_differ, others));
  if (finding.broken != model::Broken::before) name_only_kernel(comparison.after, finding);
  Fault fault{std::move(finding)};
  for (size_t index = 0; index < comparison.groups.size(); ++index) {
    if (!comparison.groups[index].unchanged() || comparison.groups[index].moved) fault.groups.push_back(index);
  }
  return fault;
}

}  // namespace

WorkCheck check_returned(const Comparison& comparison) {
  const std::vector<model::Returned>& all = comparison.recording.returned;
  std::vector<ArrayWork> works;
  works.reserve(all.size());
  for (const model::Returned& returned : all) works.push_back(ReturnedJudge(returned).judge());
  if (std::ranges::any_of(works, [](const ArrayWork& work) { return work.fault.has_value(); }))
    return {{returned_fault(comparison, works)}, {}, model::Work::different, state(model::Note::different_work)};

  const auto unchecked = [](const model::Statement& doubt) {
    return WorkCheck{.summary = state(model::Note::work_unchecked, doubt)};
  };
  if (all.empty()) return unchecked(state(CallFact::nothing_returned));
  for (size_t index = 0; index < works.size(); ++index) {
    if (!works[index].doubt) continue;
    WorkCheck check = unchecked(*works[index].doubt);
    if (!works[index].error.empty())
      check.notes.push_back(state(CallFact::with_error, all[index].output.difference.name, works[index].error[0]));
    return check;
  }
  WorkCheck same{.work = model::Work::same, .summary = state(model::Note::same_work)};
  if (std::ranges::any_of(all, &model::Returned::perturbed)) return same;
  if (comparison.before.left_the_gpu_idle() != comparison.after.left_the_gpu_idle())
    return unchecked(state(CallFact::may_be_cached, comparison.after.left_the_gpu_idle()));
  same.notes.push_back(state(CallFact::nothing_perturbed));
  return same;
}

}  // namespace cuwhy::explain
