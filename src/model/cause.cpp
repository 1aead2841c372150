#include "model/cause.h"

#include <algorithm>

namespace cuwhy::model {
namespace {

using enum Cause;

constexpr bool kFromAbsence = true;

// What another type, layout or shape brings about in the kernels beneath an operator.
const std::vector kOperatorEffects{kernel_choice,  launch_count,    launch_size,  launch_shape, waves,
                                   precision,      coalescing,      instructions, locality,     alignment,
                                   transfer_count, transfer_volume, other_data};

// clang-format off
const std::vector<CauseEntry> kCatalogue{
    {failed_launch, "work.failed-launch",
     "A launch returns an error, or a kernel faults. Failures that are alike on both sides, or that a retry recovers from, are notes",
     "check the launch against the GPU's limits; for a fault, use compute-sanitizer"},
    {missing_kernel, "work.missing-kernel",
     "A kernel of the program's own that took 2% of the span, or 10% of the GPU's time, is gone. No new or changed kernel, copy or host code took over",
     "restore it; if dropping it was meant, check the results and leave different-work out of --fail-on"},
    {skipped_work, "work.skipped",
     "On one side fewer threads do their part, and each does no more than on the other. In a profile it is suspected when time, instructions and branches fall by one factor",
     "compare the two sides' results, and read the instructions that decide the early exit"},
    {unwritten_output, "work.unwritten-output", "On the same input, one side does not write output that the other writes",
     "check its grid and its loop's bounds"},
    {output_differs, "work.output-differs",
     "On the same input, results differ beyond rounding, or one side has new NaNs. Also: the program newly prints NaN or infinity",
     "check both sides against a reference: a replay cannot tell which is right"},

    {debug_build, "code.debug-build", "One side was built with `-G` or `-Xptxas -O0`",
     "build without -G and -Xptxas -O0; -lineinfo gives source lines at no cost",
     {local_memory, global_access, latency, occupancy, launch_shape}},
    {local_memory, "code.local-memory", "Hot code gained local loads and stores: spills, or arrays indexed at run time",
     "raise -maxrregcount or __launch_bounds__, keep fewer values live, or index arrays only by constants", {instructions}},
    {precision, "code.precision", "The code gained double precision, or conversions between precisions",
     "look for literals without an f, double versions of math functions, and types that widened",
     {global_access, math, locality, occupancy}},
    {tensor, "code.tensor", "Tensor-core instructions came or went",
     "check the types, the alignment and the -arch that tensor instructions need", {instructions}},
    {math, "code.math", "Fast math, fused multiply-adds, an intrinsic or an integer division came or went",
     "compare -use_fast_math, -fmad and -prec-div, and the intrinsics in the source", {instructions}},
    {atomics, "code.atomics", "The code makes more atomic operations, or makes them on slower memory",
     "reduce within a warp or block first, and let one thread do the atomic", {global_access}},
    {latency, "code.latency", "Fewer independent loads or operations are in flight, as when a loop is no longer unrolled",
     "unroll the loop, so that several loads start before the first is used", {instructions}},
    {global_access, "code.global-access", "The code makes more, narrower or differently cached global loads and stores",
     "look for a lost __restrict__, const, vector type or shared-memory tile, and for volatile or -dlcm", {instructions}},
    {coalescing, "code.coalescing", "Uncoalesced accesses: each request of a warp touches more sectors",
     "let neighbouring threads access neighbouring addresses", {instructions}},
    {bank_conflicts, "code.bank-conflicts", "Shared-memory accesses need more wavefronts than the ideal",
     "pad the shared array's rows, or swizzle its index", {instructions}},
    {code_divergence, "code.divergence", "New code leaves fewer threads of a warp active",
     "let the threads of a warp take the same branch", {instructions}},
    {instructions, "code.instructions", "The code changed, and no other cause fits",
     "compare the machine code with `cuwhy diff --sass`", {other_data}},
    {architecture, "code.architecture", "A binary lost its machine code for an architecture",
     "add the architecture to -gencode or CMAKE_CUDA_ARCHITECTURES again"},

    {operator_precision, "operator.precision", "A framework's operator gets tensors of a different dtype. The casts and the other kernels that follow are its effects",
     "drop the cast, or keep the operator under autocast; torch.compile can fuse casts that must stay", kOperatorEffects},
    {operator_layout, "operator.layout", "A framework's operator gets tensors with a different memory layout. The copies and the other kernels that follow are its effects",
     "keep the faster side's layout, and convert once, outside the loop", kOperatorEffects},
    {operator_shape, "operator.shape", "A framework's operator gets tensors of a different shape",
     "check that the new shape was meant", kOperatorEffects},

    {launch_count, "launch.count", "Kernels are launched more often, split or fused. Also: the same step runs more often",
     "do more in each launch: fuse kernels, or batch their work", {instructions, global_access, api, cpu, transfer_count}, kFromAbsence},
    {launch_size, "launch.size", "A kernel's time follows its number of threads, or the size of the buffers",
     "check that both sides get the same input, and that the grid covers no more than it must",
     {transfer_volume, allocation, cpu}},
    {waves, "launch.waves", "With the same block size, the busiest SM's share of the grid accounts for the time",
     "make the number of blocks a multiple of the SM count, or launch many more, smaller blocks"},
    {occupancy, "launch.occupancy", "With the same block size, registers or shared memory leave fewer warps resident",
     "cap registers with __launch_bounds__, or use less shared memory", {instructions}},
    {launch_shape, "launch.shape", "The block, grid or cluster size changed, and not with the problem's size",
     "try the other side's block and grid sizes", {instructions}},

    {contention, "data.contention", "With the same code, atomics collide on fewer addresses",
     "reduce within a warp or block first, or keep several copies of the hot counters", {other_data}},
    {locality, "data.locality", "With the same code, accesses touch more sectors or miss the cache more",
     "sort or group the input, so that neighbouring threads work on neighbouring data", {other_data}},
    {data_divergence, "data.divergence", "With the same code, fewer threads of a warp are active",
     "sort or group the input, so that the threads of a warp take the same branch", {other_data}},
    {alignment, "data.alignment", "A pointer lost its alignment, and sectors or requests rose",
     "start each array, and each row, on a multiple of 128 bytes", {other_data}},
    {other_data, "data.other", "The input causes the change, and no other cause fits. Without a replay: the time moved with the same code and shape",
     "save the launch with `cuwhy capture`, and study it with `cuwhy replay --counters`"},

    {placement, "memory.placement", "A buffer moved between device, host and peer memory. In a profile: 2% of the kernel's traffic newly crosses PCIe or NVLink",
     "keep the buffer on the device, or copy it there once", {page_faults}},
    {page_faults, "memory.page-faults", "Managed memory faults or migrates more, during the kernels that slowed",
     "prefetch with cudaMemPrefetchAsync, and keep the host from touching the pages between kernels",
     {other_data, cpu}},
    {pageable, "transfer.pageable", "Copies lost their pinned host memory",
     "allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister", {sync}},
    {transfer_volume, "transfer.volume", "Copies or memsets move more bytes",
     "move only what changed, or keep the data on the GPU", {sync}, kFromAbsence},
    {transfer_count, "transfer.count", "Copies or memsets are cut into more pieces",
     "batch the pieces into fewer, larger copies", {sync}, kFromAbsence},
    {collective, "collective.exposed", "More of the communication between ranks is not hidden behind computation. Waiting for a late rank is that rank's cause",
     "start each collective early on a stream of its own, and wait for it only where its result is needed",
     {overlap, launch_count, launch_size, launch_shape, kernel_choice, instructions, other_data, cpu}},

    {sync, "host.sync", "More waits, or small read-backs such as `.item()`, leave the GPU idle",
     "wait only where the host needs a result, and read results back in batches", {api, cpu}},
    {allocation, "host.allocation", "The GPU idles while memory is allocated or freed",
     "allocate once and reuse the memory, or use cudaMallocAsync", {sync}},
    {api, "host.api", "The GPU idles during a CUDA call that is no launch, wait, copy or allocation", "make the call once, outside the loop, and keep its result"},
    {overlap, "host.overlap", "Fewer GPU operations run at once",
     "give independent work its own streams, with no waits or default-stream work in between", {sync}, kFromAbsence},
    {graph, "host.graph", "Kernels left a CUDA graph, or graphs are built more often",
     "capture the step once, and replay it with cudaGraphLaunch", {launch_count, api, cpu}, kFromAbsence},
    {cpu, "host.cpu", "The GPU waits for the program's own code, computing or blocked. Samples name the function",
     "speed that code up, or run it while the GPU works"},
    {fallback, "host.fallback", "A kernel that mattered is gone, and host code came in its place",
     "find why this no longer uses the GPU, such as a tensor or buffer on the wrong device",
     {launch_count, transfer_volume, transfer_count, sync, cpu}, kFromAbsence},

    {jit, "startup.jit", "The driver, NVRTC, Triton or a framework compiles while the program runs",
     "compile each kernel once and keep it, in memory or in a cache on disk", {module_load}},
    {module_load, "startup.module-load", "Loading code takes longer", "load each module once, and only the modules that are needed"},
    {kernel_choice, "library.kernel-choice", "A library runs different kernels for the same call or operator, or Thrust or CUB uses a different algorithm",
     "compare what steers its choice: precision (TF32, autocast), determinism, sizes, layout and workspace",
     {launch_count, module_load}, kFromAbsence},

    {variable, "environment.variable", "A setting differs, something in the process reads it, and the mechanism that it controls moved the time",
     "give both sides the same value, and run again"},
    {clocks, "environment.clocks", "The time of unchanged kernels follows a change in the GPU's clock",
     "look at cooling, the power limit and clock settings with `nvidia-smi -q -d PERFORMANCE`", {other_data}},
    {shared_gpu, "environment.shared-gpu", "One side shares the GPU with other processes",
     "find them with `nvidia-smi`, and run again while the GPU is free",
     {other_data, sync}},
    {device, "environment.device", "The GPU, its PCIe link or the driver differs", "compare both sides on one machine",
     {kernel_choice, clocks, cpu}},
};
// clang-format on

}  // namespace

std::span<const CauseEntry> catalogue() { return kCatalogue; }

const CauseEntry& entry_of(Cause cause) { return kCatalogue.at(static_cast<size_t>(cause)); }

std::optional<Cause> cause_named(std::string_view id) {
  const auto found = std::ranges::find(kCatalogue, id, &CauseEntry::id);
  return found != kCatalogue.end() ? std::optional(found->cause) : std::nullopt;
}

bool follows_from(Cause effect, Cause root) { return std::ranges::count(entry_of(root).effects, effect) > 0; }

size_t depth_of(Cause cause) {
  static const auto depths = [] {
    std::vector<size_t> found(kCatalogue.size());
    for (size_t round = 0; round < kCatalogue.size(); ++round) {
      for (const CauseEntry& root : kCatalogue) {
        for (const Cause effect : root.effects) {
          size_t& depth = found[static_cast<size_t>(effect)];
          depth = std::max(depth, found[static_cast<size_t>(root.cause)] + 1);
        }
      }
    }
    return found;
  }();
  return depths[static_cast<size_t>(cause)];
}

}  // namespace cuwhy::model
