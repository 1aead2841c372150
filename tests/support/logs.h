#pragma once

#include <string>

#include "wire/log.h"

namespace cuwhy::test {

// The probe's log of one process, for records that need no tail.
template <class... Records>
std::string log_of(const Records&... records) {
  std::string log;
  const auto append = [&](const auto& part) { log.append(reinterpret_cast<const char*>(&part), sizeof part); };
  append(wire::FileHeader{});
  ((append(wire::RecordHeader{Records::kType, sizeof records}), append(records)), ...);
  return log;
}

}  // namespace cuwhy::test
