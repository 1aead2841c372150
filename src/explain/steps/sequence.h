// What a run gave the GPU to do, in the order in which it did so.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run.h"

namespace cuwhy::explain {

// The threads that a sequence is of: those of one rank, or only one.
struct Issuer {
  int32_t rank = model::kNoRank;
  uint32_t thread = model::kNone;

  bool has(const model::Run& run, uint32_t candidate) const;
};

constexpr const char* kHostWait = "host wait";  // a token's name

struct Sequence {
  // A kernel without its shape or arguments, a direction of copies, a graph's launch, or a wait.
  struct Token {
    std::string name;
    bool is_kernel = false;
  };
  struct Item {
    uint32_t token = 0;
    uint32_t type = model::kNone;  // of an operation
    uint32_t site = model::kNone, stream = 0;
    model::Ns issued = 0;
    model::Ns time = 0;  // on the GPU
    model::Ns done = 0;  // when the GPU had finished all before it
    uint32_t thread = model::kNone;
  };

  std::vector<Token> tokens;
  std::vector<Item> items;
  model::Ns done = 0;
};

// A longer trace is not searched for steps. cuwhy's own end long before, if they have any.
constexpr size_t kMostSequenceOps = 2'000'000;

Sequence sequence_of(const model::Run& run, const Issuer& issuer);

// The lowest rank with work on the GPU, and its thread that issues most of that.
Issuer busiest_issuer(const model::Run& run);

}  // namespace cuwhy::explain
