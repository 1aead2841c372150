#pragma once

#include <string>
#include <vector>

#include "model/code.h"
#include "model/code_study.h"
#include "model/experiment.h"
#include "model/intervention.h"
#include "model/listing.h"
#include "model/occupancy.h"
#include "model/profile_run.h"
#include "model/run.h"
#include "model/stretch.h"

namespace cuwhy::model {

constexpr double kDefaultThreshold = 0.02;

// What a verdict is about. `automatic` leaves that to the rule in docs/verdict.md.
enum class Measure { automatic, step, span };

// As a marker, it stands for the launch of any graph.
constexpr std::string_view kGraphMarker = "[graph]";

// A line of the user's source, as it was when the side ran.
struct SourceLine {
  std::string file;
  uint32_t line = 0;
  std::string text;
};

// All the runs of one command.
struct Side {
  std::string command;
  std::string marker;  // the symbol of the kernel whose launches time its steps, if it has any
  std::vector<Run> runs;
  std::vector<KernelCode> code;          // of the kernels that were launched; one symbol may have several versions
  std::vector<Listing> listings;         // of those that matter
  std::vector<SourceLine> sources;       // those that its stacks and listings name, by file and line
  std::map<Shape, Occupancy> occupancy;  // worked out on opening, and not saved
  std::optional<ProfileFacts> profile;   // of its first run, if another profiler made them

  std::vector<const Run*> runs_of(Pass pass) const;
  std::string_view source_of(const Frame& frame) const;  // empty if it is not known
  const Run* detail() const;                             // or null
  // The timeline runs, or failing those the detail run.
  std::vector<const Run*> traced_runs() const;
};

// What `record` (one side) and `run` (two) keep, and all that an explanation is made from.
struct Recording {
  std::vector<Side> sides;
  bool paired = false;  // the n-th runs of a pass on the two sides were made back to back
  std::string range;    // the NVTX range that the spans are narrowed to
  double threshold = kDefaultThreshold;
  Measure measure = Measure::automatic;
  std::string bound;  // the option that ended the runs before the verdict was settled, if one did
  std::vector<HandPair> pairs;
  std::vector<Experiment> experiments;
  std::vector<Stretch> stretches;
  std::vector<Intervention> interventions;
  bool of_callables = false;  // `cuwhy.compare` made it, and the work is judged by what they return
  std::vector<Returned> returned;
  PrintedComparison printed;  // as it was found before any redaction; explain::compare_printed() reads it
  CodeStudies studies;        // worked out on opening, and not saved
};

// Takes out what may be private: commands, what they printed, paths and kernel code.
void redact(Recording& recording);

}  // namespace cuwhy::model
