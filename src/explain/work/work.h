// Did both sides do the same work?
#pragma once

#include "explain/comparison.h"
#include "explain/steps/search.h"

namespace cuwhy::explain {

// What is wrong with one side's launches.
struct LaunchFailure {
  model::Finding finding;
  std::string kernel;  // demangled; empty if it is not known
  double count = 0;
  bool fault = false;
  bool recovered = false;  // the kernel was launched after its last failure, and ran
};
std::vector<LaunchFailure> launch_failures(const SideView& side, size_t side_index);

struct Fault {
  model::Finding finding;
  std::vector<size_t> groups;  // whose change in time it accounts for
  bool fatal = false;          // the program stopped early, so there is no time to share out
};

struct WorkCheck {
  std::vector<Fault> faults;
  model::Statements notes;
  model::Work work = model::Work::unchecked;
  model::Statement summary;
};

// Whether its code, its shape, its launches or its time changed.
bool needs_checking(const Comparison& comparison, const KernelGroup& group);
// `reported`: failures that another profiler's files show, each with its broken side.
WorkCheck check_work(const Comparison& comparison, std::span<const LaunchFailure> reported = {},
                     const FoundSteps& steps = {});

}  // namespace cuwhy::explain
