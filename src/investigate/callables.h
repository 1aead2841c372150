// The engine's part of `cuwhy.compare`. src/python/cuwhy makes the calls, and hands over a recording's facts as JSON:
// two sides with their clock runs, each with a detail run that holds only its windows, and what they returned.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "model/report.h"

namespace cuwhy::investigate {

// The paths of the probe, the replay executable and CUPTI, each followed by a NUL. The last may be empty.
std::string parts_for_callables();

// Whether more blocks of calls would not change the verdict.
bool callables_settled(std::string_view facts);

// The probe's logs, and any cubins, are in `logs`/before and `logs`/after, if there is a CUDA context. Stacks end where
// they enter `package`.
model::Report explain_callables(std::string_view facts, const fs::path& logs, const fs::path& package);

}  // namespace cuwhy::investigate
