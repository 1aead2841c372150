#include "explain/match/stretch_patterns.h"

#include <algorithm>

namespace cuwhy::explain {
namespace {

constexpr size_t kMostFollowers = 48, kMostContext = 6, kMostFalseStarts = 2;

class PatternFinder {
 public:
  PatternFinder(const std::array<LaunchStream, 2>& launches, const std::array<LaunchRange, 2>& segment,
                const std::array<std::vector<bool>, 2>& anchored)
      : launches_(launches), segment_(segment), anchored_(anchored) {}

  std::vector<std::array<model::StretchPattern, 2>> find(const GapRanges& gap) const {
    const size_t margin = margin_for(gap);
    const std::array patterns{patterns_of(kBefore, gap[kBefore], margin), patterns_of(kAfter, gap[kAfter], margin)};
    std::vector<std::array<model::StretchPattern, 2>> occurrences;
    for (size_t i = 0; i < std::min(patterns[kBefore].size(), patterns[kAfter].size()); ++i)
      occurrences.push_back({patterns[kBefore][i], patterns[kAfter][i]});
    return occurrences;
  }

 private:
  template <class Field>
  bool repeats_at(size_t side, size_t at, LaunchRange range, Field field) const {
    return at + range.size() <= launches_[side].size() &&
           std::ranges::equal(LaunchRange{at, at + range.size()}.of(launches_[side]), range.of(launches_[side]), {},
                              field, field);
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
    for (const StreamedLaunch& launch : LaunchRange{start - context, start + gap.size()}.of(launches_[side]))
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

  const std::array<LaunchStream, 2>& launches_;
  const std::array<LaunchRange, 2>& segment_;
  const std::array<std::vector<bool>, 2>& anchored_;
};

}  // namespace

std::vector<std::array<model::StretchPattern, 2>> occurrences_of(const GapRanges& gap,
                                                                 const std::array<LaunchStream, 2>& launches,
                                                                 const std::array<LaunchRange, 2>& segment,
                                                                 const std::array<std::vector<bool>, 2>& anchored) {
  return PatternFinder(launches, segment, anchored).find(gap);
}

}  // namespace cuwhy::explain
