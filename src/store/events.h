// A run's events as compact blocks. Each field is a column of variable-length numbers, and times are differences,
// so that the compressor sees the program's loops.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/run.h"

namespace cuwhy::store {

// Calls emit(kind, block) for each block, in the order in which they must be unpacked.
void pack_events(const model::Run& run, const std::function<void(std::string_view, const std::string&)>& emit);

// Appends a block's events to `run`. Kinds that this version does not know are passed over.
void unpack_events(std::string_view kind, std::string_view block, model::Run& run);

}  // namespace cuwhy::store
