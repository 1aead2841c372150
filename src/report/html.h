// Each kind of result as one page that needs no other file and no network.
#pragma once

#include <string>
#include <vector>

#include "model/checks.h"
#include "model/report.h"

namespace cuwhy::report {

std::string to_html(const model::Report& report);
std::string to_html(const model::Overview& overview);
std::string to_html(const model::BinaryOverview& overview);
std::string to_html(const model::CapsuleReport& report);
std::string to_html(const std::vector<model::Check>& checks);

}  // namespace cuwhy::report
