#include "explain/steps/search.h"

#include <algorithm>
#include <functional>

#include "explain/amounts.h"
#include "explain/steps/nest.h"
#include "explain/steps/phases.h"

namespace cuwhy::explain {
namespace {

bool is_unfinished(const model::Run& run) { return run.stopped || run.trace_closed; }

// The loops of one trace.
struct Searched {
  Searched(const model::Run& trace, bool unfinished, bool named) : run(trace) {
    if (run.ops.size() > kMostSequenceOps) {
      nest.why_none = model::NoStep::too_long;
      return;
    }
    // Threads that take turns, as PyTorch's forward and backward do, make one loop. Others may each have their own.
    const Issuer busiest = busiest_issuer(run);
    const bool apart = run.processes > 1 && run.ranks.empty();
    issuer = {busiest.rank};
    sequence = sequence_of(run, issuer);
    const model::Ns training = unfinished ? start_of_training(run, sequence) : INT64_MIN;
    const auto search = [&] {
      if (named) return true;
      std::erase_if(sequence.items, [&](const Sequence::Item& item) { return item.issued < training; });
      nest = find_nest(sequence, unfinished);
      return !nest.loops.empty();
    };
    if (!apart && search()) return;
    issuer = busiest;
    sequence = sequence_of(run, issuer);
    search();
  }

  Steps steps_of(const Loop& loop) const { return with_issuer(steps_of_loop(run, sequence, loop)).value(); }

  std::optional<Steps> with_issuer(std::optional<Steps> steps) const {
    if (steps) steps->issuer = issuer;
    return steps;
  }

  const model::Run& run;
  Issuer issuer;
  Sequence sequence;
  Nest nest;
};

bool share_a_name(const std::set<std::string>& first, const std::set<std::string>& second) {
  return std::ranges::any_of(first, [&](const std::string& name) { return second.contains(name); });
}

using LoopPair = std::array<const Loop*, 2>;

// `whole`: the counts are those of the program, and not of a window on it.
LoopPair corresponding_loops(const Nest& before, const Nest& after, bool whole) {
  const auto same_count = [&](const Loop& first, const Loop& second) {
    return whole && as_many(first.count, second.count);
  };
  const auto both_nested = [](const Loop& first, const Loop& second) { return first.inner > 1 && second.inner > 1; };
  const std::array<std::function<bool(const Loop&, const Loop&)>, 2> tests{
      [&](const Loop& first, const Loop& second) { return same_count(first, second) && !(first.rare && second.rare); },
      [&](const Loop& first, const Loop& second) {
        const bool alike = share_a_name(first.single_kernels, second.single_kernels) ||
                           (both_nested(first, second) && share_a_name(first.single_others, second.single_others));
        // What looks like a rare extra is the step, if it is the loop inside that changed its length.
        const bool inner_changed = spread(first.inner, second.inner) >= kOtherCount &&
                                   (whole ? same_count(first, second) : first.unsure && second.unsure);
        return first.rare && second.rare ? inner_changed && (alike || whole) : alike;
      }};
  for (const auto& test : tests) {
    for (const Loop& first : before.loops) {
      for (const Loop& second : after.loops) {
        if (test(first, second)) return {&first, &second};
      }
    }
  }
  return {&before.outermost_step(), &after.outermost_step()};
}

std::optional<Steps> named_steps(const model::Run& run, bool has_range) {
  if (!has_range && run.named_steps.empty()) return std::nullopt;
  const Searched searched(run, false, true);
  return searched.with_issuer((has_range ? steps_of_ranges : marked_steps)(run, searched.sequence));
}

// A repeat of the main trace, which may lack the host's calls.
std::optional<Steps> steps_like(const model::Run& run, const Loop& main) {
  const Searched searched(run, is_unfinished(run), false);
  const auto found = std::ranges::find_if(searched.nest.loops, [&](const Loop& loop) {
    return as_many(loop.count, main.count) || share_a_name(loop.single_kernels, main.single_kernels);
  });
  return found != searched.nest.loops.end() ? std::optional(searched.steps_of(*found)) : std::nullopt;
}

// Older recordings timed no steps, and a table has no order.
bool can_show_steps(const model::Side& side) {
  if (side.profile) return side.profile->depth >= model::Depth::gpu_timeline && side.profile->timed;
  return side.detail() != nullptr && side.detail()->launches >= 0 && side.detail()->exit_status == 0;
}

// `steps_in` gives each trace's.
template <class StepsIn>
SideSteps side_steps(const model::Side& side, size_t main_run, StepsIn steps_in) {
  SideSteps found{.main_run = main_run};
  for (const model::Run& run : side.runs)
    found.by_run.push_back(run.pass != model::Pass::clock ? steps_in(run) : std::nullopt);
  if (!side.marker.empty() && found.by_run[main_run])
    found.marker = rate_of(side.marker, side.runs[main_run], found.main());
  return found;
}

size_t main_run_of(const model::Side& side) {
  return (side.detail() != nullptr ? side.detail() : side.traced_runs().at(0)) - side.runs.data();
}

}  // namespace

bool as_many(double first, double second) {
  constexpr double kSameSteps = 0.02;  // a warm-up by hand adds a step or two
  return std::abs(first - second) <= std::max(0.5, kSameSteps * std::max(first, second));
}

bool is_window(const model::Side& side) {
  return side.profile ? side.profile->excerpt : std::ranges::any_of(side.runs, &model::Run::stopped);
}

std::optional<Steps> steps_so_far(const model::Run& run, bool has_range) {
  if (has_range) return named_steps(run, true);
  const Searched searched(run, true, false);
  return searched.nest.loops.empty() ? std::nullopt : std::optional(searched.steps_of(searched.nest.outermost_step()));
}

FoundSteps find_steps(const model::Recording& recording) {
  if (!std::ranges::all_of(recording.sides, can_show_steps)) return {};
  const bool has_range = !recording.range.empty();
  FoundSteps named;
  for (const model::Side& side : recording.sides) {
    SideSteps found =
        side_steps(side, main_run_of(side), [&](const model::Run& run) { return named_steps(run, has_range); });
    if (found.by_run[found.main_run]) named.sides.push_back(std::move(found));
  }
  if (named.sides.size() == recording.sides.size()) return named;
  if (has_range) return {.why_none = model::NoStep::few_ranges};

  std::vector<Searched> searched;
  bool whole = true;
  for (const model::Side& side : recording.sides) {
    const model::Run& trace = side.runs[main_run_of(side)];
    const Nest& nest = searched.emplace_back(trace, is_unfinished(trace), false).nest;
    if (nest.loops.empty()) return {.why_none = nest.why_none};
    whole = whole && !is_unfinished(trace) && !is_window(side);
  }
  const LoopPair loops = corresponding_loops(searched.front().nest, searched.back().nest, whole);
  FoundSteps found;
  for (size_t index = 0; index < searched.size(); ++index) {
    const model::Side& side = recording.sides[index];
    found.sides.push_back(side_steps(side, main_run_of(side), [&](const model::Run& run) {
      return &run == &searched[index].run ? std::optional(searched[index].steps_of(*loops[index]))
                                          : steps_like(run, *loops[index]);
    }));
  }
  return found;
}

}  // namespace cuwhy::explain
