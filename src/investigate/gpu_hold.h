// The driver sets a GPU up for the first process that starts CUDA on it, and takes that down after the last, even in
// persistence mode. Holding the GPU open spares each run that time, which lies outside the span.
#pragma once

#include <list>
#include <set>
#include <string>
#include <vector>

#include "base/process.h"
#include "model/machine.h"

namespace cuwhy::investigate {

class GpuHold {
 public:
  // Starts a process that starts CUDA on these GPUs alone. It makes no context, so it takes no turn on them. If
  // it fails, the runs only take longer.
  void add(const std::vector<model::Device>& devices);

 private:
  std::set<std::string> held_;
  std::list<BackgroundProcess> holders_;
};

}  // namespace cuwhy::investigate
