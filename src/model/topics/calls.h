#pragma once

#include "model/topics.h"

namespace cuwhy::model {

// What two Python callables return.
// clang-format off
enum class CallFact : uint8_t {

};
// clang-format on

}  // namespace cuwhy::model
