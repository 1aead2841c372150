#pragma once

// In the pass "intervene" the probe changes the program's calls in every other block of steps. The logs' folder holds
// kChangesFile. Its first line is
//
//   FIRST LENGTH BLOCKS CHANGE...
//
// The first two count launches of the marker. Block 0 is plain, and the odd blocks take the changes in turn. For
// swap_kernels, each further line is "SYMBOL PATH_OF_CUBIN".

#include <cstdint>

namespace cuwhy::wire {

constexpr const char* kIntervenePass = "intervene";
constexpr const char* kChangesFile = "changes";

// As in model/intervention.h.
enum class Change : uint32_t { skip_waits, keep_allocations, pin_buffers, swap_kernels, none };
enum class Need : uint32_t {
  read_back,
  pinned_source,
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
constexpr uint32_t kNeeds = 11;

// For libcuwhy_settings.so, which is preloaded: lines of "NAME=VALUE", or of "NAME" for one that is to be unset.
constexpr const char* kSettingsVariable = "CUWHY_SETTINGS";

}  // namespace cuwhy::wire
