#pragma once

#include "model/topics.h"

namespace cuwhy::model {

// Advice on one program.
// clang-format off
enum class SavingFact : uint8_t {
  // Headlines
  waits, allocates, pageable, slow_call, rebuilds_graphs, compiles, host_code, starved_loader, launch_bound,
  idles, small_copies, blocking_launches, copies_alone, page_faults, chain, casts, layout_copies, no_tensor_cores,
  odd_size, debug_build, bank_conflicts, local_memory, doubles, atomics, contention, diverges, remote_memory,
  low_occupancy, serial_loads, small_blocks, uneven_grid, scattered_data, narrow_accesses, rereads,
  // Facts
  idle, would_take, loads_in_turn, loaded_and_read, other_results, untested_independence,
  // What to do
  check_less_often, use_a_graph, compile_or_graph, unset_blocking, copy_beside, drop_casts, one_layout, fuse_kernels,
  find_the_reason, fuse_attention, larger_blocks, use_vectors, use_tiles,
  // Why a kernel takes as long as it does
  at_limit, stalls,
  // Notes
  tried_in_vain, not_replayed, no_counters_taken, of_after_side, of_rank, of_run, unknown_card, host_sets_pace,
  profile_limits,
};
// clang-format on

}  // namespace cuwhy::model
