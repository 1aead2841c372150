#pragma once

#include "explain/work/work.h"

namespace cuwhy::explain {

// The work of two Python callables, by what they return and change in place.
WorkCheck check_returned(const Comparison& comparison);

}  // namespace cuwhy::explain
