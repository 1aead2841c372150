// One run of one command. Times are nanoseconds from the moment that the command was started.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/events.h"
#include "model/machine.h"
#include "model/printed.h"

namespace cuwhy::model {

using Ns = int64_t;
constexpr uint32_t kNone = UINT32_MAX;  // an index that points nowhere

// Watching a program slows it, so no pass does two jobs: `clock` gives the span, `timeline` the GPU's activity, and
// `detail` adds the host's.
enum class Pass { clock, timeline, detail };

struct Window {
  Ns start = 0, end = 0;
};

using Dim3 = std::array<uint32_t, 3>;
inline double volume(const Dim3& size) { return static_cast<double>(size[0]) * size[1] * size[2]; }

struct Shape {
  Dim3 grid{}, block{}, cluster{};
  uint32_t registers = 0, static_shared = 0, dynamic_shared = 0, local_bytes = 0;
  int32_t carveout = -1;  // the percentage of shared memory asked for

  double threads() const { return volume(grid) * volume(block); }
  auto operator<=>(const Shape&) const = default;
};

enum class Memory { unknown, pageable, pinned, device, managed };
enum class OpKind { kernel, to_device, to_host, on_device, on_host, to_peer, memset };

// What many operations have in common: a kernel in one shape, or copies between two kinds of memory.
struct OpType {
  OpKind kind = OpKind::kernel;
  std::string symbol;
  Shape shape;
  Memory source = Memory::unknown, target = Memory::unknown;
  bool in_graph = false;
  uint32_t device = kNone;       // in Run::devices
  uint32_t captured_at = kNone;  // for a graph's node, in Run::sites: the call that put it into the graph

  auto operator<=>(const OpType&) const = default;
};

// A kernel, copy or memset on a GPU.
struct Op {
  Ns start = 0, end = 0;
  uint64_t bytes = 0;
  uint32_t type = 0;
  uint32_t stream = 0;    // numbered across processes and GPUs
  uint32_t call = kNone;  // the call that issued it

  bool operator==(const Op&) const = default;
};

// Whose code a frame is: a report names the program's own, and tells from a library's which library was at work.
enum class Origin { program, library, system };

struct Frame {
  std::string function;
  std::string file;  // empty without debug information
  uint32_t line = 0;
  std::string module;  // the executable or library; empty for Python
  Origin origin = Origin::program;
  bool inlined = false;

  auto operator<=>(const Frame&) const = default;
};
using Stack = std::vector<uint32_t>;  // of Run::frames, innermost first

// A tensor that an operator is given. What its source does not tell is empty.
struct Tensor {
  std::string type;  // "f32", "bf16", "f16", "f64", "i64", "bool" and so on
  std::vector<int64_t> sizes;
  std::string layout;  // "contiguous", "channels-last", "transposed" or "strided"

  auto operator<=>(const Tensor&) const = default;
};

// A framework's operator, with its tensor arguments.
struct Operator {
  std::string name;  // "aten::mm", or an autograd node such as "MmBackward0"
  std::vector<Tensor> inputs;

  auto operator<=>(const Operator&) const = default;
};

enum class Direction { unknown, forward, backward };

// Where a call stands in a framework. With the stack, it makes up the call path.
struct Scope {
  std::vector<uint32_t> operators;  // of Run::operators: those under way, outermost first
  // Backward work belongs to the forward operator that made its autograd node. Where that is known, these are the
  // operators that were under way then, and `layer` and the site's stack are of that moment too.
  std::vector<uint32_t> forward;
  std::string layer;  // the innermost module: "blocks.0.up", or "Linear_1" where only its class is known
  Direction direction = Direction::unknown;

  auto operator<=>(const Scope&) const = default;
};

// What many calls have in common: the function, the caller and the result.
struct Site {
  std::string api;
  uint32_t stack = kNone;
  int32_t result = 0;
  int32_t driver_result = 0;  // of a driver call that failed inside this one
  std::string kernel;         // the symbol that a launch names
  uint32_t scope = kNone;

  auto operator<=>(const Site&) const = default;
};

// A call from the program to the CUDA runtime or driver.
struct Call {
  Ns start = 0, end = 0;
  uint32_t site = 0;
  uint32_t thread = 0;  // numbered across processes

  bool operator==(const Call&) const = default;
};

// A thread outside any CUDA call, for the `weight` nanoseconds up to `time`.
struct Sample {
  Ns time = 0, weight = 0;
  uint32_t thread = 0;
  uint32_t stack = kNone;
  bool blocked = false;

  bool operator==(const Sample&) const = default;
};

enum class PhaseKind { compile, compile_cache, module_load, tracing, gpu_page_faults };

// Time that the driver, or the tracing, spent on something of its own.
struct Phase {
  Ns start = 0, end = 0;
  PhaseKind kind = PhaseKind::compile;

  bool operator==(const Phase&) const = default;
};

struct Allocations {
  Memory memory = Memory::unknown;
  uint32_t site = kNone;
  uint64_t count = 0, bytes = 0;
};

struct Paging {
  bool watched = false;
  uint64_t gpu_faults = 0, cpu_faults = 0, bytes_to_device = 0, bytes_to_host = 0;
};

struct RangeTotal {
  uint64_t count = 0;
  Ns time = 0;
};

constexpr int32_t kNoRank = -1;
constexpr int32_t kEveryRank = -2;  // of a thread that drives the GPUs of several

// The processes of one rank of a job, from the first one's context until the last starts to exit.
struct Rank {
  int32_t number = 0;
  Ns start = 0, end = 0;
};

// When one rank's collectives waited for another rank to join them.
struct RankWaits {
  std::vector<Window> windows;
  bool complete = false;  // all ranks were seen, and nearly all collectives lined up: the rest of their time moved data
};

// The moment at which the GPU finished the n-th launch of the side's marker.
struct StepMark {
  uint64_t launch = 0;
  Ns time = 0;
};

struct Run {
  Pass pass = Pass::clock;
  Ns span = 0;
  Ns process_time = 0;
  std::vector<Window> windows;  // what the span covers, in order
  Ns early_compile = 0;         // the rest of the span: compiling before the first context
  uint32_t processes = 0;       // that made a context
  int32_t exit_status = 0;      // 128 + the number of a signal
  bool complete = true;         // every process finished its log
  bool serialized = false;      // cuwhy made each launch wait for its kernel, to see which one faults
  bool stopped = false;         // cuwhy ended it, once it had seen enough steps
  bool trace_closed = false;    // the trace holds only its beginning
  bool captured = false;        // launches were captured before its steps were timed, so its span says nothing
  bool has_optimizer = false;   // one of PyTorch's; not saved
  uint64_t lost_records = 0;
  std::vector<std::string> problems;  // what the probe could not see
  Printed printed;

  int64_t launches = -1;  // of kernels and graphs, in all its processes; -1 where they were not counted
  // Of the lowest rank, or of the process that launched the marker most often.
  uint64_t marker_launches = 0;
  std::vector<StepMark> marks;
  std::vector<Window> named_steps;  // that another profiler marked; they are not saved

  std::vector<Rank> ranks;  // that made a context
  uint32_t expected_ranks = 0;
  std::vector<int32_t> stream_ranks, thread_ranks;
  RankWaits rank_waits;  // of a run that was narrowed to one rank; not saved

  std::vector<Device> devices;
  std::map<std::string, std::string> settings;
  std::vector<Library> libraries;

  std::vector<OpType> op_types;
  Events<Op> ops;                    // by start
  std::vector<uint32_t> unfinished;  // the types of operations that never ended, in the order of their launch
  std::vector<double> repeats;       // in another profiler's summary: how many operations each of `ops` adds up
  std::vector<Phase> phases;         // by start

  std::vector<Frame> frames;
  std::vector<Stack> stacks;
  std::vector<Operator> operators;
  std::vector<Scope> scopes;
  std::vector<Site> sites;
  Events<Call> calls;           // by start
  std::vector<Sample> samples;  // by time
  std::vector<Allocations> allocations;
  Paging paging;
  std::map<std::string, RangeTotal> ranges;  // NVTX

  // Whether something that is absent from this run really did not happen.
  bool saw_everything() const { return complete && lost_records == 0; }
  bool has_problem(std::string_view sentence) const { return std::ranges::find(problems, sentence) != problems.end(); }
};

}  // namespace cuwhy::model
