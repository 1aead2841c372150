#include "explain/match/stretches.h"

#include <functional>
#include <utility>

#include "base/align.h"
#include "explain/match/moves.h"
#include "explain/match/stretch_patterns.h"
#include "explain/steps/sequence.h"

namespace cuwhy::explain {
namespace {

// A program without steps is lined up whole, and one with steps through one cycle of its rare work.
constexpr size_t kMostAlignedLaunches = 50'000, kMostAlignedSteps = 200;

bool is_simple(const KernelGroup& group) { return has_like_launches(group) && group.same_count(); }

class StretchFinder {
 public:
  StretchFinder(const Comparison& comparison, const FoundSteps& steps)
      : comparison_(comparison), steps_(steps), launches_(launch_streams(comparison)) {
    for (const size_t side : kSides) {
      for (const StreamedLaunch& launch : launches_[side]) launched_[side].insert(launch.token);
    }
  }

  FoundStretches find() {
    if (steps_ && (comparison_.before.detail->trace_closed || comparison_.after.detail->trace_closed)) {
      found_.step_counts = StepCounts::unknown;
    } else if (steps_ && !as_many(steps_.sides[0].main().count, steps_.sides[1].main().count)) {
      found_.step_counts = StepCounts::other;
    }
    for (const std::array<LaunchRange, 2>& segment : segments()) line_up(segment);
    return std::move(found_);
  }

 private:
  std::vector<std::array<LaunchRange, 2>> segments() const {
    std::vector<std::array<LaunchRange, 2>> found;
    if (!steps_) {
      if (std::max(launches_[0].size(), launches_[1].size()) <= kMostAlignedLaunches)
        found.push_back({LaunchRange{0, launches_[0].size()}, LaunchRange{0, launches_[1].size()}});
      return found;
    }
    const std::array mains{&steps_.sides[0].main(), &steps_.sides[1].main()};
    const size_t first = std::max(mains[0]->warm_up, mains[1]->warm_up);
    const size_t last = std::min({mains[0]->on_host.size(), mains[1]->on_host.size(),
                                  first + std::min(std::max(mains[0]->cycle, mains[1]->cycle), kMostAlignedSteps)});
    const LaunchRange aligned{std::min(first, last - std::min<size_t>(last, 1)), last};
    const ptrdiff_t shift = best_shift(aligned);
    for (size_t step = aligned.begin; step < last; ++step)
      found.push_back({launches_in(kBefore, step + shift), launches_in(kAfter, step)});
    return found;
  }

  LaunchRange launches_in(size_t side, size_t step) const {
    const auto index_at = [&](model::Ns time) {
      return static_cast<size_t>(std::ranges::lower_bound(launches_[side], time, {}, &StreamedLaunch::issued) -
                                 launches_[side].begin());
    };
    const model::Window& window = steps_.sides[side].main().on_host[step];
    return {index_at(window.start), index_at(window.end)};
  }

  // One side's warm-up may pass for a step. Where steps differ, as requests do, the before side's that corresponds is
  // then a neighbour.
  ptrdiff_t best_shift(LaunchRange steps) const {
    const auto unlike = [&](ptrdiff_t shift) {
      std::map<std::pair<size_t, uint32_t>, int64_t> balances;
      for (size_t step = steps.begin; step < steps.end; ++step) {
        for (const StreamedLaunch& launch : in(kBefore, launches_in(kBefore, step + shift)))
          ++balances[{step, launch.token}];
        for (const StreamedLaunch& launch : in(kAfter, launches_in(kAfter, step))) --balances[{step, launch.token}];
      }
      int64_t sum = 0;
      for (const auto& [launch, balance] : balances) sum += std::abs(balance);
      return sum;
    };
    std::vector<ptrdiff_t> shifts{0};
    for (const ptrdiff_t shift : {1, -1, 2, -2}) {
      if (shift > 0 ? steps.end + shift <= steps_.sides[kBefore].main().on_host.size()
                    : std::cmp_greater(steps.begin, -shift))
        shifts.push_back(shift);
    }
    return std::ranges::min(shifts, {}, unlike);
  }

  std::span<const StreamedLaunch> in(size_t side, LaunchRange range) const { return range.of(launches_[side]); }

  void line_up(const std::array<LaunchRange, 2>& segment) {
    std::array<std::vector<uint32_t>, 2> tokens;
    for (const size_t side : kSides) {
      for (const StreamedLaunch& launch : in(side, segment[side])) tokens[side].push_back(launch.token);
    }
    if (!lined_up_.insert(tokens).second) return;
    if (all_simple_ &&
        std::ranges::equal(in(0, segment[0]), in(1, segment[1]), {}, &StreamedLaunch::group, &StreamedLaunch::group))
      return;
    segment_ = segment;
    std::vector<GapRanges> gaps;
    std::array next{segment[0].begin, segment[1].begin};
    for (const size_t side : kSides) anchored_[side].assign(tokens[side].size(), false);
    for (const Aligned& pair : align(tokens[0], tokens[1])) {
      if (pair.before < 0 || pair.after < 0) continue;
      const std::array anchor{segment[0].begin + pair.before, segment[1].begin + pair.after};
      gaps.push_back({LaunchRange{next[0], anchor[0]}, LaunchRange{next[1], anchor[1]}});
      next = {anchor[0] + 1, anchor[1] + 1};
      anchored_[0][pair.before] = anchored_[1][pair.after] = true;
    }
    gaps.push_back({LaunchRange{next[0], segment[0].end}, LaunchRange{next[1], segment[1].end}});

    const std::map<size_t, size_t> moves = moves_among(gaps);
    for (size_t position = 0; position < gaps.size(); ++position) {
      const auto move = moves.find(position);
      const GapRanges whole = move != moves.end() ? joined(gaps[position], gaps[move->second]) : GapRanges();
      if (move != moves.end()) add_gap(whole, position, true);
      // What changed inside one that is too long can still be checked by itself.
      if (move != moves.end() && is_short(whole)) {
        position = move->second;
      } else {
        add_gap(gaps[position], position, false);
      }
    }
  }

  static GapRanges joined(const GapRanges& first, const GapRanges& last) {
    return {LaunchRange{first[0].begin, last[0].end}, LaunchRange{first[1].begin, last[1].end}};
  }

  static bool is_short(const GapRanges& gap) { return std::max(gap[0].size(), gap[1].size()) <= kLongestStretch; }

  // The order of other threads' or streams' launches, or of a graph's nodes, is chance.
  bool is_ordered(const GapRanges& gap) const {
    return std::ranges::all_of(kSides, [&](size_t side) {
      const std::span<const StreamedLaunch> launches = in(side, gap[side]);
      return std::ranges::all_of(launches, [&](const StreamedLaunch& launch) {
        return launch.queue == launches[0].queue && !launch.type->in_graph;
      });
    });
  }

  // The last gap of each move, by its first. The launches that a move passes get other inputs, and are no anchors.
  std::map<size_t, size_t> moves_among(const std::vector<GapRanges>& gaps) {
    std::vector<GapContents> contents(gaps.size());
    for (size_t index = 0; index < gaps.size(); ++index) {
      for (const size_t side : kSides) {
        // A kernel that is launched as often is the same one wherever it went. Of others, only the very launch counts.
        for (const StreamedLaunch& launch : in(side, gaps[index][side])) {
          const bool simple = launch.group != kNoGroup && is_simple(comparison_.groups[launch.group]);
          contents[index][side].push_back(simple ? launch.group : comparison_.groups.size() + launch.token);
        }
      }
    }
    std::map<size_t, size_t> moves = find_moves(contents);
    std::erase_if(moves, [&](const auto& move) { return !is_ordered(joined(gaps[move.first], gaps[move.second])); });
    for (const auto& [first, last] : moves) {
      const GapRanges whole = joined(gaps[first], gaps[last]);
      for (size_t side = 0; side < 2 && is_short(whole); ++side)
        std::fill_n(anchored_[side].begin() + (whole[side].begin - segment_[side].begin), whole[side].size(), false);
    }
    return moves;
  }

  // The other side made the very same launches too, but not in its step.
  bool is_autotuned(const GapRanges& gap) const {
    bool only_tried = false;
    for (const size_t side : kSides) {
      for (const StreamedLaunch& launch : in(side, gap[side])) {
        if (launch.kernel == nullptr || launch.kernel->library.empty() || launch.kernel->library == "PyTorch" ||
            !launched_[1 - side].contains(launch.token))
          return false;
        only_tried = only_tried ||
                     std::ranges::count(in(1 - side, segment_[1 - side]), launch.token, &StreamedLaunch::token) == 0;
      }
    }
    return only_tried && gap[kBefore].size() > 0 && gap[kAfter].size() > 0;
  }

  void add_gap(const GapRanges& gap, size_t position, bool reordered) {
    FoundStretch stretch{.reordered = reordered, .position = position};
    for (const size_t side : kSides) {
      for (const StreamedLaunch& launch : in(side, gap[side])) {
        stretch.symbols[side].push_back(launch.type->symbol);
        stretch.in_graph |= launch.type->in_graph;
        if (launch.kernel == nullptr || std::ranges::count(stretch.kernels[side], launch.kernel) > 0) continue;
        stretch.kernels[side].push_back(launch.kernel);
        stretch.sites[side].push_back(launch.site);
        stretch.groups.insert(launch.group);
      }
    }
    const auto all_groups = [&](auto test) {
      return std::ranges::all_of(stretch.groups,
                                 [&](size_t group) { return std::invoke(test, comparison_.groups[group]); });
    };
    if (!reordered && all_groups(&KernelGroup::unchanged)) return;
    // A kernel that seldom runs may fall just outside the part of one trace that is compared.
    const auto not_compared = [&](size_t side) {
      return std::ranges::count(in(side, gap[side]), nullptr, &StreamedLaunch::kernel) > 0;
    };
    const bool one_for_one =
        (stretch.symbols[kBefore] == stretch.symbols[kAfter] && std::ranges::any_of(kSides, not_compared)) ||
        (std::ranges::equal(in(0, gap[0]), in(1, gap[1]), {}, &StreamedLaunch::group, &StreamedLaunch::group) &&
         all_groups(has_like_launches));
    if (!reordered && (all_simple_ || one_for_one))
      return found_.elsewhere.insert(stretch.groups.begin(), stretch.groups.end());
    if (std::ranges::count(found_.all, stretch.symbols, &FoundStretch::symbols) > 0) return;
    stretch.only_recounted = !reordered && all_groups([](const KernelGroup& group) {
      return has_like_launches(group) && group.same_shapes() && group.library().empty();
    });
    stretch.autotuned = is_autotuned(gap);
    for (const size_t side : kSides) {
      for (const StreamedLaunch& launch :
           in(side, {gap[side].begin, std::min(gap[side].end + 1, launches_[side].size())})) {
        for (const model::Tensor& tensor : tensors_at(*comparison_.side(side).detail, launch.site))
          stretch.declared_types.insert(tensor.type);
        stretch.in_graph |= launch.type->in_graph;
      }
    }
    stretch.occurrences = occurrences_of(gap, launches_, segment_, anchored_);
    found_.all.push_back(std::move(stretch));
  }

  const Comparison& comparison_;
  const FoundSteps& steps_;
  bool all_simple_ = std::ranges::all_of(comparison_.groups, is_simple);  // so only their order can differ
  std::array<LaunchStream, 2> launches_;
  std::array<std::set<uint32_t>, 2> launched_;  // tokens
  std::set<std::array<std::vector<uint32_t>, 2>> lined_up_;
  std::array<LaunchRange, 2> segment_;  // that is being lined up
  std::array<std::vector<bool>, 2> anchored_;
  FoundStretches found_;
};

}  // namespace

bool has_like_launches(const KernelGroup& group) {
  // Another of a library's kernels takes other arguments, and work that is cut up anew has no like launches.
  if (!group.one_to_one() || (!group.library().empty() && group.before().name != group.after().name)) return false;
  return group.same_count() || group.before().shape().grid == group.after().shape().grid;
}

FoundStretches find_stretches(const Comparison& comparison, const FoundSteps& steps) {
  // Without steps the traces are lined up whole, and what one of them lacks would pass for a stretch.
  const auto is_traced = [&](const SideView& side) {
    return side.detail != nullptr && side.detail->ops.size() <= kMostSequenceOps &&
           (steps || side.detail->saw_everything());
  };
  if (comparison.of_profiles() || !is_traced(comparison.before) || !is_traced(comparison.after)) return {};
  return StretchFinder(comparison, steps).find();
}

}  // namespace cuwhy::explain
