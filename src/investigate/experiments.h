// Captures the launches that the explanation asks for, and replays them with one factor swapped at a time.
#pragma once

#include <array>
#include <functional>

#include "explain/explain.h"
#include "investigate/stretches.h"
#include "model/recording.h"
#include "run/replays.h"
#include "run/subject.h"

namespace cuwhy::investigate {

constexpr uint64_t kDefaultCapsuleBytes = uint64_t{4} << 30;

struct ExperimentOptions {
  bool wanted = true;
  bool counters = true;
  uint64_t most_bytes = kDefaultCapsuleBytes;  // of memory, for one launch
};

constexpr size_t kAlwaysReplayed = 3;

struct ExperimentHooks {
  std::function<void(const std::string& step)> progress;
  std::function<bool()> has_time;
  std::function<void()> before_replays;  // what runs beside the capture must end here, since replays are timed
  // If set, the first captures go on to time their steps: see Subject::capture().
  std::array<std::optional<model::Run>, 2>* timed_runs = nullptr;
};

// The first kAlwaysReplayed are always made, and the rest while there is time. Whatever goes wrong with one becomes
// its refusal. The stretches are captured along with the first.
void run_experiments(std::vector<explain::WantedExperiment> wanted, StretchChecks& stretches,
                     model::Recording& recording, const std::array<const run::Subject*, 2>& subjects,
                     const ExperimentOptions& options, const ExperimentHooks& hooks);

// What the capsule's cubin says of its kernel.
model::KernelCode code_of(const wire::Capsule& capsule);
// Null without nvdisasm. It is added to `known` unless it is there.
const model::Listing* listing_of(const wire::Capsule& capsule, std::vector<model::Listing>& known);

}  // namespace cuwhy::investigate
