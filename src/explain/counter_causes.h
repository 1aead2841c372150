// What hardware counters say of why a kernel's time changed.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "explain/pairing.h"
#include "model/counters.h"
#include "model/report.h"

namespace cuwhy::explain {

using CounterPair = std::array<model::Counters, 2>;  // before and after, for one launch

struct CounterCause {
  std::string cause;
  model::Evidence evidence = model::Evidence::measured;
  std::string summary;               // follows the kernel's name
  std::vector<std::string> details;  // the first gives the counters
  std::string next;
  bool specific = true;  // false if another launch shape could bring it about by itself
};

// The mechanisms that the slower side has much more of, roots before what may follow from them. `slowdown` is the
// logarithm of after / before. `code` decides between the causes that differ only in whether code or input changed.
std::vector<CounterCause> counter_causes(const CounterPair& counters, double slowdown, CodeChange code);

// work.skipped, suspected: time, instructions and branches all fall by one factor. The launch must be the same.
std::optional<CounterCause> skipped_work(const CounterPair& counters, double slowdown);

// A sentence on what the slower side's warps mostly wait for.
std::optional<std::string> stall_change(const CounterPair& counters, double slowdown);

// What stands out in one kernel's counters. Each follows its name.
std::vector<std::string> counter_remarks(const model::Counters& counters);

}  // namespace cuwhy::explain
