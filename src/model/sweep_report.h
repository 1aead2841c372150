// What `sweep` found, ready to be presented.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.h"

namespace cuwhy::model {

// Of one launch, in bytes.
struct Traffic {
  double measured = 0, ideal = 0;  // the global sectors that it touches, and the fewest that would do
  std::optional<double> dram;
};

struct SweepVariant {
  std::vector<std::string> values;    // one for each of SweepReport::names
  std::optional<Report> report;       // against the first variant; none if it does not build or run
  std::string error;                  // why there is no report
  std::optional<size_t> same_as;      // the earlier variant with this code and command, whose measurement it shares
  std::optional<size_t> rank;         // from 1; none without a report, or if its work differs
  double time = 0;                    // the first variant's span, times the report's ratio
  std::optional<KernelTotal> kernel;  // the costliest
  uint32_t multiprocessors = 0;
  std::optional<Traffic> traffic;  // of that kernel, with --counters
};

// Time against one numeric value, with the other values held.
struct SweepCurve {
  struct Point {
    double value = 0;
    size_t variant = 0;
  };
  // Steps and boundaries lie between the points `point - 1` and `point`.
  struct Step {
    size_t point = 0;
    double ratio = 1;
    std::string cause, summary;  // what changes at the same place; both are empty if nothing is seen to
  };
  struct WaveBoundary {
    size_t point = 0;
    uint64_t blocks = 0;  // the multiple of the multiprocessors that the grid crosses
  };
  std::string name;           // of the value
  std::string held;           // "BLOCK=128"; empty if nothing else varies
  std::vector<Point> points;  // by value; only the variants that have a rank
  std::vector<Step> steps;
  std::vector<WaveBoundary> boundaries;
};

struct SweepReport {
  std::vector<std::string> names;
  std::vector<SweepVariant> variants;  // in the order given, the last name varying fastest
  std::optional<size_t> winner;        // the fastest, if it is faster than the first; otherwise the first, if sound
  std::vector<size_t> tied;            // others that cannot be told from the winner
  std::vector<SweepCurve> curves;
  std::vector<std::string> notes;

  // "R=32 BLOCK=128"
  std::string label(size_t variant) const {
    std::string text;
    for (size_t i = 0; i < names.size(); ++i) text += (i > 0 ? " " : "") + names[i] + "=" + variants[variant].values[i];
    return text;
  }
};

}  // namespace cuwhy::model
