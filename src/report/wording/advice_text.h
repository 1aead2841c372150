// What the formats for people share of `advise`.
#pragma once

#include "model/advice.h"
#include "report/wording/tables.h"

namespace cuwhy::report {

std::string advice_title(const model::AdviceReport& report);        // "2 changes would save time", "Nothing to gain"
std::string pace_phrase(const model::AdviceReport& report);         // "800 us a step, with the GPU idle for 24% of it"
std::string mechanism_phrase(const model::KernelStanding& kernel);  // empty if none is known

// Each has at most `most` rows below its heading.
Table place_table(const model::AdviceReport& report, size_t most);     // with the rest and the idle time beneath
Table standing_table(const model::AdviceReport& report, size_t most);  // of the kernels whose limits are known

}  // namespace cuwhy::report
