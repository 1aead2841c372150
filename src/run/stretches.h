#pragma once

// cuwhy's end of wire/stretches.h.

#include <span>

#include "base/files.h"
#include "model/stretch.h"

namespace cuwhy::run {

struct StretchRequest {
  model::StretchPattern pattern;
  uint64_t most_bytes = 0;
};

void ask_for_stretches(const fs::path& folder, std::span<const StretchRequest> requests);
bool stretches_are_closed(const fs::path& folder, size_t count);

// Replays one request's stretches from two such folders. Whatever goes wrong becomes its refusal.
model::StretchOutcome compare_stretches(const std::array<fs::path, 2>& folders, const std::array<size_t, 2>& requests);

// A kernel's code, as the stretch ran it. Empty if it was not saved.
std::string cubin_in_stretch(const fs::path& folder, size_t request, const std::string& symbol);

}  // namespace cuwhy::run
