// Finds a program's loops in its sequence of launches.
//
// The sequence is cut at a recurring token. That is a loop if the pieces hold nearly the same kernels, and those are
// most of what runs meanwhile.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "explain/steps/sequence.h"

namespace cuwhy::explain {

constexpr size_t kFewestSteps = 5;

using Cuts = std::vector<uint32_t>;

struct Loop {
  Cuts cuts;               // the items between which its whole iterations lie
  size_t count = 0;        // its iterations, with a last one whose end is not known
  std::vector<bool> core;  // like Sequence::tokens: those that nearly every iteration holds
  size_t kernels = 0;      // among them
  double time = 0;         // of those, on the GPU

  // The names of the tokens that an iteration holds once, by which the other side's loop is known.
  std::set<std::string> single_kernels, single_others;

  double inner = 1;     // the iterations of the next inner loop in one of its own
  bool rare = false;    // it adds only a rare extra to that loop, and so is no step
  bool unsure = false;  // though that loop has too few kernels to be sure

  size_t length() const { return cuts.back() - cuts.front(); }
};

// `unfinished`: the program went on after the sequence, so only a loop that is still going counts.
std::vector<Loop> find_loops(const Sequence& sequence, bool unfinished);

// The part of `of`'s range that the other shares.
double shared_part(const Loop& of, const Loop& other);
constexpr double kMostOfALoop = 0.5;

}  // namespace cuwhy::explain
