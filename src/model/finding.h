#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/cause.h"
#include "model/experiment.h"
#include "model/replay_report.h"
#include "model/run.h"
#include "model/statement.h"

namespace cuwhy::model {

// From the strongest to the weakest.
enum class Evidence { proven, measured, suspected };

constexpr std::string_view name_of(Evidence evidence) {
  return std::array{"proven", "measured", "suspected"}.at(static_cast<size_t>(evidence));
}

// Whose work is wrong, for a work.* finding.
enum class Broken { unknown, before, after, both };

// A place in the source. What is not known is empty.
struct Location {
  enum class Kind { host, package, kernel };  // the user's host code, an installed package's, or device code

  Kind kind = Kind::host;
  size_t side = 0;
  Frame frame;
  std::string text;    // of the line
  std::string caller;  // the function that called frame.function
  std::string operation;
  std::string layer;  // the costliest
  size_t layers = 0;
  Direction direction = Direction::unknown;
};

// Time of another cause that a finding holds, because it follows from the finding's own.
struct Effect {
  Cause cause;
  double time = 0;
};

// As a fraction of the step. It has bounds if it was timed.
struct Saving {
  double estimate = 0;
  std::optional<double> low, high;
};

// Something that moved the time, or that voids the comparison. An observation is one without a share.
struct Finding {
  Cause cause = Cause::other_data;
  Evidence evidence = Evidence::measured;
  Statement headline;
  Statements facts;
  std::optional<Statement> advice;   // in place of the catalogue's
  std::vector<std::string> kernels;  // all that it covers, costliest first
  std::vector<Location> locations;   // likewise
  std::vector<std::string> archs;    // of a binary that has several: those that it concerns
  double time = 0;                   // its part of the change, in nanoseconds; for binaries, a guess at its logarithm
  bool timed = false;                // `time` was measured
  bool at_start_up = false;          // it is, and not in the steps
  std::optional<double> share;
  std::optional<Saving> saving;  // in advice
  std::vector<Effect> effects;
  std::vector<ReplayRow> experiments;
  Swap cleared = 0;  // the factors that the experiments rule out
  std::vector<CounterRow> counters;
  Broken broken = Broken::unknown;

  bool voids_comparison() const { return family_of(cause) == "work"; }
  std::string kernel() const { return kernels.empty() ? std::string() : kernels[0]; }
  const Statement* fact(Topic topic) const { return find_statement(facts, topic); }
};

}  // namespace cuwhy::model
