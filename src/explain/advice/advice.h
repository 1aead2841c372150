// What holds one program back, and what a change would save. Of two sides, the after side is meant.
#pragma once

#include <map>
#include <set>

#include "explain/profiles/profiles.h"
#include "model/advice.h"
#include "model/recording.h"

namespace cuwhy::explain {

// By a listing's identity: the offsets of the accesses whose addresses come from data.
using IndirectAccesses = std::map<uint64_t, std::set<uint32_t>>;

model::AdviceReport advise(const model::Recording& recording, const IndirectAccesses& indirect = {});

// On the first run that has kernels, or of a job, on the rank that works longest.
model::AdviceReport advise_on_profile(ProfileSet set, void (*add_occupancy)(model::Recording&), bool with_timeline);

// What would turn estimates into measurements.
struct WantedForAdvice {
  struct Replay {
    model::Experiment experiment;  // with only its symbols, launches and times
    bool own = false;              // no library's, so that its instructions matter
  };
  std::vector<model::Change> changes;
  std::vector<Replay> replays;  // costliest first
};
WantedForAdvice wanted_for_advice(const model::Recording& recording);

}  // namespace cuwhy::explain
