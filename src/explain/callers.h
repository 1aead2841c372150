// Reads call stacks for a report.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/run.h"

namespace cuwhy::explain {

class Callers {
 public:
  explicit Callers(const model::Run* run);  // null: a side with no detail run

  // The frames that the program's author wrote, innermost first.
  std::vector<const model::Frame*> own_frames(uint32_t stack) const;

  // The innermost own function that was not inlined, or nothing. It identifies a caller across the two sides.
  std::string function(uint32_t stack) const;

  // The CUDA library that the innermost frame belongs to, the C library aside. Empty for any other code.
  std::string_view library(uint32_t stack) const;

 private:
  const model::Run* run_;
  std::set<std::string> kernel_stubs_;  // a kernel's host stub has its name
};

// "load (io.cpp:12), from main (app.cu:25)". Empty without frames.
std::string describe(const std::vector<const model::Frame*>& frames);

}  // namespace cuwhy::explain
