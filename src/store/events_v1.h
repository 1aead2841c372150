// The blocks of format version 1, which are only read: a count, then each field as a column of variable-length
// numbers, all compressed.
#pragma once

#include <string_view>
#include <vector>

#include "model/run.h"

namespace cuwhy::store {

uint64_t count_in_v1_block(std::string_view block);

// For Op, Call, Sample and Phase.
template <class Event>
std::vector<Event> unpack_v1_block(std::string_view block);

}  // namespace cuwhy::store
