// Everything in a recording but its events, as compressed JSON. A field that a file lacks keeps its default, so
// adding one needs no new format version. Renaming one, or changing its meaning, does.
#pragma once

#include <string>
#include <string_view>

#include "model/recording.h"

namespace cuwhy::store {

std::string pack_facts(const model::Recording& recording);
model::Recording unpack_facts(std::string_view packed);

// How many steps one replay process began and ended, and why it stopped, if it said.
struct ReplayProgress {
  size_t begun = 0, ended = 0;
  std::string failure;
};
// Reads the results that wire/replay_steps.h describes.
ReplayProgress add_replay_results(std::string_view lines, model::Experiment& experiment);
model::StretchOutcome read_stretch_outcome(const std::string& json);

}  // namespace cuwhy::store
