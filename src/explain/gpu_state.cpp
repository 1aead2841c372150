#include "explain/gpu_state.h"

#include <algorithm>

#include "base/text.h"

namespace cuwhy::explain {

model::GpuState typical_state(const SideView& side) {
  if (side.device() == nullptr) return {};
  model::GpuState typical = side.device()->state;
  const auto take_median = [&](uint32_t model::GpuState::* field, const std::vector<const model::Run*>& runs,
                               bool zero_counts) {
    std::vector<uint32_t> values;
    for (const model::Run* run : runs) {
      if (!run->devices.empty() && (zero_counts || run->devices[0].state.*field != 0))
        values.push_back(run->devices[0].state.*field);
    }
    std::ranges::sort(values);
    if (!values.empty()) typical.*field = values[values.size() / 2];
  };
  using State = model::GpuState;
  for (const auto field : {&State::sm_mhz, &State::memory_mhz, &State::pcie_generation, &State::pcie_lanes}) {
    take_median(field, side.traced, false);
  }
  take_median(&State::other_processes, side.traced, true);
  for (const model::Run* run : side.traced) {
    if (!run->devices.empty()) typical.throttle_reasons |= run->devices[0].state.throttle_reasons;
  }
  return typical;
}

std::string throttle_phrase(const model::GpuState& state) {
  constexpr std::array<std::pair<uint64_t, const char*>, 5> kReasons{{{0x2, "a clock setting"},
                                                                      {0x4, "the power limit"},
                                                                      {0x60, "temperature"},
                                                                      {0x80, "the power supply"},
                                                                      {0x8, "a hardware slowdown"}}};
  std::vector<std::string> reasons;
  for (const auto& [bits, reason] : kReasons) {
    if ((state.throttle_reasons & bits) != 0) reasons.emplace_back(reason);
  }
  return listed(reasons);
}

}  // namespace cuwhy::explain
