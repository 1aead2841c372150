#pragma once

// Lines up the two sides' launches. Those that both make alike are anchors, and what lies between them is a stretch.

#include <set>

#include "explain/comparison.h"
#include "explain/steps/search.h"

namespace cuwhy::explain {

constexpr size_t kLongestStretch = 64;  // that is replayed

struct FoundStretch {
  std::array<std::vector<std::string>, 2> symbols;
  std::array<std::vector<const KernelView*>, 2> kernels;  // each once, in their order
  std::array<std::vector<uint32_t>, 2> sites;             // likewise
  std::set<size_t> groups;
  std::set<std::string> declared_types;  // of the tensors that its operators, and the next one, are given
  bool only_recounted = false;           // the same kernels in the same shapes, launched another number of times
  bool reordered = false;                // a launch moved from one end of it towards the other
  bool autotuned = false;                // both sides tried these kernels of a library, and each picked others
  bool in_graph = false;
  size_t position = 0;                                            // how many anchors come before it
  std::vector<std::array<model::StretchPattern, 2>> occurrences;  // the first, and the second if there is one

  size_t length() const { return std::max(symbols[0].size(), symbols[1].size()); }
};

// The ends of a step count as anchors, which holds only if one side's step does the job of the other's.
enum class StepCounts { as_many, unknown, other };

struct FoundStretches {
  StepCounts step_counts = StepCounts::as_many;
  std::vector<FoundStretch> all;  // each once, in the program's order
  std::set<size_t> elsewhere;     // groups that also changed outside them, one launch for another
};

// Within the steps, or without any in the whole traces. Empty if the sides make like launches in the same order.
FoundStretches find_stretches(const Comparison& comparison, const FoundSteps& steps);

// Whether one of its launches can be replayed with the other side's code.
bool has_like_launches(const KernelGroup& group);

}  // namespace cuwhy::explain
