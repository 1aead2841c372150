// What `advise` says of one program. Times and counts are for one step, or for the whole if it has no step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.h"

namespace cuwhy::model {

// What one source line, or one operator there, has the GPU do.
struct PlaceCost {
  std::optional<Location> location;
  std::string kernel;  // the costliest, demangled; empty for a copy
  OpKind kind = OpKind::kernel;
  double launches = 0, time = 0;  // operations that overlap share their time
};

// The units of a GPU that bound a kernel.
enum class Limit { memory, l2, l1, shared, issue, arithmetic, atomics, bus };

constexpr std::string_view name_of(Limit limit) {
  return std::array{"memory", "L2", "L1", "shared memory", "instruction issue", "arithmetic", "atomics", "bus"}.at(
      static_cast<size_t>(limit));
}

// In a second.
struct Rate {
  double achieved = 0;
  std::optional<double> peak;
};

struct KernelStanding {
  std::string name;
  std::optional<Location> location;
  double launches = 0, time = 0;
  std::optional<Rate> bytes, operations;  // the first to and from the GPU's memory
  std::string operation_type;             // "f32", "f64", "tensor f16", "tensor tf32" or "tensor fp8"
  std::optional<Limit> limit;             // that it is nearest to,
  double limit_use = 0;                   // and how near, as a fraction
  std::optional<Statement> mechanism;
};

struct AdviceReport {
  SideSummary side;
  double time = 0;
  std::optional<double> idle;           // none if the evidence has no timeline
  std::vector<Finding> findings;        // largest saving first
  std::vector<PlaceCost> places;        // costliest first
  std::vector<KernelStanding> kernels;  // likewise
  Statements notes;
  std::vector<Timeline> timelines;
  std::shared_ptr<const Charts> charts;  // for a page
};

}  // namespace cuwhy::model
