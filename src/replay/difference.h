// How two versions of some memory differ. Its type is not known, so it is read as each floating-point type that it
// could be, and the explanation chooses among those by what the code computes in.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

namespace cuwhy::replay {

// The same bytes before a launch, after the reference, and after the other one.
struct Piece {
  std::string_view input, reference, other;
};

// A model::Difference without its name, or null if there is none.
nlohmann::json difference_of(const std::vector<Piece>& pieces);

// The width of the floating-point type that these bytes look like: 4, 8, or 0 for neither.
size_t float_width(std::string_view bytes);

}  // namespace cuwhy::replay
