// How two versions of some memory differ. Its type is not known, so it is read as each floating-point type that it
// could be, and the explanation chooses among those by what the code computes in.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>
#include "replay/floats.h"

namespace cuwhy::replay {

// The same bytes before a launch, after the reference, and after the other one.
struct Piece {
  std::string_view input, reference, other;  // without an input, all were written
  int64_t offset = 0;                        // in the array
};

struct ReadAs {
  std::vector<Float> types;       // if they are known
  bool reference_writes = false;  // the other had another input, so what only it changed was not written
};

// A model::Difference without its name, or null if there is none.
nlohmann::json difference_of(const std::vector<Piece>& pieces, const ReadAs& how = {});

}  // namespace cuwhy::replay
