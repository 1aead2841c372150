// What changed without moving the time, and what limits the evidence.
#include "report/wording/patterns.h"

namespace cuwhy::report {

// NOLINTNEXTLINE(readability-function-size): a table, written as a switch so that the compiler finds a missing row
std::string_view pattern_of(model::Note topic) {
  using enum model::Note;
  switch (topic) {
    case problem: return "{0}";
    case on_side: return "{0?before|after}: {1^}";
    // Work
    case same_work: return "both sides did the same work";
    case different_work: return "the sides did different work, so their times are not comparable";
    case work_unchecked: return "work unchecked: {0}";
    case kernel_unchecked: return "the work of {0} is unchecked: {1}";
    case fails_on_both_sides: return "on both sides, {0}";
    case fails_and_recovers: return "on the {0?before|after} side, {1}. Later launches do all its work";
    case harmless_failure:
      return "on the {0?before|after} side, {1}, but no kernel runs less often than on the other. {2^}";
    case printed_results_differ: return "the sides print different results[. {0^}]";
    case no_gpu_work:
      return "the {0?before|after} side launches no kernel and copies nothing. If it reads its standard input, give "
             "that with --input FILE";
    // The verdict. A first text is the option that ended the runs.
    case single_run:
      return "[{0} ended the runs. ]With one run per side there is no confidence interval, so only a change beyond 10% "
             "counts as slower or faster";
    case more_runs: return "[{0} ended the runs. ]About {1#more run} on each side would settle it";
    case cannot_be_settled:
      return "[{0} ended the runs. ]No practical number of runs would settle it: the change is too close to the "
             "threshold, or the noise is too large";
    case few_runs:
      return "[{0} ended the runs. ]With only {1#run} per side, the interval assumes run-to-run noise of {2}%";
    case recorded_apart:
      return "the sides were recorded separately, so the interval does not cover drift between them. `cuwhy run` "
             "interleaves them";
    case too_close_for_the_gate:
      return "it looks slower, but the gate needs the whole interval beyond the threshold of {0}%[. About {1#more "
             "pair} would settle it]";
    case neighbour_may_explain:
      return "the {0?before|after} side shared the GPU with {1#other process}, which {2?may hide a slowdown|could "
             "explain "
             "the change}. Run the check on a GPU that nothing else uses";
    case quick_side_ended_early:
      return "the {0?before|after} side took less time but did not exit normally, so the after side is not called "
             "{0?slower|faster}";
    case side_died: return "the {0?before|after} side died, so the times are not comparable";
    case span_holds_context:
      return "only one side's span includes creating its CUDA context, so the times are not comparable";
    case time_outside_span:
      return "the time before CUDA starts and after exit begins changed: {0}. The verdict leaves it out";
    case slow_runs:
      return "{0} of {1#run} took up to {2}. The verdict is about typical runs, and cannot rule out rare slow ones";
    case uneven_runs:
      return "the {0?before|after} side's own runs do different amounts of work, from {1} to {2#launch}. If it resumes "
             "from a "
             "checkpoint or fills a cache, remove that with --prepare CMD. --measure step compares its steps alone";
    // Steps
    case no_step:
      return "there is no steady step: {0?no sequence of launches repeats five times|the loop takes too little "
             "time|the program runs several loops one after another|the range occurs fewer than five times|the trace "
             "is too long to search|the timed runs showed too few steps|the loop's work changes as it goes, as in a "
             "sweep over sizes}{1?|. The verdict is about the span}";
    case other_step_counts: return "the sides run different numbers of steps, {0}. One step takes {1} ({2}x)";
    case step_disagrees:
      return "the sides run different numbers of steps, {0}. The same step takes {1}, while the span moved the other "
             "way. Run as many steps on both, or choose with --measure";
    case only_span_moved: return "the verdict is about the span. The step {0?may have moved too|did not move}: {1}";
    case break_even:
      return "the step and the span disagree: the after side is {0?faster|slower} per step, but {0?slower|faster} "
             "overall until it breaks even after {1#step}";
    case slow_step: return "step {0} takes {1}, where others take {2}[, mostly in {3}]";
    // What was not seen
    case ended_abruptly:
      return "in {0#run} a process ended abruptly (a signal, abort or _exit), and its last events are missing";
    case lost_records: return "tracing lost {0#record}, so counts and times are too low";
    case paging_unseen: return "the program uses managed memory, but this machine does not report page faults";
    case no_counters: return "there are no performance counters, so a kernel's mechanism may go unnamed: {0}";
    // Kernels
    case renamed: return "renamed: {0}";
    case new_kernels: return "new, but not found to be a cause: {0}";
    case gone_kernels: return "gone, but not found to be a cause: {0}";
    case more_local_memory: return "more local memory, but not found to be a cause: {0}";
    case other_code: return "changed code, but not found to be a cause: {0}";
    case other_shapes: return "a changed launch shape, but not found to be a cause: {0}";
    case other_counts: return "a changed number of launches, but not found to be a cause: {0}";
    case no_kernel_matches: return "no kernel that ran matches {0}";
    case no_instruction_diff:
      return "there is no instruction diff: the recording holds no machine code for a changed kernel";
    // The environment
    case other_settings: return "settings differ: {0}";
    case other_gpus: return "the sides ran on different GPUs: {0} -> {1}";
    case other_drivers: return "the driver differs: {0} -> {1}";
    case other_libraries: return "loaded libraries differ: {0}";
    case shared_gpu: return "the GPU was shared with {0#other process}";
    case throttled: return "the GPU's clock was throttled by {0}";
    // Ranks
    case ranks_unseen:
      return "only {0} of {1} ranks were seen to use CUDA. Other nodes need cuwhy's environment, and CUWHY_SHARED_DIR "
             "on a file system that all share";
    case other_ranks: return "the sides have different ranks, {0}, so each side's ranks are added up";
    case slowest_rank:
      return "rank {0} is the slowest of {1}{2?|, and the findings are about it}. With tracing on, it works for {3} "
             "and waits in collectives for {4}; the others wait for {5}";
    case late_rank: return "in collectives, the others wait for rank {0} for {1}";
    case ranks_missing: return "only {0} of {1#rank} have a file, and a late rank may be among the missing ones";
    case one_rank_compared:
      return "the times and tables are those of rank {0} of {1}, {2?the slowest|whose work differs}";
    case table_of_one_rank:
      return "the kernel tables are for rank {0}. --run N picks the Nth of the {1#file}, in rank order";
    case mixed_gpus: return "one side ran on several kinds of GPU: {0}";
    // Binaries
    case kernel_tally: return "kernels for {0?{2#architecture}|{1}}: {3}";
    case lacks_architectures:
      return "the {0?before|after} side has no machine code for {1}[, only PTX ({2}), which the driver compiles at "
             "start-up]";
    case no_common_architecture: return "the sides have no architecture in common, so no kernel was compared";
    case same_ptx_only: return "both sides have only PTX, and that of {0#kernel} is the same";
    case other_ptx_only: return "both sides have only PTX. It differs in {0}";
    case only_ptx: return "there is only PTX, which the driver compiles at start-up, for {0}";
    case same_ptx: return "in {0#kernel} the PTX is the same and the machine code is not";
    case uses_local_memory:
      return "local memory (spills, or arrays indexed at run time) is used by {0#kernel}, most by {1}: {2} per thread";
    case instructions_left_out:
      return "instructions were read for {0?none|{1}} of the {3?{2#kernel}|{2#changed kernel}}. Ask for "
             "{0?some|others} with --kernel REGEX and --arch";
    case new_kernel_has_stack: return "the new kernel {0} has {1} of stack per thread";
    case check_incomplete: return "the check is incomplete: {0}";
    case findings_left_out: return "{0#more finding} left out";
    case resources_differ: return "resources differ in {0} of {1#kernel}";
    case other_ptx: return "there is only PTX for {0}, and it differs";
    case other_pattern: return "the access pattern may have changed in {0}. Only `cuwhy run` can tell";
    case cold_stack: return "the stack grew in {0}, but only for cold paths, such as a printf";
    case taken_for_renamed: return "assumed to be renamed, and compared: {0}";
    case no_counterparts: return "{0?gone|new}, and not compared: {1}";
    case waived: return "waived, {1} in {0=the binary}: {2}";
    // Capsules
    case replayed_elsewhere: return "it was captured on {0}, and replayed on {1}";
    case replay_step_failed: return "the step `{0}` gave nothing: {1}";
    case partial_buffers:
      return "where an allocation is larger than --max-size, only a window after each pointer was saved";
    case managed_on_device: return "managed memory is replayed on the device, without page faults";
    case with_the_changes: return "with the changes: {0^}";
    // Profiles
    case profile_limits:
      return "{0?only some launches were profiled, so launch counts, copies and the host are not compared. `cuwhy run` "
             "sees the whole program|totals cannot show idle time, overlap or host code. `cuwhy run` times the whole "
             "program|without CUDA calls, a trace cannot show why the GPU idles, or a rejected launch. `cuwhy run` "
             "can|a trace holds no machine code, and tracing slows the host. `cuwhy run` has the code, and times "
             "untraced runs}";
    case file_warning: return "{0}: {1}";
    case profiler_failure: return "{0}: The profiler reports a failure: {1}";
    case unreadable_files: return "left out as unreadable: {0}. `cuwhy show` on a file says why";
    case same_run_twice: return "{0} holds the same run as {1}, which counts once";
    case no_kernel_report: return "{0} does not report on kernels";
    case no_kernel_ran: return "no kernel ran";
    case counters_only: return "{0} has counters, but no times";
    case no_common_time: return "the profiles have no GPU times in common";
    case no_common_kernel: return "the profiles have no kernel name in common. Are they from the same program?";
    case copies_left_out: return "copies are left out, since only one profile reports on them";
    case no_counterpart: return "left out, with no counterpart in the other profile: {0}. --pair OLD=NEW matches two";
    case first_steps_compared: return "the profiles hold {0} and {1} steps. The first {2} of each are compared";
    case unmarked_steps:
      return "nearly all kernels are launched {0}x as often, so the profiles seem to hold different numbers of steps. "
             "Mark them with the profiler's step()";
    case ratio_for_a_step:
      return "nearly all kernels are launched {0}x as often. If the profiles only hold different numbers of steps, the "
             "ratio per step is {1}x";
    case other_tools: return "the profiles come from {0} and {1}, so only their GPU times are compared";
    case nsight_compute_slows:
      return "Nsight Compute lowers the clock and flushes the caches, which alone can double a kernel's time. Profile "
             "both sides with the same tool";
    case other_call_counts: return "the counts of CUDA calls changed: {0}";
    case counters_changed: return "{0k}{1}. {2^}";
    case holds_steps: return "it holds {0#step}";
    case table_of_one_run:
      return "the table is of run {0} of {1}, which {2?differ in workload|are repeats}. --run N picks one";
    case run_of_profile: return "run {0} ({1}): {2#kernel}, led by {3} with {4} in {5#launch}";
    case run_without_kernels: return "run {0} ({1}): no kernels";
    case migrates: return "managed memory migrates {0}[, with {1#GPU fault}]";
    case remote_managed_memory: return "the GPU accesses {0} of managed memory over PCIe or NVLink";
    case crosses_the_bus: return "{0} accesses {1} of host or peer memory over PCIe or NVLink";
    case local_instructions: return "{0} spends {1} of its instructions on local memory";
    case has_conflicts: return "{0} has {1} shared-memory bank conflicts";
    case scatters_loads: return "{0} makes uncoalesced loads: {1} sectors per request";
    case warps_wait: return "in {0}, warps stall {1}";
  }
  return {};
}

}  // namespace cuwhy::report
