// One run from another profiler's file, in cuwhy's own model, with what that file can and cannot show.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/collectives.h"
#include "model/counters.h"
#include "model/profile.h"
#include "model/run.h"

namespace cuwhy::model {

// Each depth holds all that those before it do.
enum class Depth {
  launches,       // some launches: their number is not the program's
  totals,         // all GPU operations, but not when they ran
  gpu_timeline,   // when each ran
  host_timeline,  // and the CUDA calls
};

// Four months. Within it, sums and differences of times cannot overflow.
constexpr Ns kLongestProfile = 10'000'000'000'000'000;

// Stands as a kernel for a graph that was traced as a whole.
constexpr std::string_view kWholeGraph = "[CUDA graph]";

// Follows a shortened name, with a number, where several rows of a summary print alike.
constexpr std::string_view kAlikeMark = " [row ";

struct ProfileFacts {
  std::string file, command;
  std::string tool, format;  // "Nsight Systems", "Nsight Systems SQLite export"
  Depth depth = Depth::totals;
  bool timed = true;
  bool shows_kernels = false, shows_copies = false, shows_paging = false;
  bool shows_every_kernel = true;  // one that is absent did not run
  bool shows_every_call = false;
  bool operators_as_kernels = false;  // each of its kernels is a framework's operator, with all that it launched
  bool shows_shared = true;           // the shared memory of a launch; in its other fields, zero is "not known"
  bool flat_shapes = false;           // grids and blocks are only sizes
  bool directed_copies = true;        // otherwise some that stand as to_device went to the host
  bool excerpt = false;               // the user chose when profiling began and ended
  std::optional<int32_t> rank;        // of a file that holds one rank of a job. One of several fills in Run::ranks

  // The time of a summary's rows that the file lacks, which its shares or its footer tell. With the run's span it makes
  // the true total. Any kernel may lie in it, also one that the other side lists.
  Ns not_shown = 0;

  std::vector<Window> steps;                   // that the framework marked, in order
  int64_t first_step = 0;                      // the number that it gave the first
  double step_ratio = 1;                       // how much more often than the other side it launches nearly all kernels
  std::map<uint32_t, Counters> counters;       // for one launch, by Run::op_types
  std::map<uint32_t, Collective> collectives;  // likewise, where the file describes them
  std::map<std::string, RangeTotal> calls;
  // From a summary: the GPU time of each operator's own kernels. It repeats their time, and is no part of the span.
  std::map<std::string, RangeTotal> operator_times;
  uint64_t migrations = 0;    // of managed memory
  Ns paging_time = 0;         // in those, or in serving the GPU's faults
  uint64_t remote_bytes = 0;  // managed memory that a GPU reached over the bus

  std::vector<ProfileError> errors;
  std::vector<std::string> warnings;
};

// Below Depth::gpu_timeline the run's operations lie end to end, so that its span is their total time.
struct ProfileRun {
  Run run;
  ProfileFacts facts;
};

// Operations of one type, added up.
struct OpTotal {
  uint32_t type = 0;
  double count = 0, bytes = 0, time = 0;
};
std::vector<OpTotal> op_totals(const Run& run);  // one for each type that ran

// Replaces the run's timeline by these totals, end to end.
void lay_end_to_end(const std::vector<OpTotal>& totals, Run& run);
// Takes as little memory as it can, for a job of many ranks.
void compact(Run& run);
// Leaves only what happened on the GPU.
void forget_host(Run& run);
void set_span(Window span, Run& run);

// Folds the counters of `count` more launches into means, over as many launches each as `launches` says.
void add_to_means(const Counters& counters, double count, std::map<std::string, double>& launches, Counters& means);

inline void add_to(RangeTotal& total, uint64_t count, Ns time) {
  total.count += count;
  total.time = std::min(total.time + std::clamp<Ns>(time, 0, kLongestProfile), kLongestProfile);
}

}  // namespace cuwhy::model
