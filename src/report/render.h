// Each kind of result in each format. All text from the user's program stays text.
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

struct Terminal {
  bool colour = false;
  size_t columns = 100;
  bool everything = false;  // otherwise a report is cut to fit one screen
};

std::string to_terminal(const model::Report& report, const Terminal& terminal);
std::string to_terminal(const model::Overview& overview, const Terminal& terminal);
std::string to_terminal(const model::BinaryOverview& overview, const Terminal& terminal);
std::string to_terminal(const model::CapsuleReport& report, const Terminal& terminal);
std::string to_terminal(const std::vector<model::Check>& checks, const Terminal& terminal);

std::string to_json(const model::Report& report);
std::string to_json(const model::Overview& overview);
std::string to_json(const model::BinaryOverview& overview);
std::string to_json(const model::CapsuleReport& report);
std::string to_json(const std::vector<model::Check>& checks);

std::string to_markdown(const model::Report& report);
std::string to_markdown(const model::Overview& overview);
std::string to_markdown(const model::BinaryOverview& overview);
std::string to_markdown(const model::CapsuleReport& report);
std::string to_markdown(const std::vector<model::Check>& checks);

std::string to_terminal(const model::AdviceReport& report, const Terminal& terminal);
std::string to_json(const model::AdviceReport& report);
std::string to_markdown(const model::AdviceReport& report);

std::string to_terminal(const model::BisectReport& report, const Terminal& terminal);
std::string to_terminal(const model::SweepReport& report, const Terminal& terminal);
std::string to_terminal(const model::GateReport& report, const Terminal& terminal);
std::string to_json(const model::BisectReport& report);
std::string to_json(const model::SweepReport& report);
std::string to_json(const model::GateReport& report);
std::string to_markdown(const model::BisectReport& report);
std::string to_markdown(const model::SweepReport& report);
std::string to_markdown(const model::GateReport& report);
std::string to_junit(const model::GateReport& report);

}  // namespace cuwhy::report
