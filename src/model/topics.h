#pragma once

// What a statement can be about. report/wording has a sentence for each, which also shows the values that it takes.

#include <cstdint>

namespace cuwhy::model {

// clang-format off
// What a finding says in one line.
enum class Headline : uint8_t {
  // Work
  kernel_faults, never_runs, some_refused, launches_refused, launch_fails, missing_kernel, skips_work, may_skip_work,
  unwritten_output, other_results, invalid_results, prints_non_finite, in_run,
  // Code
  debug_build, debug_kernels, other_code, changed_code, rescheduled, rearranged, other_instructions, more_instructions,
  more_barriers, more_shared_accesses, more_calls, larger_stack, spills, local_array, local_traffic, doubles,
  more_doubles, single_for_half, conversions, tensor_cores, fast_math, fused_multiply_adds, exact_functions,
  math_functions, more_atomics, loads_in_flight, narrower_accesses, more_accesses, cache_policy, bank_conflicts,
  integer_divisions, wide_divisions, unrolling, lost_architecture,
  // Code or input
  uncoalesced, warps_diverge, cache_misses,
  // Input
  atomics_collide, misaligned, more_to_do, other_input, same_code, may_spill, seems_other_code, profiles_do_not_show,
  // Operators and libraries
  other_type, other_layout, other_sizes, operator_runs_others, library_picks_others, tf32_off,
  // Launches
  replaced, one_side_only, launched_more, more_launches, more_steps, larger_problem, larger_program, more_threads,
  other_shape, few_threads, uneven_waves, resident_warps, lower_occupancy,
  // Memory and copies
  buffer_moved, buffer_elsewhere, remote_memory, mapped_remotely, more_page_faults, waits_for_migration, pageable,
  more_bytes, more_copies, slower_copies,
  // The host
  more_waits, waits_idle_longer, more_allocations, slower_allocations, slower_call, slower_launching, copies_block,
  untraced_query, less_overlap, graph_lost, slower_graph_calls, slower_host_code, moved_to_cpu, compiles, loads_code,
  // Ranks
  exposed_communication, host_communication,
  // The environment
  other_setting, other_gpu, other_link, other_driver, other_clock, other_processes,
};

// The facts beneath a headline, and the phrases that other statements hold.
enum class Detail : uint8_t {
  // Phrases
  copies, factor, setting, throttle_reason, instruction_at, blocks, named_kernel, unnamed_launch, renamed,
  kernels_that_are, call_totals, mostly_waiting,
  // Time
  launch_time, gpu_time, replayed_launch, direction_time, all_together, more_launches, effect, 
  // Work
  returns_error, one_of, exit_status, may_fail_on_purpose, other_side_runs_more, profiler_says, took_before,
  none_is_made, working_threads, early_exit, leaves_unwritten, same_output_by_luck, only_one_writes,
  stale_values_hide_it, words_differ, all_fall_alike, printed_lines,
  // Machine code
  region, code_size, stack, stack_may_be_cold, registers, local_bytes, registers_cleared, other_compiler, other_options,
  same_ptx, spill_bytes, counts_do_not_explain, worst_instruction, loads_in_flight, block_assumed, also_in,
  compared_with, no_line_information, pattern_may_differ,
  // Launches
  launch_shape, launch_changed_too, code_changed_too, resident_warps, small_grid, limited_by_registers,
  limited_by_shared, limited_by_block, waves, problem_size, threads_and_bytes, host_follows_size, same_threads,
  came_or_went, side_kernels, other_tensors, warps_launched, other_library, paired_by_guess,
  // Counters
  instructions, global_accesses, local_accesses, global_atomics, sectors_per_request, fewer_sectors, pointer_alignment,
  wavefronts, conflicts, active_threads, atomic_skew, dram_traffic, remote_traffic, double_use, tensor_use, occupancy,
  worst_stall, slower_side_waits, code_or_input, no_known_mechanism, input_or_memory, may_differ, also_possible,
  // Experiments
  only_together, swapped_together, factors_cleared, not_proven, incomplete_trace,
  // Memory and copies
  moved_buffer, allocated_by, page_faults, migrations, remote_bytes, bytes_moved, copies_and_time, copy_rate,
  pinning_unseen, copied_between,
  // The host
  caller, waits_empty_the_gpu, idle_meanwhile, call_time, gaps_after_queries, streams, graph_calls, graph_launches,
  between_calls, samples, mostly_inside, on_the_host, ptx_from_cache, ptx_compiled,
  // Ranks
  moving_data, collective_bytes, may_be_waiting,
  // Profiles
  may_be_in_hidden_rows, rule_figure,
  // The environment
  multiprocessors, held_back, clock_fell_while_idle,
};

// What to do, where the catalogue's advice on a cause can be bettered.
enum class Advice : uint8_t {
  mend_first, check_launches, sanitize, record_the_failure, compare_results, read_instructions, compare_binaries,
  capture_both, run_the_programs, raise_occupancy, whole_waves, same_input, same_steps, is_it_needed, fuse_in_framework,
  fused_attention, fused_optimizer, enable_tf32, channels_last, avoid_float64, pad_dimension, other_version,
  algorithm_arguments, fit_the_cache, find_remote_buffer, preferred_location, run_shows_copies, instantiate_once,
  what_holds_the_driver, after_that_call, more_workers, profile_with_stack, cpu_profiler, overlap_host_code,
  build_for_this_gpu, same_setting, check_the_link, one_driver, keep_the_gpu_busy, send_less, test_the_links,
  give_all_ranks, avoid_division, spread_the_work,
};

// Why something is not proven, or not checked.
enum class Doubt : uint8_t {
  // Proof
  refused, not_timed, replay_failed, unfaithful_replay, noisy_replays, all_changed_together, no_carrier,
  arguments_came_along, only_together,
  // One kernel's work
  no_launches_correspond, arguments_differ, wider_elements, replay_output_differs, poison_failed, unsaved_variables,
  writes_too_little, unwritten_zeros, unwritten_scratch, other_order, output_differs_but, fewer_threads_but,
  other_arguments, others_may_take_over, inputs_not_compared, other_buffer_sizes, other_input, new_reader,
  narrower_type, depends_on_shape, within_rounding,
  // The program's work
  not_seen_in_full, kernels_after_trace, no_gpu_work, printed_results_differ, kernels_may_differ, profile_has_no_outputs,
  // The static gate
  unreadable_code, no_common_architecture, unread_instructions, went_and_came, only_ptx,
};

// What changed without moving the time, and what limits the evidence.
enum class Note : uint8_t {
  problem, on_side,
  // Work
  same_work, different_work, work_unchecked, kernel_unchecked, fails_on_both_sides, fails_and_recovers,
  harmless_failure, printed_results_differ, no_gpu_work,
  // The verdict
  single_run, more_runs, cannot_be_settled, few_runs, recorded_apart, too_close_for_the_gate, quick_side_ended_early,
  side_died, span_holds_context, time_outside_span, slow_runs, uneven_runs, neighbour_may_explain,
  // Steps
  no_step, other_step_counts, step_disagrees, only_span_moved, break_even, slow_step,
  // What was not seen
  ended_abruptly, lost_records, paging_unseen, no_counters,
  // Kernels
  renamed, new_kernels, gone_kernels, more_local_memory, other_code, other_shapes, other_counts, no_kernel_matches,
  no_instruction_diff,
  // The environment
  other_settings, other_gpus, other_drivers, other_libraries, shared_gpu, throttled,
  // Ranks
  ranks_unseen, other_ranks, slowest_rank, late_rank, ranks_missing, one_rank_compared, table_of_one_rank,
  mixed_gpus,
  // Binaries
  kernel_tally, lacks_architectures, no_common_architecture, same_ptx_only, other_ptx_only, only_ptx, same_ptx,
  uses_local_memory, instructions_left_out, new_kernel_has_stack, check_incomplete, findings_left_out,
  resources_differ, other_ptx, other_pattern, cold_stack, taken_for_renamed, no_counterparts, waived,
  // Capsules
  replayed_elsewhere, replay_step_failed, partial_buffers, managed_on_device, with_the_changes,
  // Profiles
  profile_limits, file_warning, profiler_failure, unreadable_files, same_run_twice, no_kernel_report, no_kernel_ran,
  counters_only, no_common_time, no_common_kernel, copies_left_out, no_counterpart, first_steps_compared,
  unmarked_steps, ratio_for_a_step, other_tools, nsight_compute_slows, other_call_counts, counters_changed, holds_steps,
  table_of_one_run, run_of_profile, run_without_kernels, migrates, remote_managed_memory, crosses_the_bus,
  local_instructions, has_conflicts, scatters_loads, warps_wait,
};
// clang-format on

// These have headers of their own, in model/topics.
enum class WorkFact : uint8_t;
enum class ProofFact : uint8_t;
enum class CallFact : uint8_t;
enum class SavingFact : uint8_t;

// Why a side has no steady step.
enum class NoStep : uint8_t { no_loop, too_short, several_loops, few_ranges, too_long, untimed, sweep };

}  // namespace cuwhy::model
