// Each kind of result as one page that needs no other file and no network.
#pragma once

#include <string>
#include <vector>

#include "model/advice.h"
#include "model/bisect_report.h"
#include "model/checks.h"
#include "model/gate_report.h"
#include "model/report.h"
#include "model/sweep_report.h"

namespace cuwhy::report {

std::string to_html(const model::Report& report);
std::string to_html(const model::AdviceReport& report);
std::string to_html(const model::Overview& overview);
std::string to_html(const model::BinaryOverview& overview);
std::string to_html(const model::CapsuleReport& report);
std::string to_html(const std::vector<model::Check>& checks);
std::string to_html(const model::BisectReport& report);
std::string to_html(const model::SweepReport& report);
std::string to_html(const model::GateReport& report);

}  // namespace cuwhy::report
