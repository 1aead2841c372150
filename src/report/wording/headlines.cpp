// What a finding says in one line. {k} is its costliest kernel.
#include "report/wording/patterns.h"

namespace cuwhy::report {

// NOLINTNEXTLINE(readability-function-size): a table, written as a switch so that the compiler finds a missing row
std::string_view pattern_of(model::Headline topic) {
  using enum model::Headline;
  switch (topic) {
    // Work
    case kernel_faults: return "{0} faults: {1}";
    case never_runs: return "{0} never runs: the driver rejects its {1#launch}";
    case some_refused: return "the driver rejects {1} of the {2#launch} of {0}";
    case launches_refused: return "the driver rejects {0#launch}[, so {1} skips work]";
    case launch_fails: return "{0?a launch|{1}} fails";
    case missing_kernel: return "{k} no longer runs, and nothing took over its job";
    case skips_work: return "{k} skips {0} of its work";
    case may_skip_work: return "{k} may skip part of its work on the {0?before|after} side";
    case unwritten_output: return "{k} leaves {0} of its output unwritten";
    case other_results: return "{k} gives different results, beyond rounding error";
    case invalid_results: return "{k} gives {0} NaN or infinite results";
    case prints_non_finite: return "the program prints {0?NaN|infinity}, and the other side does not";
    case in_run: return "run {0}: {1}";
    // Code. A first choice tells whether the after side has more of it.
    case debug_build: return "{k} is {0?no longer|now} built without optimisation";
    case debug_kernels: return "device optimisation is off in {0#kernel}";
    case other_code: return "{k} has different machine code";
    case changed_code: return "{k} changed, and takes {0?less time|longer}";
    case rescheduled: return "{k} has the same instructions in a different schedule, and takes {0?less time|longer}";
    case rearranged: return "{k} has the same instructions, with different registers or in a different order";
    case other_instructions: return "{k} executes a different mix of instructions";
    case more_instructions: return "{k} executes {0?fewer|more} instructions";
    case more_barriers: return "{k} executes {0?fewer|more} barriers";
    case more_shared_accesses: return "{k} makes {0?fewer|more} shared-memory accesses";
    case more_calls: return "{k} makes {0?fewer|more} function calls";
    case larger_stack: return "{k} needs {0?less|more} local memory";
    case spills: return "{k} {0?no longer spills|spills} registers to local memory";
    case local_array: return "{k} {0?no longer keeps|keeps} an array in local memory, indexed at run time";
    case local_traffic: return "{k} makes {0?fewer|more} local-memory accesses";
    case doubles: return "{k} {0?no longer|now} computes in double precision";
    case more_doubles: return "{k} computes {0?less|more} in double precision";
    case single_for_half: return "{k} now computes in {0?half precision, not single|single precision, not half}";
    case conversions: return "{k} converts between precisions {0?less|more} often";
    case tensor_cores: return "{k} {0?now|no longer} uses tensor cores";
    case fast_math: return "{k} is {0?now|no longer} built with fast math";
    case fused_multiply_adds: return "{k} {0?now|no longer} fuses multiplies and adds";
    case exact_functions:
      return "{k} now uses {0?approximate math functions instead of exact|exact math functions instead of approximate} "
             "ones";
    case math_functions: return "{k} computes {0?fewer|more} divisions, square roots or other math functions";
    case more_atomics: return "{k} executes {0?fewer|more} atomic operations";
    case loads_in_flight: return "{k} keeps {0?more|fewer} loads in flight: {1}";
    case narrower_accesses: return "{k} makes {0?wider|narrower} global accesses";
    case more_accesses: return "{k} makes {0?fewer|more} global accesses";
    case cache_policy: return "{k} makes {0?fewer|more} global accesses that are {1}";
    case bank_conflicts: return "{k} has {0?fewer|more} shared-memory bank conflicts";
    case integer_divisions: return "{k} executes {0?fewer|more} integer divisions";
    case wide_divisions: return "{k} {0?no longer|now} executes 64-bit integer divisions";
    case unrolling: return "{k} {1?unrolls a loop {0?further|less}|{0?now unrolls|no longer unrolls} a loop}";
    case lost_architecture: return "{0?the binary|{k}} no longer has machine code for {1}";
    // Code or input. A second choice tells that it is the input.
    case uncoalesced: return "{k} {0?coalesces its accesses better|makes uncoalesced accesses}{1?| on its new input}";
    case warps_diverge: return "{k} has {0?less|more} warp divergence{1?| on its new input}";
    case cache_misses: return "{k} misses the cache {0?less|more} often{1?| on its new input}";
    // Input
    case atomics_collide: return "{k} has {0?less|more} contention between atomics";
    case misaligned: return "{k} gets {0?better aligned|misaligned} pointers";
    case more_to_do: return "{k} is given {0?less|more} work by its input";
    case other_input: return "{k} is {0?faster|slower} with the after side's {1?input|scalar arguments}";
    case same_code:
      return "{k} takes {0?less time|longer} with {1?the same launch shape|equivalent code|the same code and launch "
             "shape}";
    case may_spill:
      return "{k} takes {0?less time, and may have stopped spilling|longer, and may be spilling} registers";
    case seems_other_code: return "{k} takes {0?less time|longer}, and its code seems to have changed";
    case profiles_do_not_show: return "{k} takes {0?less time|longer}, and the profiles do not show why";
    // Operators and libraries
    case other_type:
    case other_layout: return "{0} now gets {1} tensors, not {2}";
    case other_sizes: return "{0} now gets {2}, not {1}";
    case operator_runs_others: return "{0} runs different kernels: {1}";
    case library_picks_others: return "{0} picks different kernels: {1}";
    case tf32_off: return "TF32 is {0?now on|off} for {1?matrix multiplications|convolutions}: {2}";
    // Launches
    case replaced: return "{0} instead of {1}: {2#launch}";
    case one_side_only: return "{0?gone|new}: {1}, in {2#launch}";
    case launched_more: return "{0?fewer|more} launches of {1}: {2}";
    case more_launches: return "{0?fewer|more} kernel launches: {1}";
    case more_steps: return "the program runs {0?fewer|more} steps: {1} times as many";
    case larger_problem: return "{k} works on a {0?smaller|larger} problem";
    case larger_program: return "the program works on a {0?smaller|larger} problem";
    case more_threads: return "{k} is launched with {0?fewer|more} threads";
    case few_threads: return "{k} {0?now has enough|has too few} threads to keep the GPU busy";
    case other_shape: return "{k} has a different {0?grid|block} size";
    case uneven_waves: return "{k} fills the {1} SMs {0?more|less} evenly";
    case resident_warps: return "{k} has {0?higher|lower} occupancy: {1} of {2} warps resident";
    case lower_occupancy: return "{k} has {0?higher|lower} occupancy";
    // Memory and copies
    case buffer_moved: return "{k} has a buffer of {0} in {1} memory, not {2} memory";
    case buffer_elsewhere: return "{k} has a buffer in a different kind of memory";
    case remote_memory: return "{k} {0?no longer accesses|accesses} its data over PCIe or NVLink";
    case mapped_remotely:
      return "managed memory {+no longer stays|stays} off the GPU, which accesses it over PCIe or NVLink";
    case more_page_faults: return "managed memory faults and migrates {+less|more}";
    case waits_for_migration: return "kernels wait {+less|longer} for managed memory to migrate";
    case pageable: return "{0} now use {+pinned|pageable} host memory";
    case more_bytes: return "{0} move {+fewer|more} bytes: {1}";
    case more_copies: return "{+fewer|more} {0}: {1}";
    case slower_copies: return "{0} take {+less time|longer}: {1}";
    // The host
    case more_waits: return "the host waits for the GPU {+less|more} often: {0#time}";
    case waits_idle_longer: return "the host's waits leave the GPU idle for {+less time|longer}";
    case more_allocations: return "{+fewer|more} calls to allocate or free memory: {0}";
    case slower_allocations: return "allocating and freeing memory takes {+less time|longer}";
    case slower_call: return "{0} takes {+less time|longer}: {1}";
    case slower_launching: return "launching kernels takes {+less time|longer}: {0}";
    case copies_block: return "{0} block the host for {+less time|longer}: {1}";
    case untraced_query: return "a slow query next to {0} seems to leave the GPU idle for {+less time|longer}";
    case less_overlap: return "GPU operations overlap {+more|less}: on average {0} run at once";
    case exposed_communication: return "{+less|more} communication is exposed, with no computation to hide it: {0}";
    case host_communication: return "the GPU idles {+less|longer} while the host communicates: {0}";
    case graph_lost: return "kernels {0?now run in|no longer run in} a CUDA graph";
    case slower_graph_calls: return "building and launching graphs takes {+less time|longer}: {0}";
    case slower_host_code: return "the GPU waits {+less|longer} for host code[ in {0}]";
    case moved_to_cpu: return "the work of {1} moved {0?from the CPU to the GPU|to the CPU}";
    case compiles: return "compiling at run time takes {+less time|longer}: {0}";
    case loads_code: return "loading code takes {+less time|longer}: {0}";
    // The environment
    case other_setting: return "a setting differs: {0}";
    case other_gpu: return "the GPU differs: {0} -> {1}";
    case other_link: return "the PCIe link differs: generation {0}, {1} lanes";
    case other_driver: return "the driver differs: {0} -> {1}";
    case other_clock: return "the GPU's {0?memory|core} clock changed: {1} MHz";
    case other_processes: return "other processes on the GPU: {0}";
  }
  return {};
}

}  // namespace cuwhy::report
