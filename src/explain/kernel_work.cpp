#include "explain/kernel_work.h"

#include <fmt/core.h>

#include "explain/agreement.h"
#include "explain/amounts.h"
#include "explain/counts.h"
#include "explain/early_exits.h"
#include "explain/swaps.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// With more threads than this to a written word, as in a search, the output cannot vouch for each thread.
constexpr double kSparseOutput = 4096;
constexpr double kWordBytes = 4;

std::string percent_phrase(double part) { return part < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * part); }

// Words of one region that a side does not write.
struct Gap {
  size_t side = 0;
  std::string name;
  double words = 0, of = 0;
  bool hidden = false;  // the right values were there already
  std::string innocent;
};

class WorkJudge {
 public:
  WorkJudge(const Comparison& comparison, const KernelGroup& group)
      : comparison_(comparison),
        group_(group),
        experiment_(*comparison.experiment_on(group)),
        launch_(experiment_.other_launch()),
        other_(entry_for(experiment_.trials, launch_)) {}

  KernelWork judge() const {
    if (!experiment_.refusal.empty()) return {.doubt = experiment_.refusal};
    const bool new_code = (experiment_.all() & model::kCode) != 0;
    // The same code on another input, or on another problem, is no different work.
    if (!new_code && ((launch_ & model::kShape) == 0 || !experiment_.has_scalars)) return {};
    if (new_code && (launch_ & model::kCode) == 0) return {.doubt = "its arguments do not correspond"};
    for (const model::Swap swap : {model::Swap{0}, launch_}) {
      if (entry_for(experiment_.trials, swap) == nullptr)
        return {.doubt = "in a replay, " + failure_or_unknown(fmt::format("try:{}", swap))};
    }
    if (!output_holds(experiment_, 0))
      return {.doubt = "its replay does not give the output that it gave in the program"};
    const std::optional<Gap> gap = largest_gap();
    if (!gap && output_holds(experiment_, launch_)) return judge_equal_outputs();
    if (!same_problem()) {
      if (!new_code || (!gap && output_holds(experiment_, launch_ & ~model::kScalars) && scalars_swappable()))
        return {};
      return {.doubt = "its output differs, but so do its arguments"};
    }
    if (const std::string excuse = excuse_for_difference(gap); !excuse.empty()) return {.doubt = excuse};
    if (const auto shortfall = thread_shortfall(comparison_, group_)) return {skipped(*shortfall, gap)};
    return {gap ? unwritten(*gap) : differing()};
  }

 private:
  std::string failure_or_unknown(const std::string& step) const {
    const std::string reason = failure_of(experiment_, step);
    return reason.empty() ? "a step was left out after earlier failures" : reason;
  }

  bool scalars_swappable() const { return std::ranges::count(experiment_.units, model::kScalars) > 0; }

  // Scalars that differ and change neither side's output, nor what it writes, are padding, or tuning.
  bool same_problem() const {
    if ((experiment_.all() & model::kScalars) == 0) return true;
    return experiment_.scalars_idle && output_holds(experiment_, model::kScalars) &&
           output_holds(experiment_, experiment_.all() ^ model::kScalars);
  }

  KernelWork judge_equal_outputs() const {
    if (!experiment_.writes_found) return {.doubt = "with its output poisoned, " + failure_or_unknown("writes")};
    if (experiment_.unsaved_variables) return {.doubt = "the variables that it may write were not captured"};
    double written = 0;
    for (const model::Writes& writes : experiment_.writes) written += std::ranges::min(writes.touched);
    if (written * kSparseOutput >= group_.before().shape().threads()) return {};
    if (const auto shortfall = thread_shortfall(comparison_, group_); shortfall && same_problem()) {
      const std::string excuse = other_surroundings();
      return excuse.empty() ? KernelWork{skipped(*shortfall, {})}
                            : KernelWork{.doubt = "fewer of its threads work, but " + excuse};
    }
    const bool counted = count_totals(experiment_, 0) && count_totals(experiment_, experiment_.all()) &&
                         experiment_.traits[kBefore].known;
    if (counted || spread(experiment_.program_times[kBefore], experiment_.program_times[kAfter]) < kOtherCount)
      return {};
    return {.doubt =
                "it writes too little to show that every thread does its part, and its instructions were not counted"};
  }

  std::optional<Gap> largest_gap() const {
    std::vector<Gap> gaps;
    for (const model::Writes& writes : experiment_.writes) {
      const size_t side = writes.missing[kBefore] > writes.missing[kAfter] ? kBefore : kAfter;
      if (writes.missing[side] <= 4 * writes.missing[1 - side]) continue;  // otherwise the writes moved
      Gap& gap = gaps.emplace_back(
          Gap{side, writes.name, 1.0 * writes.missing[side], 1.0 * writes.touched[1 - side],
              std::ranges::count(other_->differences, writes.region, &model::Difference::region) == 0});
      if (writes.missing_zeros[side] == writes.missing[side] && gap.hidden)
        gap.innocent = "zeros, which may be set beforehand";
      if (writes.touched[side] == 0 && experiment_.writes.size() > 1)
        gap.innocent = "anything, and it may be scratch memory";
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
    return *std::ranges::max_element(gaps, {},
                                     [](const Gap& gap) { return std::pair(gap.innocent.empty(), gap.words); });
  }

  // Why what this kernel no longer does may be done elsewhere, or may be meant for another input.
  std::string other_surroundings() const {
    const auto recut = [](const KernelGroup& group) {
      return !group.one_to_one() || spread(group.cost[kBefore].count, group.cost[kAfter].count) >= kSameCount;
    };
    if (std::ranges::any_of(comparison_.groups, recut)) return "other launches changed too, and may have taken over";
    if (!experiment_.inputs_compared || !experiment_.writes_found)
      return "what it reads and writes could not be compared";
    if (!experiment_.same_sizes) return "its buffers have other sizes";
    for (const model::Difference& input : experiment_.inputs) {
      const bool own_state = std::ranges::count(experiment_.writes, input.region, &model::Writes::region) > 0;
      if (agreement_of(experiment_, input) != Agreement::rounding && (!own_state || input.permuted))
        return fmt::format("{} holds other data on each side, and may be laid out otherwise", input.name);
    }
    return {};
  }

  // A kernel whose output has a new layout comes with one that reads it so. That one is given other data, and gives
  // other results on the old.
  const KernelGroup* new_reader() const {
    for (const KernelGroup& other : comparison_.groups) {
      const model::Experiment* seen = &other != &group_ ? comparison_.experiment_on(other) : nullptr;
      if (seen == nullptr || (seen->all() & model::kCode) == 0 || output_holds(*seen, seen->other_launch())) continue;
      const auto given = [&](const model::Difference& input) {
        return seen->touched(input.region) == std::array<uint64_t, 2>{} &&
               agreement_of(*seen, input) != Agreement::rounding;
      };
      if (std::ranges::any_of(seen->inputs, given)) return &other;
    }
    return nullptr;
  }

  // In a pool, an array can shrink from doubles to floats or halves while its allocation keeps its size.
  bool fits_narrower_type(const Gap& gap) const {
    const double ratio = gap.of / std::max(gap.of - gap.words, 1.0);
    return experiment_.traits[kBefore].types != experiment_.traits[kAfter].types &&
           std::min(spread(ratio, 2), spread(ratio, 4)) < kSameCount;
  }

  std::string excuse_for_difference(const std::optional<Gap>& gap) const {
    if (gap && !gap->innocent.empty())
      return fmt::format("the {} side does not fill {} with {}", side_name(gap->side), gap->name, gap->innocent);
    if (const std::string excuse = other_surroundings(); !excuse.empty()) return "its output differs, but " + excuse;
    if (const KernelGroup* reader = new_reader())
      return fmt::format("its output differs, but {} changed too, and may read it in a new layout",
                         model::short_name(reader->after().name));
    const bool other_values = std::ranges::any_of(other_->differences, [&](const model::Difference& difference) {
      const auto [fewer, more] = std::ranges::minmax(experiment_.touched(difference.region));
      return difference.differing > more - fewer && agreement_of(experiment_, difference) > Agreement::rounding;
    });
    if (other_values && gap && fits_narrower_type(*gap)) return "its output differs, but may be of a narrower type";
    const model::Shape& before = group_.before().shape();
    const model::Shape& after = group_.after().shape();
    const model::Reading* reading = gap ? nullptr : reading_of(experiment_, worst_difference());
    const bool invalid = reading != nullptr && reading->invalid[0] + reading->invalid[1] > 0;
    if (other_values && !invalid && (before.grid != after.grid || before.block != after.block))
      return "its output differs, but may depend on its launch shape, as partial sums do";
    const Agreement agreement = agreement_of(experiment_, *other_);
    if (gap || agreement == Agreement::different) return {};
    return agreement == Agreement::reordered ? "it writes the same values in another order"
                                             : "its output differs, but rounding can move it as far";
  }

  const model::Difference& worst_difference() const {
    return *std::ranges::max_element(other_->differences, {}, [&](const model::Difference& difference) {
      return std::pair(agreement_of(experiment_, difference), difference.differing);
    });
  }

  model::Finding accusation(const char* cause, std::optional<size_t> side, const std::string& what,
                            std::vector<std::string> details) const {
    details.push_back(fmt::format("A launch takes {}.",
                                  time_change(experiment_.program_times[kBefore], experiment_.program_times[kAfter])));
    return {
        .cause = cause,
        .evidence = model::Evidence::proven,
        .summary = fmt::format("{}{} {}",
                               !side             ? ""
                               : side == kBefore ? "Before: "
                                                 : "After: ",
                               model::short_name(group_.after().name), what),
        .details = std::move(details),
        .next = side ? fmt::format("mend the {} side first: its time is for less than the whole job.", side_name(*side))
                     : "check both against a reference: a replay cannot tell which is right.",
        .kernel = group_.after().name,
        .counters = counter_rows(experiment_, {0, experiment_.all()}),
        .broken = side ? broken_on(*side) : model::Broken::unknown};
  }

  static std::string gap_phrase(const Gap& gap) {
    return fmt::format("leaves {} of its output unwritten", percent_phrase(gap.words / std::max(gap.of, gap.words)));
  }

  model::Finding skipped(const Shortfall& shortfall, const std::optional<Gap>& gap) const {
    model::Finding finding =
        accusation("work.skipped", shortfall.side,
                   fmt::format("skips {} of its work", percent_phrase(1 - shortfall.working / shortfall.should_work)),
                   shortfall.details);
    finding.evidence = model::Evidence::measured;
    if (gap)
      finding.details.insert(finding.details.begin() + 1, fmt::format("It {}, in {}.", gap_phrase(*gap), gap->name));
    if (!gap && output_holds(experiment_, launch_))
      finding.details.insert(finding.details.begin() + 1, "This input happens to give the same output.");
    return finding;
  }

  model::Finding unwritten(const Gap& gap) const {
    std::vector details{fmt::format("On the same input, the {} side writes {} of {} that the {} side does not.",
                                    side_name(1 - gap.side), byte_size(kWordBytes * gap.words), gap.name,
                                    side_name(gap.side))};
    if (gap.hidden) details.emplace_back("The right values are there already, so the program's own check can pass.");
    return accusation("work.unwritten-output", gap.side, gap_phrase(gap), details);
  }

  model::Finding differing() const {
    constexpr double kLeastErrorShown = 1e-5;
    const model::Difference& difference = worst_difference();
    const model::Reading* reading = reading_of(experiment_, difference);
    const std::string detail =
        fmt::format("On the same input, {} of the {} words written to {} differ{}.", with_commas(difference.differing),
                    with_commas(std::max(difference.written, std::ranges::max(experiment_.touched(difference.region)))),
                    difference.name,
                    reading != nullptr && reading->error > kLeastErrorShown
                        ? fmt::format(", by up to {}% as {}", three_digits(100 * reading->error), reading->type)
                        : "");
    if (reading == nullptr || reading->invalid[kBefore] == reading->invalid[kAfter])
      return accusation("work.output-differs", {}, "gives other results, beyond rounding", {detail});
    const size_t side = reading->invalid[kBefore] > reading->invalid[kAfter] ? kBefore : kAfter;
    model::Finding finding =
        accusation("work.output-differs", side,
                   fmt::format("gives {} NaN or infinite results", with_commas(reading->invalid[side])), {detail});
    finding.next = fmt::format("mend the {} side first.", side_name(side));
    return finding;
  }

  const Comparison& comparison_;
  const KernelGroup& group_;
  const model::Experiment& experiment_;
  model::Swap launch_;
  const model::Trial* other_;
};

}  // namespace

KernelWork check_kernel(const Comparison& comparison, const KernelGroup& group) {
  return WorkJudge(comparison, group).judge();
}

}  // namespace cuwhy::explain
