#pragma once

#include "model/topics.h"

namespace cuwhy::model {

// Advice on one program.
// clang-format off
enum class SavingFact : uint8_t {

};
// clang-format on

}  // namespace cuwhy::model
