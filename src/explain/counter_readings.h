// What the counters of Nsight Compute, nvprof and the legacy profiler say, in common terms.
#pragma once

#include <map>
#include <string>

#include "model/counters.h"

namespace cuwhy::explain {

// For one launch. What was not collected is NaN, so that no comparison with it holds.
struct CounterReadings {
  explicit CounterReadings(const model::Counters& counters);

  // Instructions, counted once for a warp.
  double instructions, branches, local_accesses, global_accesses, atomics;
  double active_threads;  // of a warp, on average

  double sectors_per_load, sectors_per_store;  // of global memory, for a warp
  double remote_sectors, l2_sectors;           // those in host or peer memory, and all
  double dram_bytes;
  double bank_conflicts;

  // In percent.
  double double_pipe, tensor_pipe;       // how busy they are
  double busiest_atomics, mean_atomics;  // likewise, of the slices of L2
  double occupancy;                      // that the launch allows
  double double_operations;              // of all floating-point operations

  std::map<std::string, double> stalls;  // each reason's part of the time that warps wait
};

}  // namespace cuwhy::explain
