#pragma once

#include <cstdint>
#include <string>

namespace cuwhy::model {

// How much of a kernel is resident on one multiprocessor at a time.
struct Occupancy {
  uint32_t block_threads = 0;  // the block size that this holds for
  uint32_t blocks = 0, warps = 0;
  uint32_t most_warps = 0;  // that the multiprocessor can hold
  std::string limiter;      // "registers", "shared memory", "warps" or "blocks"
};

}  // namespace cuwhy::model
