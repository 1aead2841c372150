// How a recording of `cuwhy.compare` differs from one of two programs.
//
// Each window of a run is one call, and each clock run a block of calls. In Recording::returned, a difference's
// `region` is its Round, and a floor's `region` the side that it was measured on. `left` is set for a side that left
// the whole array as it was. A side that does not give an array has no type for it, and `certain` says whether the
// caller would miss it.
#pragma once

#include <string_view>

namespace cuwhy::model {

constexpr std::string_view kCallRange = "Python call";  // Recording::range

// The problem of a detail run that holds only its windows.
constexpr std::string_view kCallsUntraced = "The calls were not traced, so no cause is named.";

// The arguments that an array was computed from.
enum class Round { given, perturbed, new_objects };

}  // namespace cuwhy::model
