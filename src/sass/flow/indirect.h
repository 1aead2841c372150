#pragma once

#include <cstdint>
#include <set>

#include "model/listing.h"

namespace cuwhy::sass {

// The offsets of the kernel's own global accesses whose address follows from a value that each thread has loaded, as
// in a gather. It reads the code in order, with each loop twice, so it is a hint.
std::set<uint32_t> indirect_accesses(const model::Listing& listing);

}  // namespace cuwhy::sass
