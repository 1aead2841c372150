#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/code_diff.h"

namespace cuwhy::model {

// A line of a listing, or of two aligned ones. A side's text is empty where only the other has the instruction.
struct SassLine {
  std::string before, after;
  std::string source;  // "solver.cu:12"
  bool differs = false;
};

// What the disassembly says of two versions of a kernel.
struct CodeStudy {
  CodeDiff diff;
  bool same_ptx = false;       // both have PTX, and it is the same
  std::vector<SassLine> sass;  // only if it was asked for
};

// By the identities of the two versions.
using CodeStudies = std::map<std::pair<uint64_t, uint64_t>, CodeStudy>;

// Two kernels that the user says correspond, each by its name or symbol.
struct HandPair {
  std::string before, after;
};

}  // namespace cuwhy::model
