#pragma once

#include "model/recording.h"

namespace cuwhy::store {

// Throws Error unless every index, enumeration and time is in range and every list is in order. The code that
// explains a recording relies on that.
void validate(const model::Recording& recording);

}  // namespace cuwhy::store
