#include "explain/mechanisms.h"

#include <fmt/core.h>

#include "explain/amounts.h"
#include "explain/counts.h"

namespace cuwhy::explain {
namespace {

constexpr double kClearlyMore = 1.5, kMore = 1.25;
// What one multiprocessor pays at most for a sector that comes from memory, and for a wavefront, in nanoseconds. A
// surplus must be able to cost a good part of the change.
constexpr double kSectorTime = 3, kWavefrontTime = 1, kGoodPartOfChange = 0.25;

// The two replays, as the quicker and the slower, so that one rule serves a slowdown and a speed-up.
class Contrast {
 public:
  Contrast(const Comparison& comparison, const KernelGroup& group)
      : experiment_(*comparison.experiment_on(group)),
        slower_(experiment_.program_times[kAfter] > experiment_.program_times[kBefore]),
        quick_swap_(slower_ ? 0 : experiment_.all()),
        slow_swap_(slower_ ? experiment_.all() : 0),
        listing_(comparison.listing_of(group, slower_ ? kAfter : kBefore)),
        multiprocessors_(comparison.after.device() != nullptr ? comparison.after.device()->multiprocessors : 1) {
    const auto first = count_totals(experiment_, quick_swap_);
    const auto second = count_totals(experiment_, slow_swap_);
    counted = first && second;
    if (counted) std::tie(quick, slow) = std::pair(*first, *second);
  }

  bool counted = false;
  CountTotals quick, slow;

  bool slower() const { return slower_; }
  const model::Experiment& experiment() const { return experiment_; }
  double slowdown() const { return spread(experiment_.program_times[kBefore], experiment_.program_times[kAfter]); }

  bool scatters() const {
    return slow.sectors > kMore * quick.sectors && could_cost((slow.sectors - quick.sectors) * kSectorTime);
  }
  bool wastes_sectors() const {
    const auto waste = [](const CountTotals& all) {
      return all.sectors / (all.ideal_sectors > 0 ? all.ideal_sectors : all.requests);
    };
    return scatters() && waste(slow) > kMore * waste(quick) && slow.requests < kClearlyMore * quick.requests;
  }
  bool conflicts() const {
    const auto surplus = [](const CountTotals& all) {
      return all.ideal_wavefronts > 0 ? all.wavefronts - all.ideal_wavefronts : 0;
    };
    return slow.wavefronts > kMore * quick.wavefronts &&
           surplus(slow) - surplus(quick) > (slow.wavefronts - quick.wavefronts) / 2 &&
           could_cost((surplus(slow) - surplus(quick)) * kWavefrontTime);
  }
  // More warp instructions, mostly because each serves fewer threads.
  bool diverges() const {
    return counted && quick.lanes() > kMore * slow.lanes() && slow.warps > kMore * quick.warps &&
           std::log(quick.lanes() / slow.lanes()) > std::log(slow.warps / quick.warps) / 2;
  }
  bool accesses_more() const { return slow.accesses > kClearlyMore * quick.accesses; }
  bool moves_the_same_bytes() const {
    return slow.ideal_sectors > 0 && spread(quick.ideal_sectors, slow.ideal_sectors) < kOtherCount;
  }
  bool executes_more() const { return counted && std::log(slow.threads / quick.threads) > std::log(slowdown()) / 2; }

  // The slower's over the quicker's, or 1.
  double growth(const std::string& counter) const {
    const auto first = counter_value(experiment_, quick_swap_, counter);
    const auto second = counter_value(experiment_, slow_swap_, counter);
    return first && second ? (*second + 1) / (*first + 1) : 1;
  }
  // The busiest slice of the L2 cache over the average one, for atomics: on the quicker and on the slower side.
  std::optional<std::pair<double, double>> atomic_skew() const {
    const auto skew = [&](model::Swap swap) {
      const auto both = [&](const char* of) {
        return counter_value(experiment_, swap, fmt::format("lts__t_sectors_op_red.{}", of)).value_or(0) +
               counter_value(experiment_, swap, fmt::format("lts__t_sectors_op_atom.{}", of)).value_or(0);
      };
      return both("avg") > 0 ? both("max") / both("avg") : 0;
    };
    return skew(quick_swap_) > 0 && skew(slow_swap_) > 0 ? std::optional(std::pair(skew(quick_swap_), skew(slow_swap_)))
                                                         : std::nullopt;
  }

  std::string change(double of_quick, double of_slow) const {
    return slower_ ? count_change(of_quick, of_slow) : count_change(of_slow, of_quick);
  }
  std::string decimal_change(double of_quick, double of_slow) const {
    return fmt::format("{} -> {}", three_digits(slower_ ? of_quick : of_slow),
                       three_digits(slower_ ? of_slow : of_quick));
  }
  std::string sectors_sentence() const {
    return surplus_sentence("Sectors moved", quick.sectors, slow.sectors, slow.ideal_sectors,
                            [](const model::InstructionCount& count) {
                              return count.sectors - std::min(count.sectors, count.ideal_sectors);
                            });
  }
  std::string wavefronts_sentence() const {
    return surplus_sentence("Shared-memory wavefronts", quick.wavefronts, slow.wavefronts, slow.ideal_wavefronts,
                            [](const model::InstructionCount& count) {
                              return count.wavefronts - std::min(count.wavefronts, count.ideal_wavefronts);
                            });
  }
  std::string lanes_sentence() const {
    return fmt::format("Active threads a warp: {} of 32.", decimal_change(quick.lanes(), slow.lanes()));
  }

  CodeCause named(const char* cause, const char* if_slower, const char* if_faster, std::string detail,
                  const char* next) const {
    return {.cause = cause, .summary = slower_ ? if_slower : if_faster, .details = {std::move(detail)}, .next = next};
  }

 private:
  bool could_cost(double time) const {
    return time / std::max(multiprocessors_, 1.0) >
           kGoodPartOfChange * std::abs(experiment_.program_times[kAfter] - experiment_.program_times[kBefore]);
  }

  template <class Surplus>
  std::string surplus_sentence(const char* what, double of_quick, double of_slow, double ideal, Surplus surplus) const {
    const auto& worst = *std::ranges::max_element(entry_for(experiment_.counts, slow_swap_)->instructions, {}, surplus);
    const std::string place = worst.in_callee ? "" : instruction_phrase(listing_, worst.offset);
    return fmt::format("{}: {}{}{}.", what, change(of_quick, of_slow),
                       ideal > 0 ? fmt::format(", where {} would do", with_commas(whole(ideal))) : "",
                       place.empty() ? "" : "; worst is " + place);
  }

  const model::Experiment& experiment_;
  bool slower_;
  model::Swap quick_swap_, slow_swap_;
  const model::Listing* listing_;
  double multiprocessors_;
};

std::optional<CodeCause> contention_in(const Contrast& contrast) {
  const bool atomics = contrast.counted && contrast.experiment().traits[kAfter].atomics;
  const auto skew = contrast.atomic_skew();
  std::string detail;
  if (skew && skew->second > 2 * skew->first) {
    detail = fmt::format("The busiest slice of the L2 cache gets {} times the average's atomics.",
                         contrast.decimal_change(skew->first, skew->second));
  } else if (atomics && contrast.slow.sectors * kOtherCount < contrast.quick.sectors && !contrast.executes_more()) {
    detail = fmt::format("Its accesses fall on fewer sectors: {}.",
                         contrast.change(contrast.quick.sectors, contrast.slow.sectors));
  } else if (atomics && contrast.slow.wavefronts > kClearlyMore * contrast.quick.wavefronts) {
    detail = contrast.wavefronts_sentence();
  } else {
    return {};
  }
  return contrast.named("data.contention", "is given data that makes its atomics collide",
                        "is given data on which its atomics collide less", detail,
                        "add up within a warp or block first, or keep several copies of the hot counters.");
}

}  // namespace

CodeCause code_mechanism(const Comparison& comparison, const KernelGroup& group, CodeCause suggested) {
  const Contrast contrast(comparison, group);
  const bool spills = contrast.slow.local_sectors > kMore * contrast.quick.local_sectors;
  if (!contrast.counted || suggested.cause == "code.debug-build" || (suggested.cause == "code.local-memory" && spills))
    return suggested;
  if (contrast.conflicts()) {
    return contrast.named("code.bank-conflicts", "has bank conflicts in shared memory",
                          "has fewer bank conflicts in shared memory", contrast.wavefronts_sentence(),
                          "pad the shared array's rows, or swizzle its index.");
  }
  if (contrast.wastes_sectors()) {
    return contrast.named("code.coalescing", "scatters its global accesses over more sectors",
                          "gathers its global accesses into fewer sectors", contrast.sectors_sentence(),
                          "let neighbouring threads access neighbouring addresses.");
  }
  if (contrast.diverges()) {
    return contrast.named("code.divergence", "makes its warps diverge", "makes its warps diverge less",
                          contrast.lanes_sentence(), "let the threads of a warp take the same branch.");
  }
  if (suggested.cause != "code.instructions") return suggested;
  if (contrast.accesses_more() &&
      (contrast.moves_the_same_bytes() || contrast.slow.threads < kMore * contrast.quick.threads)) {
    return contrast.named("code.global-access", "makes more global accesses", "makes fewer global accesses",
                          fmt::format("Loads, stores and atomics by its threads: {}.",
                                      contrast.change(contrast.quick.accesses, contrast.slow.accesses)),
                          "move several values in each access, and combine atomics within a warp first.");
  }
  suggested.details.push_back(
      fmt::format("Warp instructions executed: {}.", contrast.change(contrast.quick.warps, contrast.slow.warps)));
  return suggested;
}

CodeCause data_mechanism(const Comparison& comparison, const KernelGroup& group, bool scalars) {
  const Contrast contrast(comparison, group);
  const auto& alignments = contrast.experiment().alignments;
  if (auto cause = contention_in(contrast)) return *cause;
  // A misaligned warp touches one more sector or line, and no more than that.
  constexpr double kMostFromMisalignment = 2.1;
  if (!scalars && alignments[contrast.slower() ? kAfter : kBefore] < alignments[contrast.slower() ? kBefore : kAfter] &&
      contrast.counted &&
      (contrast.slow.sectors > 1.02 * contrast.quick.sectors || contrast.slow.requests > contrast.quick.requests) &&
      contrast.slow.sectors < kMostFromMisalignment * contrast.quick.sectors *
                                  std::max(contrast.slow.requests / contrast.quick.requests, 1.0)) {
    CodeCause cause =
        contrast.named("data.alignment", "is given a misaligned pointer", "is given better aligned pointers",
                       contrast.sectors_sentence(), "start each array, and each row, on a multiple of 128 bytes.");
    cause.details.insert(cause.details.begin(), fmt::format("Its pointers are aligned to {} bytes.",
                                                            count_change(alignments[kBefore], alignments[kAfter])));
    return cause;
  }
  constexpr const char* kSort = "sort or group the input, so that neighbouring threads work on neighbouring data.";
  if (contrast.wastes_sectors()) {
    return contrast.named("data.locality", "is given data that scatters its accesses",
                          "is given data that keeps its accesses together", contrast.sectors_sentence(), kSort);
  }
  if (contrast.diverges()) {
    return contrast.named("data.divergence", "is given data that splits its warps",
                          "is given data that splits its warps less", contrast.lanes_sentence(), kSort);
  }
  if (contrast.executes_more()) {
    return contrast.named(
        scalars ? "launch.size" : "data.other", "is given more to do", "is given less to do",
        fmt::format("Warp instructions executed: {}.", contrast.change(contrast.quick.warps, contrast.slow.warps)),
        "check that both sides get the same input.");
  }
  if (const double growth = contrast.growth("dram__bytes_read.sum");
      growth > kClearlyMore && std::log(growth) > std::log(contrast.slowdown()) / 2) {
    return contrast.named(
        "data.locality", "is given data that misses the cache", "is given data that misses the cache less",
        fmt::format("The slower side reads {} times as much from the GPU's memory.", three_digits(growth)), kSort);
  }
  return contrast.named("data.other",
                        scalars ? "is slower with its other scalar arguments" : "is slower on its other input",
                        scalars ? "is faster with its other scalar arguments" : "is faster on its other input",
                        contrast.counted ? "The counters show no mechanism that cuwhy knows."
                                         : "Without counters the mechanism cannot be named.",
                        "save the launch with `cuwhy capture`, and study it with `cuwhy replay --counters`.");
}

}  // namespace cuwhy::explain
