#include "probe/intervene/allocations.h"

#include <algorithm>

#include "probe/intervene/waits.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {

bool KeptAllocations::keep(uint64_t address, CUcontext context) {
  constexpr size_t kMostKept = 256;
  const auto found = live_.find(address);
  if (found == live_.end() || found->second.context != context || kept_.size() == kMostKept) return false;
  kept_.emplace_back(*found);
  live_.erase(found);
  return true;
}

std::optional<uint64_t> KeptAllocations::take(const Kind& kind) {
  const auto found = std::ranges::find(kept_, kind, [](const auto& entry) { return entry.second; });
  if (found == kept_.end()) return {};
  const uint64_t address = found->first;
  kept_.erase(found);
  return address;
}

std::vector<uint64_t> KeptAllocations::release() {
  std::vector<uint64_t> addresses;
  for (const auto& [address, kind] : std::exchange(kept_, {})) {
    const InContext in_context(kind.context);
    if (kind.on_host) CU_TRY(cuMemFreeHost, reinterpret_cast<void*>(address));
    if (!kind.on_host) CU_TRY(cuMemFree, address);
    addresses.push_back(address);
  }
  return addresses;
}

void KeptAllocations::forget(CUcontext destroyed) {
  const auto is_its = [&](const auto& entry) { return entry.second.context == destroyed; };
  std::erase_if(live_, is_its);
  std::erase_if(kept_, is_its);
}

}  // namespace cuwhy::probe
