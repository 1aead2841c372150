#pragma once

#include <map>
#include <string>

namespace cuwhy::model {

// A hardware counter's value for one launch, in base units: bytes, sectors, cycles, nanoseconds, percent.
struct Counter {
  double value = 0;          // the median of its readings
  double low = 0, high = 0;  // the least and the greatest
  unsigned readings = 1;
};

// By the metric's name in Nsight Compute's raw page, such as "lts__t_sectors.sum".
using Counters = std::map<std::string, Counter>;

}  // namespace cuwhy::model
