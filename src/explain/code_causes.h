#pragma once

#include <string>
#include <vector>

#include "model/code.h"
#include "model/code_diff.h"

namespace cuwhy::explain {

struct CodeCause {
  std::string cause;    // "code.local-memory"
  double cost = 0;      // the estimated change in the kernel's time, as a natural-log ratio: positive is slower
  std::string summary;  // follows the kernel's name: "spills to local memory in its loop"
  std::vector<std::string> details;
  std::string next;
};

// The root causes that a change of machine code suggests, of either sign, the largest first. Without `diff` they rest
// on resources alone.
std::vector<CodeCause> code_causes(const model::KernelCode& before, const model::KernelCode& after,
                                   const model::CodeDiff* diff);

}  // namespace cuwhy::explain
