// Advice on one program.

#include "model/topics/savings.h"

#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::SavingFact topic) {
  using enum model::SavingFact;
  switch (topic) {
    // Headlines
    case waits: return "the host waits for the GPU {0#time}";
    case allocates: return "memory is allocated and freed in {0#call}";
    case pageable: return "copies use pageable host memory: {0}";
    case slow_call: return "the GPU waits for {0}";
    case rebuilds_graphs: return "a graph is built {0#time}";
    case compiles: return "the GPU waits while {0?modules are loaded|kernels are compiled}";
    case host_code: return "the GPU waits for host code[ in {0}]";
    case starved_loader: return "the GPU waits for the data loader";
    case launch_bound: return "launch-bound: the host cannot keep up with {0#launch}";
    case idles: return "the GPU is idle for {0}, and the trace does not show why";
    case small_copies: return "data moves in {0#small copy}";
    case blocking_launches: return "CUDA_LAUNCH_BLOCKING makes each launch wait for its kernel";
    case copies_alone: return "no kernel runs while {0} is copied";
    case page_faults: return "kernels wait for managed memory to migrate";
    case chain: return "unfused operators[ in {0}]: {1#launch}";
    case casts: return "tensors are cast[ from {0} to {1}] in {2#launch}";
    case layout_copies: return "tensors are copied into another layout in {0#launch}";
    case no_tensor_cores: return "{0?matrix products|convolutions} in float32 do not use tensor cores";
    case odd_size: return "matrix products with a size of {0} get slow kernels";
    case debug_build: return "device optimisation is off in {0#kernel}";
    case bank_conflicts: return "{k} has shared-memory bank conflicts";
    case local_memory: return "{k} spills registers, or keeps an array in local memory";
    case doubles: return "{k} computes in double precision on single-precision data";
    case atomics: return "{k} makes an atomic on one address from every thread";
    case contention: return "{k} has atomics that collide on a few addresses";
    case diverges: return "{k} has warps that diverge";
    case remote_memory: return "{k} reaches its data over the bus";
    case low_occupancy: return "{k} has too few warps resident to hide its waits";
    case serial_loads: return "{k} waits for each load before it starts the next";
    case small_blocks: return "{k} has blocks of only {0#thread}";
    case uneven_grid: return "{k} has {0#block} for {1} multiprocessors";
    case scattered_data: return "{k} follows indices to scattered addresses";
    case narrow_accesses: return "{k} moves too little data in each thread to saturate memory";
    case rereads: return "{k} loads the same data from global memory many times";
    // Facts
    case loaded_and_read: return "its accesses ask for {0}, and {1} reach the GPU's memory";
    case idle: return "that leaves the GPU idle for {0}";
    case would_take: return "a launch takes {0}, and about {1} with this change";
    case loads_in_turn: return "a warp makes {0#load} in turn";
    case other_results: return "the change lowers the precision of the results";
    case untested_independence:
      return "overlap is possible only if the next step's data is already available, which a trace cannot tell";
    // What to do
    case check_less_often: return "keep the value on the GPU, or read it back less often or a step later";
    case use_a_graph: return "capture the launches in a CUDA graph, or fuse the kernels";
    case compile_or_graph: return R"(capture the step in a CUDA graph, or use torch.compile(mode="reduce-overhead"))";
    case unset_blocking: return "unset CUDA_LAUNCH_BLOCKING";
    case copy_beside: return "copy on a second stream into a second buffer, while the kernels work on the first";
    case drop_casts: return "keep the tensors in one type, or fuse the casts with torch.compile";
    case one_layout:
      return "make the tensors in the layout that their consumer wants, or fuse the copies with torch.compile";
    case fuse_kernels: return "fuse them into one kernel";
    case use_vectors: return "give each thread several neighbouring elements, loaded as one float4 or the like";
    case use_tiles: return "keep the data in registers or in tiles of shared memory, and use each load several times";
    case larger_blocks: return "launch it in blocks of 128 or 256 threads";
    case fuse_attention: return "use scaled_dot_product_attention, which does it all in one kernel";
    case find_the_reason:
      return "{0?look at the timeline with --html, and at the host with a CPU profiler|run the program itself with "
             "`cuwhy advise -- COMMAND`}";
    // Why a kernel takes as long as it does
    case at_limit: return "it is bound by {0}";
    case stalls: return "warps stall {0}";
    // Notes
    case tried_in_vain: return "{0}, but removing that in the running program saved nothing";
    case not_replayed: return "{0} was not replayed: {1}";
    case no_counters_taken:
      return "no hardware counters were read for {0}, so there is no advice on that code. `cuwhy advise -- COMMAND` "
             "reads them, within its time limit";
    case of_after_side: return "the file compares two versions, and this advice is for the after side";
    case of_rank: return "this advice is for rank {0}, which works longest";
    case of_run: return "this advice is for run {0} of {1}. --run N picks another";
    case profile_limits:
      return "{0?only some launches are known, so savings are parts of their time|totals cannot show idle time, so "
             "savings are parts of the GPU's time|without CUDA calls, a trace cannot show why the GPU idles|tracing "
             "slows the host, so a trace overstates idle time}. `cuwhy advise -- COMMAND` times the program itself";
    case unknown_card: return "the limits of {0=this GPU} are not all known";
    case host_sets_pace: return "the host sets the pace, so faster kernels save little until it keeps up";
  }
  return {};
}

}  // namespace cuwhy::report
