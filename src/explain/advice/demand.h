// What one launch asks of each unit of the GPU, and how long the card needs for that at best.
#pragma once

#include "explain/advice/situation.h"
#include "explain/symptoms/readings.h"

namespace cuwhy::explain::advice {

// What was not measured is NaN.
struct Demand {
  Demand(const Situation& situation, const KernelView& kernel);

  // The least time that one unit needs.
  double time_in(model::Limit limit, const Card& card) const;
  // The unit that needs longest, and its time. Zero if none is known.
  std::pair<model::Limit, double> bound(const Card& card) const;
  std::optional<Arithmetic> main_arithmetic(const Card& card) const;

  const model::Experiment* experiment = nullptr;  // each of these three may be null
  const model::Listing* listing = nullptr;
  const model::InstructionCounts* counts = nullptr;

  double time = 0;     // of the launch, in the program
  model::Shape shape;  // of a replayed launch: the one whose launches take about as long
  Readings readings{model::Counters()};
  double memory_use = NAN;  // as another profiler gives it: the fraction of the peak
  std::array<double, kArithmeticNames.size()> operations{};
  double doubles = 0, widenings = 0;  // warp instructions: in double precision, and conversions to and from it
  double atomic_requests = 0, atomic_sectors = 0;
  double busiest_slice = NAN;  // the atomics that one slice of L2 gets
};

// The operator that does a call's work, or null.
const model::Operator* innermost_operator(const Situation& situation, uint32_t site);

// Of the matrix product that a kernel computes there. None if that is something else, or its sizes are not known.
std::optional<double> product_operations(const Situation& situation, const Use& use);

}  // namespace cuwhy::explain::advice
