// Both sides as one trace in Perfetto's own format, with every operation to the nanosecond.
#pragma once

#include <string>

#include "model/advice.h"
#include "model/bisect_report.h"
#include "model/gate_report.h"
#include "model/report.h"

namespace cuwhy::report {

// Each throws Error if the result has no timeline.
std::string to_perfetto(const model::Report& report);
std::string to_perfetto(const model::AdviceReport& report);
std::string to_perfetto(const model::Overview& overview);
std::string to_perfetto(const model::BisectReport& report);  // the guilty commit against its parent
std::string to_perfetto(const model::GateReport& report);    // the benchmark that matters most

[[noreturn]] void refuse_trace();
template <class Result>
std::string to_perfetto(const Result& /*result*/) {
  refuse_trace();
}

}  // namespace cuwhy::report
