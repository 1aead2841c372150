#include "workflows/bisect_search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "stats/stopping.h"

namespace cuwhy::workflows {
namespace {

using Hash = BisectOracle::Hash;
using Stretch = BisectOracle::Stretch;

constexpr size_t kFewestPairs = 3;
// Under noise, `same` takes far more pairs than a change. So a question is dropped once its estimate lies within the
// threshold after this many: a change that is missed stays unexplained, and blames nobody.
constexpr size_t kPairsForStep = 20, kPairsForRest = 10;

// A change as logarithms, turned so that the stretch's own is positive.
struct Progression {
  double estimate, low, high;
};

Progression along(const stats::Ratio& ratio, double change) {
  const double estimate = std::log(ratio.estimate) / change;
  const double margin = ratio.interval ? std::log(ratio.interval->high / ratio.estimate) / std::abs(change) : HUGE_VAL;
  return {estimate, estimate - margin, estimate + margin};
}

class Search {
 public:
  Search(BisectOracle& oracle, const SearchLimits& limits) : oracle_(oracle), limits_(limits) {}

  SearchResult run(const Stretch& ends) {
    result_.work_differs = oracle_.work_differs(ends);
    result_.ends = result_.work_differs ? glance(ends) : compare(ends, kPairsForStep);
    result_.ends_differ = result_.work_differs || moved(result_.ends);
    if (result_.ends_differ) search(ends, result_.work_differs);
    if (result_.ends_differ && !result_.work_differs) result_.ends = sharpened(ends);
    return std::move(result_);
  }

 private:
  using Enough = std::function<bool(const stats::Ratio&)>;

  // What is reported holds at 99% however often it is looked at. What only steers the search spends that on each look.
  stats::Ratio measure(const Stretch& stretch, bool steering, const Enough& enough) {
    std::vector<double> before, after;
    for (;;) {
      const BisectOracle::Pair pair = oracle_.time_pair(stretch, before.size());
      before.push_back(pair.before);
      after.push_back(pair.after);
      const auto ratio = stats::paired_ratio(before, after, steering ? stats::kRisk : stats::risk_at(before.size()));
      if (ratio.runs >= limits_.max_pairs || (ratio.runs >= kFewestPairs && enough(ratio))) return ratio;
    }
  }

  bool moved(const stats::Ratio& ratio) const {
    const stats::Change change = stats::judge(ratio, limits_.threshold);
    return change == stats::Change::slower || change == stats::Change::faster;
  }

  stats::Ratio glance(const Stretch& stretch) {
    return measure(stretch, false, [](const stats::Ratio&) { return true; });
  }

  stats::Ratio compare(const Stretch& stretch, size_t patience) {
    return measure(stretch, false, [&](const stats::Ratio& ratio) {
      return stats::settled(ratio, limits_.threshold) ||
             (ratio.runs >= patience && std::abs(std::log(ratio.estimate)) < std::log1p(limits_.threshold));
    });
  }

  // A change that is only just settled is often overestimated, and candidates are judged against its size.
  stats::Ratio sharpened(const Stretch& stretch) {
    return measure(stretch, false, [&](const stats::Ratio& ratio) {
      constexpr double kErrorsInChange = 7;
      return stats::settled(ratio, limits_.threshold) && moved(ratio) &&
             std::abs(std::log(ratio.estimate)) > kErrorsInChange * ratio.standard_error;
    });
  }

  // `change` is the stretch's, as a logarithm; none if it is the work that differs.
  SearchResult::Probe probe(const Hash& reference, const Hash& commit, std::optional<double> change) {
    SearchResult::Probe probe{commit, reference, "skipped", {}, oracle_.obstacle(commit)};
    if (!probe.reason.empty()) return probe;
    if (!change) {
      probe.outcome = oracle_.work_differs({reference, commit}) ? "bad" : "good";
      return probe;
    }
    // A candidate halfway settles too, and either turn then leads to a step.
    const stats::Ratio ratio = measure({reference, commit}, true, [&](const stats::Ratio& so_far) {
      const Progression way = along(so_far, *change);
      return way.estimate > 0.5 ? way.low > 0.25 : way.high < 0.75;
    });
    // Far outside the ends, it may have a fault that came and went, and its time then says nothing.
    const Progression way = along(ratio, *change);
    if ((way.high < -0.25 || way.low > 1.25) && oracle_.work_differs({reference, commit})) {
      probe.reason = "it does other work than either end";
      return probe;
    }
    probe.outcome = way.estimate > 0.5 ? "bad" : "good";
    probe.ratio = ratio;
    return probe;
  }

  Stretch narrow(const Stretch& whole, std::optional<double> change) {
    Stretch left = whole;
    for (;;) {
      const std::vector<Hash> candidates = oracle_.between(left);
      const auto next = std::ranges::find_if(candidates, [&](const Hash& each) { return !skipped_.contains(each); });
      if (next == candidates.end()) return left;
      const SearchResult::Probe& tried = result_.path.emplace_back(probe(whole.low, *next, change));
      if (tried.outcome == "skipped") skipped_.insert(*next);
      if (tried.outcome == "good") left.low = *next;
      if (tried.outcome == "bad") left.high = *next;
    }
  }

  // The ends of `whole` are known to differ.
  void search(const Stretch& whole, bool work) {
    if (searches_++ >= limits_.max_searches) {
      result_.cut_short = true;
      return;
    }
    const Stretch found = narrow(whole, work ? std::nullopt : std::optional(std::log(sharpened(whole).estimate)));
    const bool changed_work = work && oracle_.work_differs(found);
    if (changed_work || moved(compare(found, kPairsForStep)))
      blame({found, {}, changed_work ? glance(found) : sharpened(found), changed_work});
    for (const Stretch& rest : {Stretch{whole.low, found.low}, Stretch{found.high, whole.high}})
      search_if_changed(rest, work);
  }

  void search_if_changed(const Stretch& stretch, bool may_differ_in_work) {
    if (stretch.low == stretch.high) return;
    const bool work = may_differ_in_work && oracle_.work_differs(stretch);
    if (work || moved(compare(stretch, kPairsForRest))) search(stretch, work);
  }

  // A merge is to blame only if none of the branches that it brings has the change by itself.
  void blame(SearchResult::Step step) {
    bool certain = oracle_.between(step.stretch).empty();
    const size_t known = result_.steps.size();
    for (const Stretch& branch : certain ? oracle_.merged(step.stretch) : std::vector<Stretch>()) {
      if (branch.low == branch.high) continue;
      const bool measurable =
          !branch.low.empty() && oracle_.obstacle(branch.low).empty() && oracle_.obstacle(branch.high).empty();
      if (measurable && cleared(branch, step)) continue;
      certain = false;
      if (measurable && (step.work || moved(compare(branch, kPairsForStep)))) search(branch, step.work);
    }
    if (result_.steps.size() > known) return;
    if (!certain) step.candidates = oracle_.gained(step.stretch);
    result_.steps.push_back(std::move(step));
  }

  bool cleared(const Stretch& branch, const SearchResult::Step& step) {
    if (step.work) return !oracle_.work_differs(branch);
    const auto small = [&](const stats::Ratio& ratio) {
      return along(ratio, std::log(step.ratio.estimate)).high < 0.5;
    };
    return small(measure(branch, true, [&](const stats::Ratio& ratio) {
      return small(ratio) || along(ratio, std::log(step.ratio.estimate)).low > 0.25;
    }));
  }

  BisectOracle& oracle_;
  const SearchLimits& limits_;
  SearchResult result_;
  std::set<Hash> skipped_;
  size_t searches_ = 0;
};

}  // namespace

SearchResult search_history(BisectOracle& oracle, const Stretch& ends, const SearchLimits& limits) {
  return Search(oracle, limits).run(ends);
}

}  // namespace cuwhy::workflows
