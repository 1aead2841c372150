#include "explain/work/kernel_work.h"

#include <fmt/core.h>

#include "explain/amounts.h"
#include "explain/proof/counts.h"
#include "explain/proof/swaps.h"
#include "explain/work/agreement.h"
#include "explain/work/early_exits.h"
#include "model/names.h"
#include "model/topics/work.h"

namespace cuwhy::explain {
namespace {

using model::Cause;
using model::Doubt;
using Excuse = std::optional<model::Statement>;

// With more threads than this to a written word, as in a search, the output cannot vouch for each thread.
constexpr double kSparseOutput = 4096;
constexpr double kWordBytes = 4;
// Iterations that are joined in one launch share their loads and their indexing, but not their arithmetic.
constexpr double kLeastPartOfMoreWork = 0.1;

bool writes_densely(const model::Experiment& experiment, double threads) {
  double written = 0;
  for (const model::Writes& writes : experiment.writes) written += std::ranges::min(writes.touched);
  return written * kSparseOutput >= threads;
}

// The first that holds other data on each side, and is not the kernel's own state.
const model::Difference* other_input_of(const model::Experiment& experiment) {
  for (const model::Difference& input : experiment.inputs) {
    const bool own_state = std::ranges::count(experiment.writes, input.region, &model::Writes::region) > 0;
    if (agreement_of(experiment, input) != Agreement::rounding && (!own_state || input.permuted)) return &input;
  }
  return nullptr;
}

// Words of one region that a side does not write.
struct Gap {
  size_t side = 0;
  std::string name;
  double words = 0, of = 0;
  bool hidden = false;  // the right values were there already
  std::optional<Doubt> innocent;
};

class WorkJudge {
 public:
  WorkJudge(const Comparison& comparison, const KernelGroup& group, const model::Experiment& experiment,
            bool others_changed, bool inputs_began_alike)
      : comparison_(comparison),
        group_(group),
        experiment_(experiment),
        launch_(experiment_.other_launch()),
        other_(entry_for(experiment_.trials, launch_)),
        others_changed_(others_changed),
        inputs_began_alike_(inputs_began_alike) {}

  KernelWork judge() const {
    if (other_ == nullptr && turned_to_doubles(experiment_)) return {.doubt = state(Doubt::wider_elements)};
    if (!experiment_.refusal.empty()) return {.doubt = state(Doubt::refused, experiment_.refusal)};
    const bool new_code = (experiment_.all() & model::kCode) != 0;
    // The same code on another input, or on another problem, is no different work.
    if (!new_code && ((launch_ & model::kShape) == 0 || !experiment_.has_scalars)) return {};
    if (new_code && (launch_ & model::kCode) == 0) return {.doubt = state(Doubt::arguments_differ)};
    for (const model::Swap swap : {model::Swap{0}, launch_}) {
      if (entry_for(experiment_.trials, swap) == nullptr)
        return {.doubt = state(Doubt::replay_failed, failure_of(experiment_, fmt::format("try:{}", swap)))};
    }
    if (!output_holds(experiment_, 0)) return {.doubt = state(Doubt::replay_output_differs)};
    const std::optional<Gap> gap = largest_gap();
    if (!gap && output_holds(experiment_, launch_)) return judge_equal_outputs();
    if (!same_problem()) {
      if (!new_code || (!gap && output_holds(experiment_, launch_ & ~model::kScalars) && scalars_swappable()))
        return {};
      return {.doubt = differs_but(state(Doubt::other_arguments))};
    }
    if (const Excuse excuse = excuse_for_difference(gap)) return {.doubt = excuse};
    if (const auto shortfall = thread_shortfall(comparison_, group_)) return {skipped(*shortfall, gap)};
    return {gap ? unwritten(*gap) : differing()};
  }

 private:
  static model::Statement differs_but(model::Statement excuse) {
    return state(Doubt::output_differs_but, std::move(excuse));
  }

  bool scalars_swappable() const { return std::ranges::count(experiment_.units, model::kScalars) > 0; }

  // Scalars that differ and change neither side's output, nor what it writes, are padding, or tuning.
  bool same_problem() const {
    if ((experiment_.all() & model::kScalars) == 0) return true;
    return experiment_.scalars_idle && output_holds(experiment_, model::kScalars) &&
           output_holds(experiment_, experiment_.all() ^ model::kScalars);
  }

  KernelWork judge_equal_outputs() const {
    const auto needs_narrower_type = [&](const model::Difference& difference) {
      return !difference.permuted && exceeds_own_type(reading_of(experiment_, difference));
    };
    if (!std::ranges::all_of(experiment_.traits, &model::CodeTraits::known) &&
        std::ranges::any_of(other_->differences, needs_narrower_type))
      return {.doubt = differs_but(state(model::WorkFact::unread_code))};
    if (!experiment_.writes_found) return {.doubt = state(Doubt::poison_failed, failure_of(experiment_, "writes"))};
    if (experiment_.unsaved_variables) return {.doubt = state(Doubt::unsaved_variables)};
    if (writes_densely(experiment_, group_.before().shape().threads())) return {};
    if (const auto shortfall = thread_shortfall(comparison_, group_); shortfall && same_problem()) {
      const Excuse excuse = other_surroundings();
      return excuse ? KernelWork{.doubt = state(Doubt::fewer_threads_but, *excuse)}
                    : KernelWork{skipped(*shortfall, {})};
    }
    const bool counted = count_totals(experiment_, 0) && count_totals(experiment_, experiment_.all()) &&
                         experiment_.traits[kBefore].known;
    if (counted || spread(experiment_.program_times[kBefore], experiment_.program_times[kAfter]) < kOtherCount)
      return {};
    return {.doubt = state(Doubt::writes_too_little)};
  }

  std::optional<Gap> largest_gap() const {
    std::vector<Gap> gaps;
    for (const model::Writes& writes : experiment_.writes) {
      const size_t side = writes.missing[kBefore] > writes.missing[kAfter] ? kBefore : kAfter;
      if (writes.missing[side] <= 4 * writes.missing[1 - side]) continue;  // otherwise the writes moved
      Gap& gap = gaps.emplace_back(
          Gap{side, writes.name, 1.0 * writes.missing[side], 1.0 * writes.touched[1 - side],
              std::ranges::count(other_->differences, writes.region, &model::Difference::region) == 0});
      if (writes.missing_zeros[side] == writes.missing[side] && gap.hidden) gap.innocent = Doubt::unwritten_zeros;
      if (writes.touched[side] == 0 && experiment_.writes.size() > 1) gap.innocent = Doubt::unwritten_scratch;
    }
    // Words that are updated and not overwritten show only in the plain replay.
    for (const model::Difference& difference : gaps.empty() ? other_->differences : std::vector<model::Difference>()) {
      for (const size_t side : {kBefore, kAfter}) {
        const auto touched = experiment_.touched(difference.region);
        if (difference.left[side] == difference.differing &&
            touched[side] + (difference.differing + 1) / 2 <= touched[1 - side] &&
            agreement_of(experiment_, difference) == Agreement::different) {
          gaps.push_back({side, difference.name, 1.0 * (touched[1 - side] - touched[side]), 1.0 * touched[1 - side]});
        }
      }
    }
    if (gaps.empty()) return {};
    return *std::ranges::max_element(gaps, {}, [](const Gap& gap) { return std::pair(!gap.innocent, gap.words); });
  }

  // Why what this kernel no longer does may be done elsewhere, or may be meant for another input.
  Excuse other_surroundings() const {
    if (others_changed_) return state(Doubt::others_may_take_over);
    if (!experiment_.inputs_compared || !experiment_.writes_found) return state(Doubt::inputs_not_compared);
    if (!experiment_.same_sizes) return state(Doubt::other_buffer_sizes);
    const model::Difference* input = inputs_began_alike_ ? nullptr : other_input_of(experiment_);
    return input != nullptr ? Excuse(state(Doubt::other_input, input->name)) : Excuse();
  }

  // In a pool, an array can shrink from doubles to floats or halves while its allocation keeps its size.
  bool fits_narrower_type(const Gap& gap) const {
    const double ratio = gap.of / std::max(gap.of - gap.words, 1.0);
    return experiment_.traits[kBefore].types != experiment_.traits[kAfter].types &&
           std::min(spread(ratio, 2), spread(ratio, 4)) < kSameCount;
  }

  Excuse excuse_for_difference(const std::optional<Gap>& gap) const {
    if (gap && gap->innocent) return state(*gap->innocent, gap->side, gap->name);
    if (const Excuse excuse = other_surroundings()) return differs_but(*excuse);
    if (const KernelGroup* reader =
            reads_a_new_layout(comparison_, {static_cast<size_t>(&group_ - comparison_.groups.data())}))
      return differs_but(state(Doubt::new_reader, model::kernel_named(reader->after().name)));
    const bool other_values = std::ranges::any_of(other_->differences, [&](const model::Difference& difference) {
      const auto [fewer, more] = std::ranges::minmax(experiment_.touched(difference.region));
      return difference.differing > more - fewer && agreement_of(experiment_, difference) > Agreement::rounding;
    });
    if (other_values && gap && fits_narrower_type(*gap)) return differs_but(state(Doubt::narrower_type));
    const model::Shape& before = group_.before().shape();
    const model::Shape& after = group_.after().shape();
    const model::Reading* reading = gap ? nullptr : reading_of(experiment_, worst_difference());
    const bool invalid = reading != nullptr && reading->invalid[0] + reading->invalid[1] > 0;
    if (other_values && !invalid && (before.grid != after.grid || before.block != after.block))
      return differs_but(state(Doubt::depends_on_shape));
    const Agreement agreement = agreement_of(experiment_, *other_);
    if (gap || agreement == Agreement::different) return {};
    return agreement == Agreement::reordered ? state(Doubt::other_order) : differs_but(state(Doubt::within_rounding));
  }

  const model::Difference& worst_difference() const {
    return *std::ranges::max_element(other_->differences, {}, [&](const model::Difference& difference) {
      return std::pair(agreement_of(experiment_, difference), difference.differing);
    });
  }

  model::Finding accusation(Cause cause, std::optional<size_t> side, model::Statement headline,
                            model::Statements facts) const {
    facts.push_back(state(model::Detail::replayed_launch,
                          model::kTime(experiment_.program_times[kBefore], experiment_.program_times[kAfter])));
    return {.cause = cause,
            .evidence = model::Evidence::proven,
            .headline = std::move(headline),
            .facts = std::move(facts),
            .advice = side ? std::optional(state(model::Advice::mend_first, *side, cause != Cause::output_differs))
                           : std::nullopt,
            .kernels = {group_.after().name},
            .counters = counter_rows(experiment_, {0, experiment_.all()}),
            .broken = side ? broken_on(*side) : model::Broken::unknown};
  }

  static model::Amount part_of(const Gap& gap) {
    return model::kPercent(100 * gap.words / std::max(gap.of, gap.words));
  }

  model::Finding skipped(const Shortfall& shortfall, const std::optional<Gap>& gap) const {
    model::Statements facts = shortfall.facts;
    if (gap) facts.insert(facts.begin() + 1, state(model::Detail::leaves_unwritten, part_of(*gap), gap->name));
    if (!gap && output_holds(experiment_, launch_))
      facts.insert(facts.begin() + 1, state(model::Detail::same_output_by_luck));
    model::Finding finding = accusation(
        Cause::skipped_work, shortfall.side,
        state(model::Headline::skips_work, model::kPercent(100 * (1 - shortfall.working / shortfall.should_work))),
        std::move(facts));
    finding.evidence = model::Evidence::measured;
    if (shortfall.location) {
      finding.locations = {*shortfall.location};
      finding.locations[0].text = comparison_.side(shortfall.side).side.source_of(shortfall.location->frame);
    }
    return finding;
  }

  model::Finding unwritten(const Gap& gap) const {
    model::Statements facts{
        state(model::Detail::only_one_writes, 1 - gap.side, model::kBytes(kWordBytes * gap.words), gap.name)};
    if (gap.hidden) facts.push_back(state(model::Detail::stale_values_hide_it));
    return accusation(Cause::unwritten_output, gap.side, state(model::Headline::unwritten_output, part_of(gap)),
                      std::move(facts));
  }

  model::Finding differing() const {
    constexpr double kLeastErrorShown = 1e-5;
    const model::Difference& difference = worst_difference();
    const model::Reading* reading = reading_of(experiment_, difference);
    const bool has_error = reading != nullptr && reading->error > kLeastErrorShown;
    const model::Statement fact =
        state(model::Detail::words_differ, model::kCount(difference.differing),
              model::kCount(std::max(difference.written, std::ranges::max(experiment_.touched(difference.region)))),
              difference.name, has_error ? std::optional(model::kNumber(100 * reading->error)) : std::nullopt,
              has_error ? reading->type : "");
    const model::Statements facts = reading == nullptr || reading->elements == 0
                                        ? model::Statements{fact}
                                        : describe_error(*reading, floor_of(experiment_, difference, *reading),
                                                         narrowest_of(types_of(experiment_)));
    if (reading == nullptr || reading->invalid[kBefore] == reading->invalid[kAfter])
      return accusation(Cause::output_differs, {}, state(model::Headline::other_results), facts);
    const size_t side = reading->invalid[kBefore] > reading->invalid[kAfter] ? kBefore : kAfter;
    return accusation(Cause::output_differs, side,
                      state(model::Headline::invalid_results, model::kCount(reading->invalid[side])), facts);
  }

  const Comparison& comparison_;
  const KernelGroup& group_;
  const model::Experiment& experiment_;
  model::Swap launch_;
  const model::Trial* other_;
  bool others_changed_, inputs_began_alike_;
};

}  // namespace

bool turned_to_doubles(const model::Experiment& experiment) {
  const auto has_doubles = [&](size_t side) { return std::ranges::count(experiment.traits[side].types, "f64") > 0; };
  return !experiment.same_sizes && experiment.traits[kBefore].known && !has_doubles(kBefore) && has_doubles(kAfter);
}

bool outputs_settle_the_work(const model::Experiment& experiment, double threads) {
  const auto is_whole = [](const model::Writes& writes) { return writes.missing == std::array<uint64_t, 2>{}; };
  return output_holds(experiment, experiment.other_launch()) && std::ranges::all_of(experiment.writes, is_whole) &&
         writes_densely(experiment, threads);
}

bool may_do_more_at_once(const KernelGroup& group, const model::Experiment& experiment) {
  const auto before = count_totals(experiment, 0), after = count_totals(experiment, experiment.all());
  if (!before || !after) return true;
  const double fewer = std::log(group.cost[kBefore].count / group.cost[kAfter].count);
  return !group.same_count() && std::log(after->threads / before->threads) / fewer > kLeastPartOfMoreWork;
}

bool wants_first_launches(const model::Experiment& experiment) {
  return (experiment.other_launch() & model::kCode) != 0 && other_input_of(experiment) != nullptr &&
         !outputs_settle_the_work(experiment, 0);
}

const KernelGroup* reads_a_new_layout(const Comparison& comparison, const std::set<size_t>& writers) {
  for (size_t index = 0; index < comparison.groups.size(); ++index) {
    const model::Experiment* seen =
        writers.contains(index) ? nullptr : comparison.experiment_on(comparison.groups[index]);
    if (seen == nullptr || (seen->all() & model::kCode) == 0 || output_holds(*seen, seen->other_launch())) continue;
    const auto given = [&](const model::Difference& input) {
      return seen->touched(input.region) == std::array<uint64_t, 2>{} &&
             agreement_of(*seen, input) != Agreement::rounding;
    };
    if (std::ranges::any_of(seen->inputs, given)) return &comparison.groups[index];
  }
  return nullptr;
}

// A wrong kernel spoils its own later inputs, so its first launches speak first.
KernelWork check_kernel(const Comparison& comparison, const KernelGroup& group, bool others_changed) {
  const model::Experiment& typical = *comparison.experiment_on(group);
  const auto first = std::ranges::find_if(comparison.recording.experiments, [&](const model::Experiment& experiment) {
    return experiment.of_first_launches && experiment.symbols == typical.symbols;
  });
  bool began_alike = false;
  if (first != comparison.recording.experiments.end()) {
    if (KernelWork work = WorkJudge(comparison, group, *first, others_changed, false).judge(); work.fault) return work;
    began_alike = first->inputs_compared && first->writes_found && other_input_of(*first) == nullptr;
  }
  return WorkJudge(comparison, group, typical, others_changed, began_alike).judge();
}

}  // namespace cuwhy::explain
