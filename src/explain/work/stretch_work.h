#pragma once

// Did a stretch of launches leave the same for the rest of the program on both sides?

#include "explain/match/stretches.h"

namespace cuwhy::explain {

constexpr size_t kMostStretches = 8;

struct StretchWork {
  enum class State {
    unknown,
    same,
    made_good,  // the same, although it was given other data: what an earlier one did is undone here
    spoiled,    // it is given other data, and leaves other data
    differs,    // on the same input
  };
  State state = State::unknown;
  std::optional<model::Statement> doubt;  // why it is not the same, and not accused either
  std::optional<model::Finding> fault;
  bool wants_repeat = false;  // a second start of each side would tell whether a seed is to blame
  bool unseeded = false;      // it did, and one side differs from itself
  bool rescaled = false;      // by a large factor, which a launch far later could undo

  bool is_same() const { return state == State::same || state == State::made_good; }
  // Whether it could undo what was changed before it.
  bool may_compensate() const { return state == State::unknown || state == State::made_good; }
};

// One for each stretch. Only the first that goes wrong is accused.
std::vector<StretchWork> check_stretches(const Comparison& comparison, const FoundStretches& found);

bool can_be_replayed(const FoundStretch& stretch);

}  // namespace cuwhy::explain
