// What the measured variants of a sweep say together. These are pure functions.
#pragma once

#include <optional>
#include <string_view>

#include "model/replay_report.h"
#include "model/sweep_report.h"

namespace cuwhy::workflows {

// The finite number that is all of `text`.
std::optional<double> number_in(std::string_view text);

// Sets each variant's time and rank, and the winner.
void rank_variants(model::SweepReport& sweep);

// One curve for each name with at least three numeric values, and each combination of the other values.
void add_curves(model::SweepReport& sweep, double threshold);

// Of a replay with counters. None if they could not be read.
std::optional<model::Traffic> traffic_in(const model::CapsuleReport& replay);

}  // namespace cuwhy::workflows
