// What `bisect` found, ready to be presented.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.h"

namespace cuwhy::model {

struct Commit {
  std::string hash;  // in full
  std::string subject, author;
  size_t position = 0;  // along the history, parents first: 0 is the good end, or a commit before it
};

// A candidate that the search tried.
struct BisectProbe {
  Commit commit;
  Commit reference;            // that it was run in pairs with
  std::string outcome;         // "good", "bad" or "skipped"
  std::optional<Ratio> ratio;  // against the reference; none if it was skipped, or judged by its work
  size_t pairs = 0;
  std::string reason;  // why it was skipped
};

// A place where the time moved or the work changed.
struct BisectStep {
  Commit commit;
  Commit parent;  // or the nearest ancestor that can be measured
  // Empty if `commit` is to blame. Otherwise all that may be, since some of them cannot be measured.
  std::vector<Commit> candidates;
  std::optional<double> share;  // of the change between the ends, as logarithms; none if their work differs
  Report report;                // of `commit` against `parent`
};

struct BisectReport {
  Commit good, bad;
  size_t commits = 0;  // after the good end, up to the bad one
  Ratio ratio;         // of the ends
  bool work_differs = false;
  std::vector<BisectProbe> path;      // in the order of the search
  std::vector<BisectStep> steps;      // oldest first
  std::optional<size_t> guilty;       // in `steps`: the first that changed the work, or moved the time as the ends do
  std::optional<double> unexplained;  // with the steps' shares, it adds up to 1
  Report report;                      // the guilty step's, or failing one that of the ends
  std::vector<std::string> notes;

  // Null unless one commit is to blame.
  const Commit* culprit() const {
    return guilty && steps[*guilty].candidates.empty() ? &steps[*guilty].commit : nullptr;
  }
};

}  // namespace cuwhy::model
