#pragma once

#include <optional>

#include "model/code.h"
#include "model/occupancy.h"
#include "model/run.h"

namespace cuwhy::sass {

// Of a launch that was seen. None if the toolkit's calculator does not know the device, or cuwhy was built without it.
std::optional<model::Occupancy> occupancy(const model::Device& device, const model::Shape& shape);

// Of a kernel in a binary, on any GPU of its architecture, without dynamic shared memory. The block is as large as
// its launch bounds say, or else has 256 threads.
std::optional<model::Occupancy> occupancy(const model::KernelCode& code);

}  // namespace cuwhy::sass
