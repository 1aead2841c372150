// The search of `bisect`, as a pure function over an oracle: the same answers always give the same questions.
//
// It halves a stretch of history whose ends differ, with each candidate run in pairs with the stretch's good end, until
// it is left with a commit and its parent. Those two are then compared directly, and only a change that they show is a
// step. What lies before and after them is searched in turn, if it differs. That finds further steps, and it also
// mends a turn that noise sent the wrong way.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/recording.h"
#include "stats/ratio.h"

namespace cuwhy::workflows {

class BisectOracle {
 public:
  using Hash = std::string;
  struct Stretch {
    Hash low, high;
  };
  struct Pair {
    double before = 0, after = 0;
  };

  virtual ~BisectOracle() = default;

  // The commits that descend from `low` and lead to `high`, without either. Those that halve the rest best come first.
  virtual std::vector<Hash> between(const Stretch& stretch) = 0;
  // Every commit that `high` has and `low` lacks.
  virtual std::vector<Hash> gained(const Stretch& stretch) = 0;
  // If `high` is a merge: for each parent but `low`, the stretch from where it forked from `low`, which may be empty.
  virtual std::vector<Stretch> merged(const Stretch& stretch) = 0;
  // Why a commit cannot be measured, or nothing.
  virtual std::string obstacle(const Hash& commit) = 0;
  // The times of the `index`-th pair of runs. Asked again, it gives the same.
  virtual Pair time_pair(const Stretch& stretch, size_t index) = 0;
  virtual bool work_differs(const Stretch& stretch) = 0;
};

struct SearchLimits {
  double threshold = model::kDefaultThreshold;
  size_t max_pairs = 60;  // for one question. A wrong answer costs far more here than in one comparison
  size_t max_searches = 12;
};

struct SearchResult {
  struct Probe {
    std::string commit, reference, outcome;
    std::optional<stats::Ratio> ratio;
    std::string reason;
  };
  struct Step {
    BisectOracle::Stretch stretch;
    std::vector<std::string> candidates;  // empty if `stretch.high` alone is to blame
    stats::Ratio ratio;
    bool work = false;
  };
  bool ends_differ = false, work_differs = false;
  stats::Ratio ends;
  std::vector<Probe> path;
  std::vector<Step> steps;
  bool cut_short = false;  // by `max_searches`
};

// Both ends must be measurable, and `low` an ancestor of `high`.
SearchResult search_history(BisectOracle& oracle, const BisectOracle::Stretch& ends, const SearchLimits& limits);

}  // namespace cuwhy::workflows
