// What to do, where the catalogue's advice on a cause can be bettered.
#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::Advice topic) {
  using enum model::Advice;
  switch (topic) {
    case mend_first: return "fix the {0?before|after} side first{1?|: its time covers only part of the job}";
    case check_launches:
      return "{0?|check its grid, block and shared memory against the GPU's limits, and |compile for this GPU with "
             "-arch, and |use smaller blocks or fewer registers (__launch_bounds__), and }call cudaGetLastError after "
             "each launch";
    case sanitize: return "run it under compute-sanitizer to find the line";
    case record_the_failure: return "`cuwhy record` gives the error code, and the line that launches it";
    case compare_results: return "compare the two sides' results; `cuwhy run` does that";
    case spread_the_work:
      return "divide the work among more threads: an SM needs dozens of warps to hide memory latency";
    case avoid_division:
      return "{0?make the divisor a constant or a power of two, or divide once outside the loop|divide 32-bit integers "
             "where the values fit}";
    case read_instructions: return "--kernel REGEX reads its instructions";
    case compare_binaries: return "compare the two binaries with `cuwhy diff`, or the programs with `cuwhy run`";
    case capture_both: return "`cuwhy run` replays both launches, and swaps their code and input";
    case run_the_programs: return "`cuwhy run` compares the code, and replays both launches";
    case raise_occupancy:
      return "{0?use less shared memory, or another block size|cap registers with __launch_bounds__ or -maxrregcount}";
    case whole_waves: return "launch a multiple of {0} blocks, or many more, smaller blocks";
    case same_input: return "check that both sides get the same input";
    case same_steps: return "check that both sides are given the same number of steps";
    case is_it_needed: return "check that the extra launches are needed";
    case fuse_in_framework:
      return "{0?fuse the operators with torch.compile, or use a fused operator|wrap the function in jax.jit|fuse the "
             "operations with cupy.fuse or an ElementwiseKernel}";
    case fused_attention:
      return "use fused attention again: scaled_dot_product_attention, with dtypes, masks and head sizes that its "
             "flash kernel supports";
    case fused_optimizer: return "give the optimizer {0?foreach|fused}=True";
    case enable_tf32:
      return R"(if TF32's precision will do, turn it on: {0?torch.set_float32_matmul_precision("high")|torch.backends.cudnn.allow_tf32 = True|precision="default", or jax_default_matmul_precision|CUBLAS_TF32_TENSOR_OP_MATH, with NVIDIA_TF32_OVERRIDE unset})";
    case channels_last: return "convert the model and its input with .to(memory_format=torch.channels_last)";
    case avoid_float64: return "find where float64 comes in, often from NumPy, and convert it there";
    case pad_dimension: return "pad the dimension from {0} to {1}: the fast tensor-core kernels need multiples of 8";
    case other_version: return "try the other side's version of the library";
    case algorithm_arguments:
      return "compare the algorithm's arguments: a custom comparator or type can rule out the faster one";
    case fit_the_cache: return "work on tiles that fit the cache, or access neighbouring addresses";
    case find_remote_buffer: return "find the buffer in host or peer memory, and keep it on this GPU";
    case preferred_location: return "check cudaMemAdvise: its preferred location, and which devices access it";
    case run_shows_copies: return "`cuwhy run` shows each copy's size and kind of memory";
    case instantiate_once: return "instantiate the graph once, and update its arguments with cudaGraphExecUpdate";
    case what_holds_the_driver:
      return "{0?use asynchronous copies from pinned memory|look for blocking launches, a full launch queue, or "
             "threads that share a context}";
    case after_that_call:
      return "look at the calls that follow it, such as cudaGetDeviceProperties, and make them once";
    case more_workers: return "give the DataLoader more workers (num_workers), or make its transforms cheaper";
    case profile_with_stack: return "profile again with with_stack=True, to see which Python function takes the time";
    case cpu_profiler: return "run a CPU profiler, such as perf, on both sides";
    case overlap_host_code:
      return "{0?speed that code up, or run it|do that waiting on another thread, or} while the GPU works";
    case build_for_this_gpu: return "build machine code for this GPU[ with -arch={0}]";
    case same_setting: return "give both sides the same {0}";
    case check_the_link: return "check the slot, and `nvidia-smi -q` under load";
    case one_driver: return "compare both sides with the same driver";
    case send_less: return "send less data, in a narrower type or less often, or overlap it with computation";
    case test_the_links: return "time the links with nccl-tests, and compare what NCCL_DEBUG=INFO prints on both sides";
    case give_all_ranks: return "compare folders with a trace of every rank, which separates waiting from moving data";
    case keep_the_gpu_busy: return "find why the GPU idles: its clock follows its load";
  }
  return {};
}

}  // namespace cuwhy::report
