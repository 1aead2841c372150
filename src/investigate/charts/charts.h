// Gathers what a page's charts show, from the steps and the call paths that the explanation rests on.
#pragma once

#include <memory>

#include "explain/analysis.h"
#include "model/charts.h"

namespace cuwhy::investigate {

std::shared_ptr<const model::Charts> charts_of(const explain::Analysis& analysis, const model::Report& report);
// Of two sides, only the times of their steps.
std::shared_ptr<const model::Charts> charts_of(const model::Recording& recording);

}  // namespace cuwhy::investigate
