// The event log: what the probe writes, one file for each process. It is a FileHeader, then records, each a
// RecordHeader, one of the structs below and, for some, a tail of text or numbers. Times are CLOCK_MONOTONIC
// nanoseconds. A record may name a text, stack or frame only after the record that defines it; id 0 is "none".
//
// Logs are temporary: `store` folds them into a recording as soon as the program ends.
#pragma once

#include <array>
#include <cstdint>
#include "wire/interventions.h"

namespace cuwhy::wire {

// How cuwhy instructs the probe.
constexpr const char* kFolderVariable = "CUWHY_LOG_DIR";
constexpr const char* kPassVariable = "CUWHY_PASS";    // "clock", "timeline", "detail", "capture" or "intervene"
constexpr const char* kCuptiVariable = "CUWHY_CUPTI";  // libcupti's path, for programs that bring no copy
constexpr const char* kRangeVariable = "CUWHY_RANGE";  // outside the detail pass, the only NVTX range to log

constexpr const char* kLogSuffix = ".log";
constexpr const char* kCubinSuffix = ".cubin";  // loaded code lies beside the logs, one file for each distinct cubin
constexpr std::array<char, 8> kLogMagic{'C', 'U', 'W', 'H', 'Y', 'L', 'O', 'G'};
constexpr uint32_t kLogVersion = 2;

struct FileHeader {
  std::array<char, 8> magic = kLogMagic;
  uint32_t version = kLogVersion;
  uint32_t pid = 0;
};

enum class Type : uint32_t {
  mark = 1,
  step_mark,
  tally,
  problem,
  text,
  setting,
  device,
  module,
  kernel,
  copy,
  allocation,
  interval,
  paging,
  lost,
  call,
  range,
  sample,
  native_stack,
  stack_image,
  python_frame,
  python_stack,
  member,
  operation,
  scope,
  graph_node,
  intervened,
};

struct RecordHeader {
  Type type;
  uint32_t size;  // of the struct and its tail
};

struct Mark {
  static constexpr Type kType = Type::mark;
  enum Kind : uint64_t {
    cuda_started,
    context_created,
    exit_started,
    log_complete,
    paging_watched,
    trace_closed,
    stopped,
    optimizer_made
  };
  Kind kind;
  int64_t time;
};

// An event behind the marker's n-th launch, counted from 1.
struct StepMark {
  static constexpr Type kType = Type::step_mark;
  uint64_t launch;
  int64_t issued;   // when the host recorded it
  int64_t elapsed;  // on the GPU, since the first
};

// The launches of kernels and graphs so far, and those of the marker.
struct Tally {
  static constexpr Type kType = Type::tally;
  uint64_t launches, marker_launches;
};

// How many calls were changed so far, and why others were not.
struct Intervened {
  static constexpr Type kType = Type::intervened;
  Change change;
  uint32_t unused;
  uint64_t made;
  std::array<uint64_t, kNeeds> needed;
};

// Where the process stands in its job. wire/node.h gives the first two.
struct Member {
  static constexpr Type kType = Type::member;
  uint64_t node;
  int64_t clock_origin;
  int32_t rank, ranks;  // -1 and 0 outside a job
};

// Something that the probe could not do. Tail: a sentence for the user.
struct Problem {
  static constexpr Type kType = Type::problem;
  uint32_t fatal;  // nothing could be measured
};

// Tail: the text.
struct Text {
  static constexpr Type kType = Type::text;
  uint32_t id;
};

// An environment variable or a setting made through the API. Both fields are texts.
struct Setting {
  static constexpr Type kType = Type::setting;
  uint32_t name, value;
};

// Tail: the name.
struct Device {
  static constexpr Type kType = Type::device;
  std::array<uint8_t, 16> uuid;
  int32_t ordinal, driver_version, major, minor, multiprocessors;
  int32_t threads_per_multiprocessor, registers_per_multiprocessor, shared_per_multiprocessor;
  int32_t threads_per_block, registers_per_block, shared_per_block, shared_per_block_optin, shared_reserved_per_block;
};

// An executable or shared library of the host. Tail: its path.
struct Module {
  static constexpr Type kType = Type::module;
  uint64_t bias, code_start, code_end;
};

struct Kernel {
  static constexpr Type kType = Type::kernel;
  int64_t start, end;  // 0 if it never finished
  uint64_t node;       // the GraphNode that ran
  uint32_t name, correlation, device, context, stream, in_graph;
  std::array<uint32_t, 3> grid, block, cluster;
  uint32_t registers, static_shared, dynamic_shared, local_bytes;
  int32_t carveout;  // the percentage of shared memory asked for, or -1
};

enum class Memory : uint8_t { unknown, pageable, pinned, device, managed };

struct Copy {
  static constexpr Type kType = Type::copy;
  enum Kind : uint8_t { to_device, to_host, on_device, on_host, to_peer, memset };
  int64_t start, end;
  uint64_t bytes, node;
  uint32_t correlation, device, context, stream;
  Kind kind;
  Memory source, target;
  uint8_t in_graph;
  uint32_t unused;
};

// A new node of a CUDA graph: a clone of `original`, or else the work of the call with this correlation.
struct GraphNode {
  static constexpr Type kType = Type::graph_node;
  uint64_t id, original;
  uint32_t correlation, unused;
};

struct Allocation {
  static constexpr Type kType = Type::allocation;
  uint64_t bytes;
  uint32_t correlation;
  Memory memory;
  std::array<uint8_t, 3> unused;
};

// Time that the driver, or the tracing itself, spent on a host thread.
struct Interval {
  static constexpr Type kType = Type::interval;
  enum Kind : uint64_t { compile, compile_cache, module_load, tracing };
  Kind kind;
  int64_t start, end;
};

struct Paging {
  static constexpr Type kType = Type::paging;
  enum Kind : uint64_t { gpu_faults, cpu_fault, to_device, to_host };
  Kind kind;
  int64_t start, end;
  uint64_t amount;  // faults or bytes
};

struct Lost {
  static constexpr Type kType = Type::lost;
  uint64_t records;
};

// A call that the program made to the runtime or the driver. The driver calls that the runtime makes for it are
// logged only when they fail.
struct Call {
  static constexpr Type kType = Type::call;
  int64_t start, end;
  uint64_t function;  // for a launch or a kernel look-up: the kernel's handle, or the address of its host stub
  uint32_t api, thread, correlation;
  int32_t result;
  uint32_t kernel, native_stack, python_stack, scope, nested, unused;
};

// An NVTX range. Tail: its name.
struct Range {
  static constexpr Type kType = Type::range;
  int64_t start, end;
};

// A thread that was outside any CUDA call. The sample stands for `weight` nanoseconds.
struct Sample {
  static constexpr Type kType = Type::sample;
  int64_t time, weight;
  uint32_t thread, blocked, native_stack, python_stack;
};

// Tail: 64-bit addresses of instructions, innermost first.
struct NativeStack {
  static constexpr Type kType = Type::native_stack;
  uint32_t id;
};

// A native stack still to be unwound: a blocked thread's. It shares NativeStack's ids.
// Tail: 64-bit words from `stack_pointer` up, zeroed unless they point into code or into the stack.
struct StackImage {
  static constexpr Type kType = Type::stack_image;
  uint64_t id, stack_pointer, program_counter;
};

struct PythonFrame {
  static constexpr Type kType = Type::python_frame;
  uint32_t id, file, function, line;
};

// Tail: 32-bit frame ids, innermost first.
struct PythonStack {
  static constexpr Type kType = Type::python_stack;
  uint32_t id;
};

// Tail: its name, a NUL, and for each tensor 64-bit numbers: its c10::ScalarType, its rank, its sizes and its strides.
struct Operator {
  static constexpr Type kType = Type::operation;
  uint32_t id;
};

// Tail: 32-bit ids of the operators under way, outermost first.
struct Scope {
  static constexpr Type kType = Type::scope;
  enum Direction : uint32_t { unknown, forward_pass, backward_pass };
  uint32_t id;
  uint32_t forward;  // the scope in which the autograd node was made
  uint32_t layer;    // a text
  Direction direction;
};

}  // namespace cuwhy::wire
