// Each node's monotonic clock starts when it boots. Times from another node are moved by the difference between the
// two origins, so they are as good as the nodes' wall clocks agree.
#pragma once

#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>

namespace cuwhy::wire {

inline uint64_t node_id() {
  std::string boot;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
  return std::hash<std::string>()(boot);
}

// By the wall clock, in nanoseconds.
inline int64_t clock_origin() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch() -
                                  std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace cuwhy::wire
