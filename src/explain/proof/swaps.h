// Which factor carries a kernel's change in time.
#pragma once

#include <string>
#include <vector>

#include "model/experiment.h"
#include "model/replay_report.h"

namespace cuwhy::explain {

struct Proof {
  struct Carrier {
    model::Swap factors = 0;
    double part = 0;           // of the change
    bool together = false;     // two units, neither of which does it alone
    bool inseparable = false;  // new code with the shape or scalars that it needs in order to do the same work
  };
  std::vector<Carrier> carriers;  // largest first
  std::vector<model::Swap> cleared;
  std::optional<model::Statement> doubt;  // why there is no carrier
  bool was_refused = false;               // nothing could be replayed
};

// Whether its replays ran well, but were not timed.
inline bool only_checked_work(const model::Experiment& experiment) {
  return experiment.timings.empty() && experiment.refusal.empty() && experiment.failures.empty();
}

Proof prove(const model::Experiment& experiment);

// Whether the plain replays are so much quicker than the program's launches that those may have met a cold cache.
bool may_be_cold(const model::Experiment& experiment);
// How far the plain replays lie from the program's launches, as a factor.
double infidelity(const model::Experiment& experiment);

// Cases of Detail::factor.
model::Statements factors_of(model::Swap swap);

// One replay's time and output.
model::ReplayRow replay_row(const model::Experiment& experiment, model::Swap swap);
// Every replay. The plain ones, and those that swap `focus` alone, are decisive.
std::vector<model::ReplayRow> replay_rows(const model::Experiment& experiment, model::Swap focus);

// Why a step gave nothing, or empty.
std::string failure_of(const model::Experiment& experiment, std::string_view step);

}  // namespace cuwhy::explain
