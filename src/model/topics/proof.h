#pragma once

#include "model/topics.h"

namespace cuwhy::model {

// Changes in the running program.
// clang-format off
enum class ProofFact : uint8_t {
  as_it_is, with_change, change, gives_back,  needed, narrowed, need, not_made, changed_results,
  cleared_variables, copies_awaited, cold_replays,
};
// clang-format on

}  // namespace cuwhy::model
