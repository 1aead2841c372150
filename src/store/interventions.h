#pragma once

#include "base/files.h"
#include "model/intervention.h"

namespace cuwhy::store {

// Adds how many calls the probe changed, and why it left others, over all the logs in `folder`.
void add_tallies(const fs::path& folder, model::Intervention& intervention);

}  // namespace cuwhy::store
