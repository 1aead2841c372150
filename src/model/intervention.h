#pragma once

// A change that cuwhy made in the running program, and what it did to the time.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cuwhy::model {

// The first three cannot alter the results. wire/interventions.h repeats both enumerations for the probe.
enum class Change { skip_waits, keep_allocations, pin_buffers, swap_kernels, set_variables };

// Why a call was left as it was.
enum class Need {
  read_back,
  pinned_source,  // the wait was narrowed to a copy, whose source the host may rewrite
  mapped_memory,
  other_stream,
  other_thread,
  other_process,
  host_callback,
  device_printing,
  unknown_work,
  later_call,
  unsteady_buffer,
};
constexpr size_t kNeeds = 11;

struct Intervention {
  Change change = Change::skip_waits;
  size_t side = 0;
  std::vector<std::string> subjects;  // the variables, or the kernels' symbols
  std::string refusal;                // why it was not timed, as a clause

  // Times of a step, or for variables of the verdict's measure. In one start, each changed block has as its plain time
  // the mean of the blocks around it.
  std::vector<double> plain, changed;
  double other_side = 0;

  uint64_t made = 0;  // calls that were changed
  std::array<uint64_t, kNeeds> needed{};
  bool results_compared = false, results_differ = false;  // as the program prints them
};

}  // namespace cuwhy::model
