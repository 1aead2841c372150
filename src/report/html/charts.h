#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "model/charts.h"

namespace cuwhy::report {

// As page/step_times.js, typical_step.js, flame.js and source.js read it. Null without charts.
nlohmann::json charts_view(const std::shared_ptr<const model::Charts>& charts);

}  // namespace cuwhy::report
