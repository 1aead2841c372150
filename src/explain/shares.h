// Shares the change in span out along the timeline.
//
// At each moment of a span either some GPU is busy, and the moment is split among the operations under way, or all
// are idle, and it goes to what the host is doing. The parts of a span therefore add up, and so do their changes.
//
// A part's change is only its own as far as its duration changed too. A kernel whose share of the timeline grew while
// its duration did not has lost its overlap; host code that the GPU now waits for, but that takes no longer, has been
// exposed by something else. Such remainders go to that something, and what nothing accounts for stays unexplained.
#pragma once

#include <map>
#include <vector>

#include "explain/comparison.h"

namespace cuwhy::explain {

// Nanoseconds of the change in span. Rules take what they explain.
struct Shares {
  std::vector<double> groups;  // like Comparison::groups
  std::map<model::OpKind, double> copies;
  double overlap = 0;
  std::map<Account, double> host;
  double idle = 0;  // a change in idle time that no account can claim
};

Shares share_out(const Comparison& comparison, double change);

}  // namespace cuwhy::explain
