// Did both sides do the same work?
#pragma once

#include <string>
#include <vector>

#include "explain/causes.h"

namespace cuwhy::explain {

// What is wrong with one side's launches.
struct LaunchFailure {
  model::Finding finding;  // its summary does not name the side
  std::string kernel;      // demangled; empty if it is not known
  double count = 0;
  bool fault = false;
  bool recovered = false;  // the kernel was launched after its last failure, and ran
};
std::vector<LaunchFailure> launch_failures(const SideView& side);

struct WorkCheck {
  struct Fault {
    model::Finding finding;
    std::vector<size_t> groups;  // whose change in time it accounts for
    bool fatal = false;          // the program stopped early, so there is no time to share out
  };
  std::vector<Fault> faults;
  std::vector<std::string> notes;
  model::Work work = model::Work::unchecked;
  std::string summary;
};

// Whether its code, its shape, its launches or its time changed.
bool needs_checking(const Comparison& comparison, const KernelGroup& group, double threshold);

WorkCheck check_work(const Comparison& comparison, double threshold);

}  // namespace cuwhy::explain
