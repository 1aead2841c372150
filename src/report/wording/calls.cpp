// What two Python callables return.

#include "model/topics/calls.h"

#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::CallFact /*topic*/) { return {}; }

}  // namespace cuwhy::report
