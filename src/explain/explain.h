// From evidence to a report. Everything here is a pure function: it starts no process and needs no GPU.
#pragma once

#include "explain/analysis.h"
#include "explain/work/work.h"
#include "model/recording.h"
#include "model/report.h"

namespace cuwhy::explain {

// What other profilers' files add to a comparison, or keep it from saying.
struct Caveats {
  std::vector<LaunchFailure> failures;
  bool times_compare = true;
  model::Statements notes;
};

model::Report compare(const Analysis& analysis, const Caveats& caveats = {});

model::Overview overview(const model::Recording& recording);

// For the stopping rule, which asks between runs.

// A NaN that the program prints does not count, since a replay may yet find the kernel that made it. Nor does a
// missing kernel until its stretch has been replayed, which may show that it was needless.
bool work_differs(const model::Recording& recording);
// Whether every kernel keeps its code, shape and count, and is far from a change in time that would get it replayed.
bool kernels_stand_still(const model::Recording& recording);

// The code that an explanation wants disassembled, what matters most first: of two sides, each kernel that changed;
// of one side, its kernels, since it is not yet known which will change.
using CodePairs = std::vector<std::pair<model::KernelCode, model::KernelCode>>;
CodePairs changed_code(const model::Recording& recording);
CodePairs changed_code(const Comparison& comparison);
std::vector<model::KernelCode> costliest_code(const model::Side& side);

// The launches that are yet to be captured, those that matter most first. Each experiment has only its symbols,
// launches and times.
struct WantedExperiment {
  model::Experiment experiment;
  bool timed = false;    // a claim waits for its proof; otherwise only its work needs checking
  bool counted = false;  // counters may name the mechanism
};
// With `provisional`, a change that is not yet settled is taken at its word.
std::vector<WantedExperiment> wanted_experiments(const Analysis& analysis, bool provisional = false);

// The stretches that are yet to be captured, in the program's order.
struct WantedStretch {
  std::array<std::vector<std::string>, 2> symbols;
  std::vector<std::array<model::StretchPattern, 2>> occurrences;
  std::array<std::vector<std::string>, 2> code_to_read;  // kernels whose types only their instructions tell
  bool repeat = false;                                   // it differs, and each side is to be compared with itself
};
std::vector<WantedStretch> wanted_stretches(const Analysis& analysis);

// Of one side: the earliest launch that takes the kernel's typical time. Both halves of the experiment name it.
std::optional<model::Experiment> typical_launch(const SideView& side, const std::string& symbol);

// Two kernels of a one-sided recording as a recording of their own, which compares their time for a launch.
model::Recording kernels_as_sides(const model::Recording& recording, const model::HandPair& pair);

}  // namespace cuwhy::explain
