#pragma once

// What two pieces of code leave for the rest of the program, where their launches do not correspond one to one. Pairs
// are (before, after).

#include <array>
#include <string>
#include <vector>

#include "model/experiment.h"
#include "model/run.h"

namespace cuwhy::model {

// One array, as each side leaves it from the same input.
struct Output {
  Difference difference;           // none differ if they are identical
  std::vector<Difference> floors;  // between two runs of one side, with the input nudged or not
  std::string reader;              // the symbol of the unchanged kernel that reads it, if one was seen to
  bool certain = true;             // that the two arrays stand for each other, and are both needed
  bool blank = false;              // all zeros, which show nothing
  bool healed = false;             // the reader's own outputs lie much closer together
};

// What replays of two captured stretches showed.
struct StretchOutcome {
  std::string refusal;  // why there is nothing, as a clause
  std::vector<Output> outputs;
  std::array<uint32_t, 2> uncompared{};  // arrays that may be needed, and have no counterpart
  std::vector<std::string> types;        // of the data, and that the code computes in

  bool shares_input = false;                // some array with varied values enters both
  bool alike_inputs = false;                // each array that only enters one is also given to the other
  std::array<bool, 2> reads_only_shared{};  // poison in all the rest leaves its outputs alone
  bool faithful = true;                     // the replays gave what the programs did
  bool unread_code = false;                 // so it may compute in narrower types too
  bool random = false;                      // its code holds a random number generator
  std::vector<std::string> with_scalars;    // the kernels that are given a value, which could be a seed
};

// How to tell one side's stretch in its stream of launches. wire/stretches.h describes the fields.
struct StretchPattern {
  struct Launch {
    std::string symbol;
    uint64_t blocks = 0;
    bool anchor = false;
  };
  std::vector<Launch> launches;
  size_t context = 0, length = 0;
  uint64_t skip = 0;
};

// Launches that were fused, split, dropped or replaced, between unchanged ones.
struct Stretch {
  std::array<std::vector<std::string>, 2> symbols;
  uint32_t occurrence = 0;  // the first or the second
  StretchOutcome outcome;
  std::vector<StretchOutcome> repeats;  // each side against another start of its own, if that was needed
};

// For `cuwhy.compare`: an array that both callables return, or change in place.
struct Returned {
  bool perturbed = false;  // on other values than those that were given
  std::array<Tensor, 2> tensors;
  Output output;
  std::string refusal;  // why it was not compared, as a clause
};

}  // namespace cuwhy::model
