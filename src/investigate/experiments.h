// Captures the launches that the explanation asks for, and replays them with one factor swapped at a time.
#pragma once

#include <array>
#include <functional>

#include "investigate/replays.h"
#include "investigate/subject.h"
#include "model/recording.h"

namespace cuwhy::investigate {

constexpr uint64_t kDefaultCapsuleBytes = uint64_t{4} << 30;

struct ExperimentOptions {
  bool wanted = true;
  bool counters = true;
  uint64_t most_bytes = kDefaultCapsuleBytes;  // of memory, for one launch
};

// The kernels that matter most are always taken, and the rest while `has_time`. Whatever goes wrong with one becomes
// its experiment's refusal.
void run_experiments(model::Recording& recording, const std::array<const Subject*, 2>& subjects,
                     const ExperimentOptions& options, const std::function<void(const std::string&)>& progress,
                     const std::function<bool()>& has_time);

// What the capsule's cubin says of its kernel.
model::KernelCode code_of(const wire::Capsule& capsule);
// Null without nvdisasm. It is added to `known` unless it is there.
const model::Listing* listing_of(const wire::Capsule& capsule, std::vector<model::Listing>& known);

}  // namespace cuwhy::investigate
