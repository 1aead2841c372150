// Advice on one program.

#include "model/topics/savings.h"

#include "report/wording/patterns.h"

namespace cuwhy::report {

std::string_view pattern_of(model::SavingFact /*topic*/) { return {}; }

}  // namespace cuwhy::report
