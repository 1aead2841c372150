#include "explain/match/stretches.h"

#include <functional>
#include <utility>

#include "base/align.h"
#include "explain/match/moves.h"
#include "explain/steps/sequence.h"

namespace cuwhy::explain {
namespace {

// A program without steps is lined up whole, and one with steps through one cycle of its rare work.
constexpr size_t kMostAlignedLaunches = 50'000, kMostAlignedSteps = 200;
constexpr size_t kMostFollowers = 48, kMostContext = 6, kMostFalseStarts = 2;

struct StreamedLaunch {
  uint32_t token = 0;    // equal for launches that are alike, on either side
  uint32_t outline = 0;  // what the probe can tell of it
  const model::OpType* type = nullptr;
  const KernelView* kernel = nullptr;
  size_t group = kNoGroup;
  uint32_t site = model::kNone;
  model::Ns issued = 0;
  std::pair<uint32_t, uint32_t> queue;  // its thread and stream
};
using LaunchStream = std::vector<StreamedLaunch>;

struct LaunchRange {
  size_t begin = 0, end = 0;
  size_t size() const { return end - begin; }
};

using GapRanges = std::array<LaunchRange, 2>;

bool is_simple(const KernelGroup& group) { return has_like_launches(group) && group.same_count(); }

uint64_t blocks_of(const model::OpType& type) { return static_cast<uint64_t>(model::volume(type.shape.grid)); }

// The innermost operator says best what a kernel is given.
std::span<const model::Tensor> tensors_at(const model::Run& run, uint32_t site) {
  if (site == model::kNone || run.sites[site].scope == model::kNone) return {};
  const std::vector<uint32_t>& operators = run.scopes[run.sites[site].scope].operators;
  return operators.empty() ? std::span<const model::Tensor>() : run.operators[operators.back()].inputs;
}

class StretchFinder {
 public:
  StretchFinder(const Comparison& comparison, const FoundSteps& steps) : comparison_(comparison), steps_(steps) {
    for (const size_t side : kSides) read_launches(side);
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
  void read_launches(size_t side) {
    std::map<std::string_view, std::pair<const KernelView*, size_t>> by_symbol;
    for (size_t group = 0; group < comparison_.groups.size(); ++group) {
      for (const KernelView* kernel : comparison_.groups[group].kernels[side])
        by_symbol[kernel->symbol] = {kernel, group};
    }
    const model::Run& run = *comparison_.side(side).detail;
    std::map<std::pair<uint32_t, uint32_t>, StreamedLaunch> known;
    for (const Sequence::Item& item : sequence_of(run, {busiest_issuer(run).rank}).items) {
      if (item.type == model::kNone || run.op_types[item.type].kind != model::OpKind::kernel) continue;
      const auto [entry, fresh] = known.try_emplace({item.type, item.site});
      StreamedLaunch& launch = entry->second;
      if (fresh) {
        const model::OpType& type = run.op_types[item.type];
        launch = {.type = &type, .site = type.in_graph ? type.captured_at : item.site};
        if (by_symbol.contains(type.symbol)) std::tie(launch.kernel, launch.group) = by_symbol.at(type.symbol);
        const std::set<uint64_t> code = launch.kernel != nullptr ? launch.kernel->identities() : std::set<uint64_t>();
        const std::span<const model::Tensor> tensors = tensors_at(run, launch.site);
        launch.token = tokens_
                           .try_emplace({code,
                                         code.empty() ? type.symbol : "",
                                         type.shape.grid,
                                         type.shape.block,
                                         comparison_.places.of(side, launch.site),
                                         {tensors.begin(), tensors.end()}},
                                        tokens_.size())
                           .first->second;
        launch.outline = outlines_.try_emplace({type.symbol, blocks_of(type)}, outlines_.size()).first->second;
      }
      if (fresh) launched_[side].insert(launch.token);
      launches_[side].push_back(launch);
      launches_[side].back().issued = item.issued;
      launches_[side].back().queue = {item.thread, item.stream};
    }
  }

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

  std::span<const StreamedLaunch> in(size_t side, LaunchRange range) const {
    return std::span(launches_[side]).subspan(range.begin, range.size());
  }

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
    std::array<std::vector<model::StretchPattern>, 2> patterns;
    const size_t margin = margin_for(gap);
    for (const size_t side : kSides) {
      for (const StreamedLaunch& launch :
           in(side, {gap[side].begin, std::min(gap[side].end + 1, launches_[side].size())})) {
        for (const model::Tensor& tensor : tensors_at(*comparison_.side(side).detail, launch.site))
          stretch.declared_types.insert(tensor.type);
        stretch.in_graph |= launch.type->in_graph;
      }
      patterns[side] = patterns_of(side, gap[side], margin);
    }
    for (size_t i = 0; i < std::min(patterns[0].size(), patterns[1].size()); ++i)
      stretch.occurrences.push_back({patterns[0][i], patterns[1][i]});
    found_.all.push_back(std::move(stretch));
  }

  template <class Field>
  bool repeats_at(size_t side, size_t at, LaunchRange range, Field field) const {
    return at + range.size() <= launches_[side].size() &&
           std::ranges::equal(in(side, {at, at + range.size()}), in(side, range), {}, field, field);
  }

  // Nothing is told by what stands on both sides of it.
  static size_t lead_of(LaunchRange gap) { return gap.size() == 0 && gap.begin > 0 ? 1 : 0; }

  // Where in `within` the gap's launches come again, with the next one and `margin` more at each end.
  std::vector<size_t> places_of(size_t side, LaunchRange gap, size_t margin, LaunchRange within, size_t most) const {
    const size_t lead = std::min(std::max(lead_of(gap), margin), gap.begin);
    const LaunchRange wanted{gap.begin - lead, std::min(gap.end + 1 + margin, launches_[side].size())};
    std::vector<size_t> places;
    for (size_t at = std::max(within.begin, lead); wanted.size() > 0 && at < within.end && places.size() < most; ++at) {
      if (!repeats_at(side, at - lead, wanted, &StreamedLaunch::token)) continue;
      places.push_back(at);
      at += std::max<size_t>(gap.size(), 1) - 1;
    }
    return places;
  }

  // One side's launches may also come at another point of the step. Then those around them must tell the points apart.
  size_t margin_for(const GapRanges& gap) const {
    for (size_t margin = 0; margin <= kMostContext; ++margin) {
      const auto count = [&](size_t side) {
        return places_of(side, gap[side], margin, segment_[side], SIZE_MAX).size();
      };
      if (count(0) == count(1)) return margin;
    }
    return 0;
  }

  // The first two places in the whole trace. There the sides' inputs have not yet drifted apart.
  std::vector<model::StretchPattern> patterns_of(size_t side, LaunchRange gap, size_t margin) const {
    std::vector<model::StretchPattern> patterns;
    for (const size_t start : places_of(side, gap, margin, {0, launches_[side].size() + 1}, 2))
      patterns.push_back(pattern_at(side, start, gap, lead_of(gap)));
    return patterns;
  }

  // With the least context in which the probe does not start too often, or just before the true start. Less is better,
  // since an autotuner's launches before it may not come again.
  model::StretchPattern pattern_at(size_t side, size_t start, LaunchRange gap, size_t context) const {
    const LaunchStream& launches = launches_[side];
    model::StretchPattern pattern{.length = gap.size()};
    for (;; ++context) {
      const LaunchRange opening{start - context, start + 1},
          all{start - context, std::min(start + gap.size() + 1, launches.size())};
      size_t false_starts = 0, resumed = 0;
      pattern.skip = 0;
      for (size_t at = 0; at < opening.begin; ++at) {
        const bool awake = at + context + 1 >= resumed;
        if (at + all.size() <= start + 1 && repeats_at(side, at, all, &StreamedLaunch::outline)) {
          ++pattern.skip;
          false_starts = 0;
          resumed = at + all.size();
        } else if (awake && repeats_at(side, at, opening, &StreamedLaunch::outline)) {
          false_starts += at + context + gap.size() > start ? kMostFalseStarts + 1 : 1;
        }
      }
      if (false_starts <= kMostFalseStarts || context == std::min(start, kMostContext)) break;
    }
    pattern.context = context;
    for (const StreamedLaunch& launch : in(side, {start - context, start + gap.size()}))
      pattern.launches.push_back({launch.type->symbol, blocks_of(*launch.type)});
    // The steps that follow are taken to be like the one that was lined up.
    const std::vector<bool>& anchored = anchored_[side];
    for (size_t at = gap.end; at < std::min(gap.end + kMostFollowers, launches.size()) && !launches[at].type->in_graph;
         ++at) {
      const size_t twin = (at - segment_[side].begin) % std::max<size_t>(anchored.size(), 1);
      const bool anchor =
          twin < anchored.size() && anchored[twin] && launches[segment_[side].begin + twin].token == launches[at].token;
      if (!anchor && twin < anchored.size() && anchored[twin]) break;
      pattern.launches.push_back({launches[at].type->symbol, blocks_of(*launches[at].type), anchor});
    }
    return pattern;
  }

  const Comparison& comparison_;
  const FoundSteps& steps_;
  bool all_simple_ = std::ranges::all_of(comparison_.groups, is_simple);  // so only their order can differ
  std::map<std::tuple<std::set<uint64_t>, std::string, model::Dim3, model::Dim3, uint32_t, std::vector<model::Tensor>>,
           uint32_t>
      tokens_;
  std::map<std::pair<std::string, uint64_t>, uint32_t> outlines_;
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
