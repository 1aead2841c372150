// Replays and counters, ready to be presented.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/counters.h"
#include "model/experiment.h"
#include "model/run.h"
#include "model/statement.h"

namespace cuwhy::model {

struct ReplayRow {
  enum class Output { identical, rounding, reordered, different, partly_unwritten, failed, not_compared };

  Swap swap = 0;               // the factors that came from the after side, or from the options
  std::optional<size_t> side;  // whose launch it starts from; none for a capsule
  Swap taken = 0;              // the factors that are not that side's
  std::optional<Counter> time;
  Output output = Output::failed;
  std::string failure;             // what the replay said
  bool decisive = false;           // a short report shows only these
  std::optional<Statement> label;  // of an experiment in the running program, whose time is the verdict's measure
};

struct CounterRow {
  struct Value {
    Counter measured;
    std::optional<double> ideal;
  };
  std::string name;
  std::string kind;           // "exact", "repeated" or "sampled"
  std::string unit;           // "bytes", "percent", or empty for a count
  std::string metric;         // NVIDIA's name, for a hardware counter
  std::vector<Value> values;  // before and after; for a plain replay, one
};

// What `capture`, `replay` and `show` say of a capsule.
struct CapsuleReport {
  struct Buffer {
    std::string name, place;
    uint64_t bytes = 0;
    bool written = false;
  };
  std::string name, symbol, device;
  uint64_t launch = 0;
  Shape shape;
  std::vector<Buffer> buffers;
  std::vector<ReplayRow> replays;
  std::vector<CounterRow> counters;
  Statements notes;
};

}  // namespace cuwhy::model
