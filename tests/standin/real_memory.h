// With the setting `real_memory`, allocations have memory behind them, at addresses that differ between processes.
#pragma once

#include <atomic>
#include <optional>

#include "standin/driver.h"

namespace standin {

struct Mapping {
  uint64_t address = 0, size = 0;
  CUpti_ActivityMemoryKind kind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  int device = 0;
  uint64_t reservation = 0;  // of the virtual memory API
};

// A copy leaves the cache cold for the next kernel.
inline std::atomic<bool> cache_is_cold = false;

bool has_real_memory();
uint64_t allocate_real(uint64_t bytes, CUpti_ActivityMemoryKind kind);
bool pin_real(uint64_t address, uint64_t bytes);
void free_real(uint64_t address);
std::optional<Mapping> mapping_at(uint64_t address);

}  // namespace standin
