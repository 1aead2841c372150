#include "explain/work/stretch_work.h"

#include "explain/work/kernel_work.h"
#include "explain/work/printed.h"
#include "explain/work/rounding.h"
#include "model/names.h"
#include "model/topics/work.h"

namespace cuwhy::explain {
namespace {

using model::WorkFact;
using StretchState = StretchWork::State;

// What one stretch leaves undone, the next few launches may do.
constexpr size_t kNearbyAnchors = 8;

std::vector<std::string> types_in(const FoundStretch& stretch, const model::StretchOutcome& outcome) {
  std::set<std::string> types(outcome.types.begin(), outcome.types.end());
  // Memory does not tell the two 16-bit types apart as surely as an operator does.
  const std::set<std::string>& declared = stretch.declared_types;
  if (declared.contains("f16") != declared.contains("bf16")) types.erase(declared.contains("f16") ? "bf16" : "f16");
  for (const std::string& type : declared) {
    if (tolerance_of(type) > 0) types.insert(type);
  }
  if (outcome.unread_code) types.insert({"f32", "bf16"});
  // A library may choose TF32, Winograd or an FFT, which err like the next narrower type.
  for (const auto& kernels : stretch.kernels) {
    if (std::ranges::all_of(
            kernels, [](const KernelView* kernel) { return kernel->library.empty() || kernel->library == "PyTorch"; }))
      continue;
    if (types.contains("f32")) types.insert("tf32");
  }
  return {types.begin(), types.end()};
}

class StretchJudge {
 public:
  StretchJudge(const Comparison& comparison, const FoundStretch& stretch, StepCounts step_counts)
      : comparison_(comparison), stretch_(stretch), step_counts_(step_counts) {}

  StretchWork judge() {
    if (stretch_.in_graph) return {.doubt = state(WorkFact::in_graph)};
    if (stretch_.autotuned) return {.doubt = state(WorkFact::autotuned)};
    if (stretch_.length() > kLongestStretch)
      return {.doubt = state(WorkFact::too_long, model::kCount(stretch_.length()), model::kCount(kLongestStretch))};
    bool shown = false, made = false;
    work_.state = StretchState::same;
    for (const model::Stretch& seen : comparison_.recording.stretches) {
      // The second occurrence is optional. It is there for a first whose input is too plain, such as zeros.
      if (seen.symbols != stretch_.symbols || (seen.occurrence > 0 && !seen.outcome.refusal.empty())) continue;
      const model::StretchOutcome& outcome = seen.outcome;
      if (!outcome.refusal.empty()) return {.doubt = state(model::Doubt::refused, outcome.refusal)};
      const std::vector<std::string> types = types_in(stretch_, outcome);
      const model::Output* worst = worst_of(outcome, types);
      const Agreement agreement = worst != nullptr ? agreement_of(*worst, types) : Agreement::identical;
      if (agreement > Agreement::rounding) return differing(seen, *worst, types);

      const auto needs_narrower_type = [&](const model::Output& output) {
        return exceeds_own_type(reading_among(output.difference, types));
      };
      if (outcome.unread_code && std::ranges::any_of(outcome.outputs, needs_narrower_type))
        return excused(StretchState::unknown, state(WorkFact::unread_code));
      if (!outcome.faithful) return {.doubt = state(WorkFact::unfaithful)};
      for (const size_t side : kSides) {
        if (outcome.uncompared[side] > 0) return {.doubt = state(WorkFact::uncompared_output, side)};
      }
      if (!outcome.alike_inputs) work_.state = StretchState::made_good;
      made = true;
      shown = shown || !std::ranges::all_of(outcome.outputs, &model::Output::blank);
    }
    if (shown) return work_;
    return {.doubt = state(made                      ? WorkFact::nothing_to_compare
                           : stretch_.only_recounted ? WorkFact::other_iterations
                                                     : WorkFact::not_replayed)};
  }

 private:
  static const model::Output* worst_of(const model::StretchOutcome& outcome, FloatTypes types) {
    const auto found = std::ranges::max_element(outcome.outputs, {}, [&](const model::Output& output) {
      return std::tuple(agreement_of(output, types), output.certain, !output.healed, output.difference.differing);
    });
    return found != outcome.outputs.end() ? &*found : nullptr;
  }

  bool is_one_sided() const { return stretch_.symbols[kBefore].empty() || stretch_.symbols[kAfter].empty(); }

  static StretchWork excused(StretchState found, model::Statement excuse) {
    return {.state = found, .doubt = state(model::Doubt::output_differs_but, std::move(excuse))};
  }

  // A library draws its random numbers by generators that its code gives away. The program's own kernel may use any.
  bool may_be_seeded(const model::StretchOutcome& outcome) const {
    return std::ranges::any_of(stretch_.kernels, [&](const auto& kernels) {
      return std::ranges::any_of(kernels, [&](const KernelView* kernel) {
        return kernel->library.empty() && std::ranges::count(outcome.with_scalars, kernel->symbol) > 0;
      });
    });
  }

  static bool repeats_itself(const model::StretchOutcome& repeat, FloatTypes types) {
    const model::Output* worst = worst_of(repeat, types);
    return repeat.refusal.empty() && (worst == nullptr || agreement_of(*worst, types) <= Agreement::rounding);
  }

  // A kernel that was dropped is missed unless its stretch clears it, which an unseeded program's cannot.
  StretchWork spoiled(const model::Stretch& seen, FloatTypes types) const {
    StretchWork work = excused(StretchState::spoiled, state(WorkFact::other_inputs));
    work.wants_repeat = seen.repeats.empty() && stretch_.symbols[kAfter].empty() &&
                        std::ranges::any_of(stretch_.groups, [&](size_t index) {
                          return comparison_.groups[index].one_sided() && comparison_.groups[index].library().empty();
                        });
    work.unseeded = std::ranges::any_of(seen.repeats, [&](const model::StretchOutcome& repeat) {
      return repeat.refusal.empty() && !repeats_itself(repeat, types);
    });
    return work;
  }

  StretchWork differing(const model::Stretch& seen, const model::Output& output, FloatTypes types) const {
    using model::Doubt;
    const model::StretchOutcome& outcome = seen.outcome;
    const auto& [before, after] = outcome.reads_only_shared;
    // One that reads less than the other, and only what that reads too, has left something out. Later in the program
    // the sides may be out of step instead, and then an array's old values look like such an input.
    const bool left_out =
        (before || after) && outcome.shares_input && seen.occurrence == 0 && !is_one_sided() && !stretch_.reordered;
    if (!(before && after) && !left_out) return spoiled(seen, types);
    if (!outcome.faithful) return {.doubt = state(WorkFact::unfaithful)};
    if (outcome.random) return excused(StretchState::unknown, state(WorkFact::draws_random_numbers));
    const Agreement agreement = agreement_of(output, types);
    if (agreement == Agreement::reordered) return {.doubt = state(Doubt::other_order)};
    if (agreement == Agreement::doubtful) return excused(StretchState::unknown, state(Doubt::within_rounding));
    if (step_counts_ == StepCounts::other || (step_counts_ == StepCounts::unknown && output.reader.empty()))
      return excused(StretchState::unknown, state(WorkFact::other_steps));
    if (stretch_.only_recounted) return excused(StretchState::differs, state(WorkFact::other_iterations));
    // Clearing an array at the end of a step does the same as clearing it at the beginning of the next.
    if (stretch_.reordered && output.reader.empty())
      return excused(StretchState::unknown, state(WorkFact::at_another_time));
    if (!output.certain) return excused(StretchState::unknown, state(WorkFact::may_be_scratch));
    if (output.healed) return excused(StretchState::unknown, state(WorkFact::made_good_later));
    if (output.reader.empty() && host_may_take_over(output, types))
      return excused(StretchState::unknown, state(WorkFact::host_may_make_good));
    if (may_be_seeded(outcome) && (seen.repeats.empty() || !std::ranges::all_of(seen.repeats, [&](const auto& repeat) {
                                     return repeats_itself(repeat, types);
                                   }))) {
      StretchWork work = excused(StretchState::unknown, state(WorkFact::varies_by_itself, !seen.repeats.empty()));
      work.wants_repeat = seen.repeats.empty();
      return work;
    }
    return {.state = StretchState::differs, .fault = accusation(output, types), .rescaled = is_rescaled(output, types)};
  }

  // Of an output that only the host is seen to read, or nobody.
  bool host_may_take_over(const model::Output& output, FloatTypes types) const {
    using enum model::PrintedComparison::Outcome;
    const auto printed = compare_printed(comparison_.recording).outcome;
    if (is_one_sided()) return printed != differ;
    return printed == agree && (is_rescaled(output, types) || comparison_.host_code.clear);
  }

  static bool is_rescaled(const model::Output& output, FloatTypes types) {
    constexpr double kLargeFactor = 0.25, kNearlyAllOfIt = 0.99;
    const model::Reading* reading = reading_among(output.difference, types);
    return reading != nullptr && std::abs(reading->bias) > kLargeFactor && reading->moments > 0 &&
           (reading->bias < 0 ? -reading->bias / (1 + reading->bias + 1e-9) : reading->bias) >=
               kNearlyAllOfIt * reading->rms;
  }

  std::vector<std::string> costliest_first(size_t side) const {
    std::vector<const KernelView*> kernels = stretch_.kernels[side];
    std::ranges::stable_sort(kernels, std::greater(), [](const KernelView* kernel) { return kernel->cost.time; });
    return names_of(kernels).names;
  }

  model::Finding accusation(const model::Output& output, FloatTypes types) const {
    const size_t shown = stretch_.kernels[kAfter].empty() ? kBefore : kAfter;
    model::Finding finding{.cause = model::Cause::output_differs,
                           .evidence = model::Evidence::proven,
                           .headline = state(model::Headline::other_results),
                           .facts = describe_error(output, types),
                           .kernels = costliest_first(shown)};
    const model::Difference& difference = output.difference;
    const model::Reading* reading = reading_among(difference, types);
    const size_t idle = difference.left[kBefore] > difference.left[kAfter] ? kBefore : kAfter;
    // Some words of any output hold what they held before, by chance.
    // And an update in place that adds nothing leaves all of them.
    constexpr double kBeyondChance = 0.01;
    const double far_part = reading != nullptr ? 1.0 * reading->far / std::max<uint64_t>(reading->elements, 1)
                                               : 1.0 * difference.differing / std::max<uint64_t>(difference.written, 1);
    const double left_part = 1.0 * difference.left[idle] / std::max<uint64_t>(difference.written, 1);
    if (stretch_.kernels[1 - shown].empty()) {
      finding.headline = state(WorkFact::dropped_stretch, shown);
    } else if (difference.left[idle] > 4 * difference.left[1 - idle] && left_part >= far_part / 2 &&
               left_part < 1 - kBeyondChance && (left_part > kBeyondChance || far_part < kBeyondChance)) {
      finding.cause = model::Cause::unwritten_output;
      finding.headline = state(model::Headline::unwritten_output, model::kPercent(100 * left_part));
      finding.broken = broken_on(idle);
      finding.kernels = costliest_first(idle);
    } else if (reading != nullptr && reading->invalid[kBefore] != reading->invalid[kAfter]) {
      const size_t side = reading->invalid[kBefore] > reading->invalid[kAfter] ? kBefore : kAfter;
      finding.headline = state(model::Headline::invalid_results, model::kCount(reading->invalid[side]));
      finding.broken = broken_on(side);
    }
    finding.facts.insert(finding.facts.begin(), state(WorkFact::stretch, names_of(stretch_.kernels[kBefore]),
                                                      names_of(stretch_.kernels[kAfter])));
    if (!output.reader.empty())
      finding.facts.push_back(
          state(WorkFact::read_by, model::kernel_named(model::demangle(output.reader)), difference.name));
    const CallPaths& paths = comparison_.side(shown).paths;
    if (!stretch_.sites[shown].empty())
      finding.locations = paths.locate(paths.of_site(stretch_.sites[shown][0]), shown);
    return finding;
  }

  const Comparison& comparison_;
  const FoundStretch& stretch_;
  StepCounts step_counts_;
  StretchWork work_;
};

}  // namespace

bool can_be_replayed(const FoundStretch& stretch) {
  return !stretch.in_graph && !stretch.autotuned && stretch.length() <= kLongestStretch && !stretch.occurrences.empty();
}

std::vector<StretchWork> check_stretches(const Comparison& comparison, const FoundStretches& found) {
  std::vector<StretchWork> works;
  works.reserve(found.all.size());
  for (const FoundStretch& stretch : found.all)
    works.push_back(StretchJudge(comparison, stretch, found.step_counts).judge());
  bool accused = false;
  for (size_t index = 0; index < works.size(); ++index) {
    StretchWork& work = works[index];
    if (!work.fault) continue;
    bool made_good = reads_a_new_layout(comparison, found.all[index].groups) != nullptr;
    for (size_t later = index + 1; later < works.size(); ++later) {
      const bool near = found.all[later].position - found.all[index].position <= kNearbyAnchors;
      made_good |= !found.all[later].only_recounted && works[later].may_compensate() && (near || work.rescaled);
    }
    if (made_good || accused) {
      work.fault.reset();
      work.doubt =
          state(model::Doubt::output_differs_but, state(accused ? WorkFact::other_inputs : WorkFact::made_good_later));
    }
    accused = accused || work.fault;
  }
  return works;
}

}  // namespace cuwhy::explain
