#pragma once

// Describes a stretch so that the probe can recognise it in another run.

#include "explain/match/launch_stream.h"
#include "model/stretch.h"

namespace cuwhy::explain {

// The gap's first occurrence, and its second if there is one. It lies in `segment`, whose anchors `anchored` marks.
std::vector<std::array<model::StretchPattern, 2>> occurrences_of(const GapRanges& gap,
                                                                 const std::array<LaunchStream, 2>& launches,
                                                                 const std::array<LaunchRange, 2>& segment,
                                                                 const std::array<std::vector<bool>, 2>& anchored);

}  // namespace cuwhy::explain
