// The facts beneath a headline, and the phrases that other statements hold.
#include "report/wording/patterns.h"

namespace cuwhy::report {

// NOLINTNEXTLINE(readability-function-size): a table, written as a switch so that the compiler finds a missing row
std::string_view pattern_of(model::Detail topic) {
  using enum model::Detail;
  switch (topic) {
    // Phrases
    case copies:
      return "{0?copies between host and device|host-to-device copies|device-to-host copies|copies within the "
             "device|copies within the host|copies between GPUs|memsets}";
    case factor: return "{0?code|launch shape|scalar arguments|input data|placement}";
    case setting: return "{0} ({1=unset} -> {2=unset})";
    case throttle_reason: return "{0?a clock setting|the power limit|temperature|the power supply|a hardware slowdown}";
    case instruction_at: return "{0} at {1}";
    case blocks: return "{0} blocks of {1} threads[ in clusters of {2}]";
    case named_kernel: return "{0}";
    case unnamed_launch: return "a {0?kernel|graph}";
    case renamed: return "{0} -> {1}{2?| (same code)}";
    case kernels_that_are: return "{0} {1}";
    case call_totals: return "{0} ({1#call}, {2})";
    case mostly_waiting: return "{0} of the time on {1}";
    // Time
    case launch_time: return "{0} takes {1} per launch ({2#launch})";
    case gpu_time: return "GPU time of these kernels: {0}";
    case replayed_launch: return "one launch takes {0}";
    case direction_time: return "{0?forward|backward|GPU time}: {1}";
    case all_together: return "the {0} kernels together take {1}[. Replays reproduce {2} of that difference]";
    case more_launches: return "{0?kernel launches removed|kernel launches added}: {1}";
    case effect: return "as a result, {0}";
    // Work
    case returns_error: return "{0} returns {1}";
    case one_of: return "it is one of {0}";
    case exit_status:
      return "{0?no GPU work runs after it, yet the program exits with status 0|the program exits with status {1}}";
    case may_fail_on_purpose: return "later launches of it ran, so these may have failed on purpose";
    case other_side_runs_more:
      return "the profile does not name the kernel, but the {0?before|after} side runs {1} more often";
    case profiler_says: return "the profiler reports: {0}";
    case took_before: return "before, it took {0} in {1#launch}";
    case none_is_made:
      return "{0?it is never launched, so this is not a failed launch|a trace cannot show whether it was fused into "
             "another kernel: `cuwhy run` can|these files cannot show a rejected launch, or work that moved to the "
             "CPU: `cuwhy run` can}";
    case working_threads: return "threads that get past the early exit: {0}, of {1} launched";
    case early_exit: return "the {0?before|after} side's {1} is decided by: {2}";
    case leaves_unwritten: return "it leaves {0} of its output unwritten, in {1}";
    case same_output_by_luck: return "on this input, both sides still give the same output";
    case only_one_writes: return "on the same input, only the {0?before|after} side writes {1} of {2}";
    case stale_values_hide_it: return "the buffer already holds the right values, so the program's own check can pass";
    case words_differ: return "on the same input, {0} of the {1} words written to {2} differ[, by up to {3}% as {4}]";
    case all_fall_alike: return "time, instructions ({0}) and branches ({1}) all change by the same factor";
    case printed_lines: return "before: `{0=no such line}`. After: `{1=no such line}`";
    // Machine code
    case region: return "{0^}: {1}";
    case code_size: return "code size: {0}";
    case stack: return "stack: {0} bytes per thread, with {1} registers";
    case stack_may_be_cold: return "only the instructions show whether hot code uses it";
    case registers: return "registers: {0}";
    case local_bytes: return "local memory: {0} per thread";
    case registers_cleared:
      return "the register count ({0}) is not the cause: occupancy is {1} warps per SM on both sides";
    case other_compiler: return "the compiler differs: {0} -> {1}";
    case other_options: return "the ptxas options differ: {0} -> {1}";
    case same_ptx: return "its PTX is the same: ptxas, or its options, made the difference";
    case spill_bytes: return "spill stores: {0}; spill loads: {1}";
    case counts_do_not_explain:
      return "its instruction counts do not explain the change. Its access pattern or its branches may";
    case worst_instruction: return "most of it is in {0}. Build with -lineinfo to get the source line";
    case loads_in_flight: return "loads in flight: {0}";
    case block_assumed:
      return "that block size is assumed{0?| from its launch bounds}[. Blocks of {1} threads lose no occupancy]. For "
             "`cuwhy check`, set the real size under static.threads in cuwhy.toml";
    case also_in: return "also in {1}";
    case compared_with: return "it is compared with {0}";
    case no_line_information: return "build with -lineinfo to get the source line";
    case pattern_may_differ: return "its access pattern may have changed too, which only a run can tell";
    // Launches
    case launch_shape: return "{0} -> {1}";
    case launch_changed_too: return "its launch configuration changed too: {0}";
    case code_changed_too: return "its code changed too";
    case resident_warps: return "resident warps per SM: {0}";
    case warps_launched: return "warps for each SM: {0}";
    case other_tensors: return "{0} {1?no longer|now also} gets {2}";
    case small_grid: return "{0#block} cannot fill {1} SMs";
    case limited_by_registers: return "registers are the limit: {0} per thread, in blocks of {1} threads";
    case limited_by_shared: return "shared memory is the limit: {0} per block of {1} threads";
    case limited_by_block: return "the block size, {0#thread}, is the limit";
    case waves: return "{0} blocks: {2} {1?waves|on the busiest SM}";
    case problem_size: return "threads per launch: {0}[. Allocated memory: {1}]";
    case threads_and_bytes: return "threads: {0}. Copied: {1}";
    case host_follows_size: return "{0} of it is host time, which is assumed to grow with the problem";
    case same_threads: return "the total number of threads is the same";
    case came_or_went: return "{0?gone or less frequent|new or more frequent}: {1}";
    case side_kernels: return "{0?before|after}: {1}";
    case other_library: return "the library differs: {0} -> {1}";
    case paired_by_guess:
      return "its name differs between the profiles, so cuwhy only guesses that the two kernels do the same job";
    // Counters
    case instructions: return "warp instructions: {0}";
    case global_accesses: return "global accesses: {0}";
    case local_accesses: return "local-memory accesses: {0}";
    case global_atomics: return "global atomics: {0}";
    case sectors_per_request: return "sectors per {0?load|store|request}: {1}[ (ideal: {2})]";
    case fewer_sectors: return "the same accesses touch fewer sectors: {0}";
    case pointer_alignment: return "its pointers are aligned to {0} bytes";
    case wavefronts: return "shared-memory wavefronts: {0}[ (ideal: {1})]";
    case conflicts: return "bank conflicts: {0}";
    case active_threads: return "active threads per warp: {0}";
    case atomic_skew: return "atomics on the busiest L2 slice, as a multiple of the average: {0}";
    case dram_traffic: return "DRAM traffic: {0}";
    case remote_traffic: return "traffic to host or peer memory: {0}";
    case double_use: return "{0?double-precision operations|FP64 pipe utilisation}: {1}";
    case tensor_use: return "tensor pipe utilisation: {0}";
    case occupancy: return "theoretical occupancy: {0}";
    case worst_stall: return "top stall on the slower side: {1}, before {0} ({2} of the samples)";
    case slower_side_waits: return "on the slower side, warps stall {0}";
    case code_or_input:
      return "{0?the instruction count changed, which points to the code|the instruction count is the same, which "
             "points to the input}. `cuwhy run` can tell which it is";
    case no_known_mechanism:
      return "{0?without counters, the mechanism is not known|the counters show no mechanism that cuwhy knows}";
    case input_or_memory: return "its input, or the placement of its memory, may differ";
    case may_differ: return "its code, {0?its launch shape or |or }its input may differ";
    case also_possible: return "also possible: {0}";
    // Experiments
    case only_together: return "it is slow only with its new {0} together, and with neither alone";
    case swapped_together:
      return "the new code does the same work only with its own {0}, so they were swapped together";
    case factors_cleared: return "replays rule out the kernel's {0} as the cause";
    case not_proven: return "not proven: {0}";
    case incomplete_trace: return "a trace is incomplete. A run that traces both sides in full would settle it";
    // Memory and copies
    case moved_buffer: return "the buffer is {0}[, and {1#other buffer} moved too]";
    case allocated_by: return "the buffer comes from {0}";
    case page_faults: return "GPU faults: {0}. CPU faults: {1}. Migrated: {2}";
    case migrations: return "migrations: {0}[, with {1} GPU faults], taking {2}";
    case remote_bytes: return "mapped remotely: {0}";
    case bytes_moved: return "in total they move {0}";
    case copies_and_time: return "{0#copy}, taking {1}";
    case copy_rate: return "bandwidth: {0} GB/s, for copies of {1} ({2#copy})";
    case pinning_unseen: return "the profiles do not show {0?their sizes, or |}whether the host memory is pinned";
    case copied_between: return "copied between host and device: {0}";
    // The host
    case caller: return "{0}[, called by {2}]: {1#call}";
    case waits_empty_the_gpu: return "after each wait, the GPU is idle until the host launches more work";
    case idle_meanwhile: return "GPU idle time during these calls: {0}";
    case call_time: return "each call takes {0} on the slower side";
    case gaps_after_queries: return "{0#call}, followed by untraced gaps of {1}";
    case streams: return "streams: {0}. The operations themselves take {1}";
    case moving_data: return "{0#collective}, which {1?take|move data for} {2}[ and wait for a late rank for {3}]";
    case collective_bytes: return "they carry {0}, at {1}/s";
    case may_be_waiting: return "some of that may be waiting for a late rank";
    case may_be_in_hidden_rows:
      return "the {0?before|after} side's table lacks rows worth {1}, which may hold some of this time";
    case rule_figure:
      return "{0?L2 misses that go over PCIe or NVLink|sectors in local memory|share of peak FP64 throughput|wasted "
             "sectors in global accesses|bank conflicts among shared-memory wavefronts}: {1}{2? before, with no such "
             "figure after| after, with no such figure before|}";
    case graph_calls: return "graph calls: {0}";
    case graph_launches: return "kernels launched in graphs: {0}. Launched one by one: {1}";
    case between_calls: return "with tracing on, the time between CUDA calls is {0}";
    case samples: return "sampled time in that function: {0}";
    case mostly_inside: return "it mostly {0?computes|sleeps or waits} in {1}";
    case on_the_host: return "this happens on the host[, in {0}]";
    case ptx_from_cache: return "the driver takes compiled PTX from its cache";
    case ptx_compiled: return "the driver compiles PTX {0#time}{1?|, with its cache turned off}";
    // The environment
    case multiprocessors: return "SMs: {0}";
    case held_back: return "it is throttled by {0}";
    case clock_fell_while_idle: return "the GPU lowers its clock when it is idle";
  }
  return {};
}

}  // namespace cuwhy::report
