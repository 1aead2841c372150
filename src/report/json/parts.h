// The parts that several kinds of result share.
#pragma once

#include <nlohmann/json.hpp>

#include "model/report.h"

namespace cuwhy::report {

nlohmann::ordered_json location_json(const std::optional<model::Location>& location);
nlohmann::ordered_json finding_json(const model::Finding& finding);
nlohmann::ordered_json side_json(const model::SideSummary& side);
// With the schema's version before the fields, and the notes after them.
std::string result_json(const nlohmann::ordered_json& fields, const model::Statements& notes);

}  // namespace cuwhy::report
