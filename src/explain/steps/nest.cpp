#include "explain/steps/nest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "explain/amounts.h"
#include "explain/steps/phases.h"

namespace cuwhy::explain {
namespace {

// An autotuner's loop can outlast the program's own, but it repeats one or two kernels.
double weight_of(const Loop& loop) {
  constexpr size_t kManyKernels = 10;
  return loop.time * std::pow(std::min(loop.kernels, kManyKernels), 2);
}

// How many of some inner cuts lie in each of an outer loop's iterations.
struct Periods {
  Periods(const Cuts& inner, const Cuts& outer) {
    std::vector<size_t> all;
    for (size_t i = 0; i + 1 < outer.size(); ++i)
      all.push_back(std::ranges::lower_bound(inner, outer[i + 1]) - std::ranges::lower_bound(inner, outer[i]));
    std::ranges::sort(all);
    median = all[all.size() / 2];
    evenness = 1.0 * std::ranges::count(all, median) / all.size();
  }

  size_t median = 0;
  double evenness = 0;  // the part of them that hold that many
};

// A library picks kernels by a request's length, so each of them recurs now and then, as if it began a loop. But it
// comes at random, and only takes the place of others. `usual` are the tokens of the loops found within it so far.
bool recurs_by_chance(const Sequence& sequence, const Loop& inner, const std::vector<bool>& usual, const Loop& outer) {
  constexpr double kAlikeExtras = 0.5, kBeyondChance = 0.9;
  const Periods periods(inner.cuts, outer.cuts);
  if (periods.median == 0) return outer.kernels < inner.kernels;
  // Of the inner iterations that hold other kernels too: those without an outer cut, and those with one.
  std::array<double, 2> iterations{}, extras{};
  Cuts with_extras;
  std::vector<size_t> seen_in(sequence.tokens.size(), SIZE_MAX);
  for (size_t i = 0; i + 1 < inner.cuts.size(); ++i) {
    double kinds = 0;
    for (uint32_t index = inner.cuts[i]; index < inner.cuts[i + 1]; ++index) {
      const uint32_t token = sequence.items[index].token;
      if (sequence.tokens[token].is_kernel && !usual[token] && std::exchange(seen_in[token], i) != i) ++kinds;
    }
    if (kinds == 0) continue;
    const auto cut = std::ranges::lower_bound(outer.cuts, inner.cuts[i]);
    const size_t has_cut = cut != outer.cuts.end() && *cut < inner.cuts[i + 1] ? 1 : 0;
    ++iterations[has_cut];
    extras[has_cut] += kinds;
    with_extras.push_back(inner.cuts[i]);
  }
  return std::max(periods.evenness, Periods(with_extras, outer.cuts).evenness) < kBeyondChance &&
         extras[0] * iterations[1] > kAlikeExtras * extras[1] * iterations[0];
}

// A snapshot every 50th step is a few kernels among many. A network's first and last kernels are as few beside its
// layers, but they are there from the beginning.
void judge_extras(const Sequence& sequence, const Loop& inner, Loop& outer) {
  constexpr double kFewKinds = 0.25, kFewLaunches = 0.1, kRareLaunches = 0.025, kRarePeriod = 10, kEven = 0.7;
  const auto is_own = [&](uint32_t token) {
    return outer.core[token] && !inner.core[token] && sequence.tokens[token].is_kernel;
  };
  double kinds = 0, own = 0, launches = 0;
  for (uint32_t token = 0; token < sequence.tokens.size(); ++token) kinds += is_own(token) ? 1 : 0;
  for (const Sequence::Item& item : std::span(sequence.items).subspan(outer.cuts.front(), outer.length())) {
    launches += sequence.tokens[item.token].is_kernel ? 1 : 0;
    own += is_own(item.token) ? 1 : 0;
  }
  const Periods periods(inner.cuts, outer.cuts);
  outer.inner = periods.median;
  const bool leads = kinds > 1 && outer.cuts.front() <= inner.cuts.front();
  outer.rare = kinds <= std::max(1.0, kFewKinds * inner.kernels) && own <= kFewLaunches * launches &&
               (periods.evenness < kEven || (outer.inner >= kRarePeriod && own <= kRareLaunches * launches && !leads));
  outer.unsure = kFewKinds * inner.kernels < 1;
}

std::optional<model::NoStep> why_not_main(const Sequence& sequence, const Loop& main, const std::vector<Loop>& all) {
  // The GPU's clock ticks every microsecond or so, and the first steps are warm-up.
  constexpr double kLeastLoopTime = 2e6, kLeastPartOfGpuTime = 0.02, kRivalWeight = 0.25;
  double time = 0, afterwards = 0;
  const size_t end = main.cuts.back() + main.length() / (main.cuts.size() - 1);
  for (size_t index = 0; index < sequence.items.size(); ++index) {
    time += sequence.items[index].time;
    afterwards += index >= end ? sequence.items[index].time : 0;
  }
  const Sequence::Item &first = sequence.items[main.cuts.front()], &last = sequence.items[main.cuts.back()];
  if (std::max(last.issued, last.done) - std::max(first.issued, first.done) < kLeastLoopTime ||
      main.time < kLeastPartOfGpuTime * time)
    return model::NoStep::too_short;
  const auto is_rival = [&](const Loop& other) {
    return shared_part(other, main) < kMostOfALoop && shared_part(main, other) < kMostOfALoop &&
           weight_of(other) > kRivalWeight * weight_of(main);
  };
  return afterwards > main.time || std::ranges::any_of(all, is_rival) ? std::optional(model::NoStep::several_loops)
                                                                      : std::nullopt;
}

}  // namespace

Nest find_nest(const Sequence& sequence, bool unfinished) {
  const std::vector<Loop> all = find_loops(sequence, unfinished);
  if (all.empty()) return {};
  const Loop main = std::ranges::max(all, {}, weight_of);
  if (const auto reason = why_not_main(sequence, main, all)) return {.why_none = *reason};

  Nest nest;
  std::ranges::copy_if(all, std::back_inserter(nest.loops),
                       [&](const Loop& loop) { return shared_part(main, loop) > kMostOfALoop; });
  std::ranges::stable_sort(nest.loops, {}, &Loop::count);
  for (size_t inner = nest.loops.size() - 1; inner > 0; --inner) {
    const Loop& step = *std::ranges::find(nest.loops.begin() + inner, nest.loops.end(), false, &Loop::rare);
    if (recurs_by_chance(sequence, step, nest.loops[inner].core, nest.loops[inner - 1])) {
      nest.loops.erase(nest.loops.begin() + inner - 1);
    } else {
      judge_extras(sequence, nest.loops[inner], nest.loops[inner - 1]);
    }
  }
  // Of a program that goes on, both sides are compared on the same window.
  if (!unfinished && is_sweep(sequence, nest.outermost_step())) return {.why_none = model::NoStep::sweep};
  return nest;
}

}  // namespace cuwhy::explain
