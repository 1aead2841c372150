// Which kernels to capture, and which of their launches.
#include <numeric>

#include "explain/explain.h"
#include "explain/proof/swaps.h"
#include "explain/work/kernel_work.h"
#include "explain/work/stretch_work.h"
#include "explain/work/work.h"
#include "model/windows.h"

namespace cuwhy::explain {
namespace {

// Launches whose times are this close are alike, and the earliest is taken: its input has had least time to drift
// between the sides.
constexpr double kAlikeLaunches = 1.03;

struct LaunchTimes {
  std::vector<double> times;  // the median over the traced runs
  std::vector<size_t> in_span;
};

LaunchTimes times_of_launches(const SideView& side, const std::string& symbol) {
  LaunchTimes launches;
  std::vector<std::vector<double>> repeats;
  for (const model::Run* run : side.traced) {
    const model::Windows span(run->windows);
    std::vector<bool> wanted;
    wanted.reserve(run->op_types.size());
    for (const model::OpType& type : run->op_types) wanted.push_back(type.symbol == symbol);
    std::vector<double> times;
    for (const model::Op& op : run->ops) {
      if (!wanted[op.type]) continue;
      if (repeats.empty() && span.overlap(op.start, op.end) > 0) launches.in_span.push_back(times.size());
      times.push_back(op.end - op.start);
    }
    if (repeats.empty() || times.size() == repeats[0].size()) repeats.push_back(std::move(times));
  }
  for (size_t i = 0; !repeats.empty() && i < repeats[0].size(); ++i) {
    std::vector<double> times(repeats.size());
    std::ranges::transform(repeats, times.begin(), [&](const auto& run) { return run[i]; });
    std::ranges::sort(times);
    launches.times.push_back(times[(times.size() - 1) / 2]);
  }
  // The first launch meets cold caches and fresh memory.
  if (launches.in_span.size() > 2 && launches.in_span[0] == 0) launches.in_span.erase(launches.in_span.begin());
  return launches;
}

// The weighted median.
template <class Weight>
size_t weighted_median(std::vector<size_t> launches, Weight weight) {
  std::ranges::stable_sort(launches, {}, weight);
  double half = 0;
  for (const size_t launch : launches) half += weight(launch) / 2;
  for (const size_t launch : launches) {
    half -= weight(launch);
    if (half <= 0) return launch;
  }
  return launches.back();
}

size_t earliest_like(size_t typical, const std::vector<size_t>& launches,
                     std::initializer_list<const LaunchTimes*> sides) {
  return *std::ranges::find_if(launches, [&](size_t launch) {
    return std::ranges::all_of(sides, [&](const LaunchTimes* side) {
      return spread(side->times[launch], side->times[typical]) <= kAlikeLaunches;
    });
  });
}

// One launch's time is noisy, so it is the median of those that take about as long.
double steady_time(const LaunchTimes& launches, size_t launch) {
  std::vector<double> alike;
  std::ranges::copy_if(launches.times, std::back_inserter(alike),
                       [&](double time) { return spread(time, launches.times[launch]) < kOtherCount; });
  std::ranges::sort(alike);
  return alike.at(alike.size() / 2);
}

std::optional<model::Experiment> choose_launches(const Comparison& comparison, const KernelGroup& group) {
  model::Experiment wanted{.symbols = {group.before().symbol, group.after().symbol}};
  std::array sides{times_of_launches(comparison.before, wanted.symbols[kBefore]),
                   times_of_launches(comparison.after, wanted.symbols[kAfter])};
  // Traces that were closed early end anywhere.
  const size_t in_both = std::min(sides[kBefore].times.size(), sides[kAfter].times.size());
  const bool closed = comparison.before.traced[0]->trace_closed || comparison.after.traced[0]->trace_closed;
  for (LaunchTimes& side : sides) {
    if (!closed || !group.same_count()) break;
    side.times.resize(in_both);
    std::erase_if(side.in_span, [&](size_t launch) { return launch >= in_both; });
  }
  if (sides[kBefore].in_span.empty() || sides[kAfter].in_span.empty()) return {};
  if (sides[kBefore].times.size() == sides[kAfter].times.size()) {
    const double direction = group.cost[kAfter].time > group.cost[kBefore].time ? 1 : -1;
    const size_t typical = weighted_median(sides[kBefore].in_span, [&](size_t launch) {
      const double before = sides[kBefore].times[launch];
      return group.moved ? std::max(direction * (sides[kAfter].times[launch] - before), 0.0) : before;
    });
    wanted.launches.fill(earliest_like(typical, sides[kBefore].in_span, {&sides[kBefore], &sides[kAfter]}));
  } else {
    for (const size_t side : {kBefore, kAfter}) {
      const size_t typical =
          weighted_median(sides[side].in_span, [&](size_t launch) { return sides[side].times[launch]; });
      wanted.launches[side] = earliest_like(typical, sides[side].in_span, {&sides[side]});
    }
  }
  for (const size_t side : {kBefore, kAfter})
    wanted.program_times[side] = steady_time(sides[side], wanted.launches[side]);
  return wanted;
}

struct Request {
  double time = 0;
  bool counted = false;
};

// The kernels whose replay would settle most of each open claim, by group.
std::map<size_t, Request> requests_of_claims(const Analysis& analysis, bool provisional) {
  constexpr double kEnoughToProve = 0.6;  // of a finding's time, with room to spare
  constexpr double kLargeShare = 0.2;
  constexpr size_t kMostObserved = 2;
  const Timing& timing = analysis.timing;
  const bool changed =
      timing.moved() || (provisional && spread(1, timing.ratio.estimate) > 1 + analysis.recording.threshold);
  Explanation explanation = explain_verdict(analysis, timing, changed, {});
  // A change that is not settled may yet be noise, which leaves only observations.
  if (!timing.moved()) {
    std::vector<Resolved> observed =
        changed ? explain_verdict(analysis, timing, false, {}).observations : explanation.observations;
    observed.resize(std::min(observed.size(), kMostObserved));
    std::ranges::move(observed, std::back_inserter(explanation.findings));
  }
  std::map<size_t, Request> requests;
  for (Resolved& open : explanation.findings) {
    std::ranges::stable_sort(open.open_groups, std::greater(),
                             [](const auto& group) { return std::abs(group.second); });
    // A flag is known from the code itself, and is the root whatever counters say.
    const bool named = open.finding.cause == model::Cause::debug_build;
    // A sign that the instructions of many kernels share needs proof on the largest only. Without one, each may have a
    // mechanism of its own.
    const bool vague =
        open.finding.cause == model::Cause::instructions || open.finding.cause == model::Cause::other_data;
    const double least_share = vague ? kLeastShare : kLargeShare;
    double covered = open.finding.evidence == model::Evidence::proven ? 1 : 0;  // but for what is still open
    for (const auto& [group, time] : covered > 0 ? open.open_groups : decltype(open.open_groups)())
      covered -= time / open.finding.time;
    for (const auto& [group, time] : open.open_groups) {
      if (covered >= kEnoughToProve &&
          (named || std::abs(time / open.finding.time * open.finding.share.value_or(0)) < least_share))
        break;
      requests[group] = {std::abs(time), !named};
      covered += time / open.finding.time;
    }
  }
  return requests;
}

// With the same code, only another time for a launch is worth a replay.
bool can_replay(const KernelGroup& group) {
  return has_like_launches(group) &&
         (group.same_count() || group.code == CodeChange::changed || spread(1, group.launch_ratio()) >= kOtherCount);
}

// Other iterations of the same kernels differ as a matter of course. They are compared only to learn whether a kernel
// that gives another output does several iterations at once.
bool is_worth_replaying(const Comparison& comparison, const FoundStretch& stretch) {
  return can_be_replayed(stretch) && (!stretch.only_recounted || std::ranges::any_of(stretch.groups, [&](size_t index) {
           const KernelGroup& group = comparison.groups[index];
           const model::Experiment* experiment = comparison.experiment_on(group);
           return experiment != nullptr && may_do_more_at_once(group, *experiment) &&
                  check_kernel(comparison, group).fault;
         }));
}

// A kernel that took the work of others in, or gave it up, does another job than its namesake. Its stretch speaks for
// it.
std::set<size_t> fused_groups(const Analysis& analysis) {
  const Comparison& comparison = analysis.whole;
  const FoundStretches found = find_stretches(comparison, analysis.steps);
  std::set<size_t> fused;
  for (const FoundStretch& stretch : found.all) {
    double turnover = 0;
    for (const size_t index : stretch.groups)
      turnover += comparison.groups[index].one_sided() ? comparison.groups[index].change() : 0;
    for (const size_t index : stretch.groups) {
      const double change = comparison.groups[index].change();
      if (!found.elsewhere.contains(index) && same_sign(change, -turnover) && std::abs(change) < std::abs(turnover))
        fused.insert(index);
    }
  }
  return fused;
}

}  // namespace

std::vector<WantedStretch> wanted_stretches(const Analysis& analysis) {
  const Comparison& comparison = analysis.whole;
  const FoundStretches found = find_stretches(comparison, analysis.steps);
  const std::vector<StretchWork> works = check_stretches(comparison, found);
  std::vector<WantedStretch> wanted;
  for (size_t index = 0; index < std::min(found.all.size(), kMostStretches); ++index) {
    const FoundStretch& stretch = found.all[index];
    if (!is_worth_replaying(comparison, stretch)) continue;
    WantedStretch each{
        .symbols = stretch.symbols, .occurrences = stretch.occurrences, .repeat = works[index].wants_repeat};
    for (const size_t side : kSides) {
      for (const KernelView* kernel : stretch.kernels[side]) {
        if (kernel->library.empty() || kernel->name.starts_with("triton_"))
          each.code_to_read[side].push_back(kernel->symbol);
      }
    }
    if (each.repeat || std::ranges::count(analysis.recording.stretches, stretch.symbols, &model::Stretch::symbols) == 0)
      wanted.push_back(std::move(each));
  }
  return wanted;
}

std::vector<WantedExperiment> wanted_experiments(const Analysis& analysis, bool provisional) {
  const Comparison& comparison = analysis.whole;
  std::map<size_t, Request> requests = requests_of_claims(analysis, provisional);
  for (size_t index = 0; index < comparison.groups.size(); ++index) {
    const KernelGroup& group = comparison.groups[index];
    // A library's unchanged code is not suspected of doing less, whatever it is given.
    if (needs_checking(comparison, group) && (group.library().empty() || group.code != CodeChange::identical))
      requests.try_emplace(index);
  }
  for (const size_t index : fused_groups(analysis)) requests.erase(index);
  std::vector<std::pair<size_t, Request>> ranked(requests.begin(), requests.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second.time; });
  std::vector<WantedExperiment> wanted;
  for (const auto& [index, request] : ranked) {
    const model::Experiment* made = comparison.experiment_on(comparison.groups[index]);
    if (!can_replay(comparison.groups[index]) || (made != nullptr && (request.time == 0 || !only_checked_work(*made))))
      continue;
    if (auto experiment = choose_launches(comparison, comparison.groups[index]))
      wanted.push_back({std::move(*experiment), request.time > 0, request.counted});
  }
  return wanted;
}

std::optional<model::Experiment> typical_launch(const SideView& side, const std::string& symbol) {
  const LaunchTimes launches = times_of_launches(side, symbol);
  if (launches.in_span.empty()) return {};
  const size_t typical = weighted_median(launches.in_span, [&](size_t launch) { return launches.times[launch]; });
  const size_t launch = earliest_like(typical, launches.in_span, {&launches});
  const double time = steady_time(launches, launch);
  return model::Experiment{.symbols = {symbol, symbol}, .launches = {launch, launch}, .program_times = {time, time}};
}

}  // namespace cuwhy::explain
