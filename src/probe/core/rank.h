#pragma once

#include "wire/log.h"

namespace cuwhy::probe {

// This process's rank, and what is needed to compare its clock with another node's.
wire::Member place_in_job();

}  // namespace cuwhy::probe
