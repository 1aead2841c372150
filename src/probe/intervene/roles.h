#pragma once

// What each function of the driver means for an intervention.

#include <string_view>

namespace cuwhy::probe {

enum class CallRole {
  harmless,  // it neither queues work nor looks at any
  launch,
  copy,
  memset,
  record_event,
  wait_for_stream,
  wait_for_context,
  allocate,
  free,
  allocate_host,
  free_host,
  register_host,
  maps_memory,    // kernels may then reach host memory in ways that cannot be followed
  shares_memory,  // with another process or device
  host_callback,
  unknown_work,  // on the stream that is its first argument
  graph_launch,
  unknown_anywhere,
  other,
};

CallRole role_of_driver_call(std::string_view stem);

}  // namespace cuwhy::probe
