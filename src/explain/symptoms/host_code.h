// Whether the program's own host code changed, and where.
#pragma once

#include <string>
#include <vector>

#include "explain/measure/side_view.h"

namespace cuwhy::explain {

struct HostCodeChange {
  // The change in time between CUDA calls, beyond what making more or fewer calls accounts for.
  double excess = 0;
  // It is far beyond noise, or the samples pin it on one function.
  bool clear = false;

  // The innermost function that carries most of it, on the side with more. Empty if the samples show none.
  std::vector<const model::Frame*> frames;  // that function, then its callers
  double time_before = 0, time_after = 0;   // in that function
  std::string inside;                       // the library or system function that it mostly spends them in
  bool blocked = false;                     // it mostly sleeps or waits, rather than computes
  bool loads_data = false;                  // mostly inside PyTorch's DataLoader
};

HostCodeChange host_code_change(const SideView& before, const SideView& after);

// Of one side: the place where the GPU most often waits for it.
HostCodeChange starving_host_code(const SideView& side);

}  // namespace cuwhy::explain
