#pragma once

#include "wire/log.h"

namespace cuwhy::probe {

inline void count_need(wire::Intervened& tally, wire::Need need) { ++tally.needed.at(static_cast<size_t>(need)); }

}  // namespace cuwhy::probe
