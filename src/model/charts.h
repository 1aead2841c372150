// What a page's charts show. Like the exhibits, it is gathered only on request. Pairs are (before, after), and a side
// that stands alone is `after`.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/finding.h"

namespace cuwhy::model {

// The steps of one side's timed runs.
struct StepTimes {
  // From one mark to the next: one step, or several with their mean time.
  struct Interval {
    double first = 0, last = 0, time = 0;
    bool slow = false;
  };
  std::vector<std::vector<Interval>> runs;
  double first_timed = 0, last_timed = 0;  // the steps before these are warm-up
};

// A line of the user's source, with its counterpart. The number is 0 on a side that lacks it.
struct PairedLine {
  std::string file, function;
  std::array<uint32_t, 2> number{};
  std::array<std::string, 2> text;
  std::array<double, 2> time{};  // of what it launches or waits for; in a kernel, by its share of the PC samples
  std::array<double, 2> idle{};  // the part of `time` in which the GPU is idle
};

// What one call path spends on one kernel or kind of copy, or keeps the GPU idle for in one CUDA call.
struct PathCost {
  enum class Kind { operation, idle_in_call, other_idle, rest };

  Kind kind = Kind::operation;
  std::vector<std::string> functions;  // outermost first
  std::vector<size_t> lines;           // of Charts::lines: the user's, then one in a package
  std::string layer, operation;
  Direction direction = Direction::unknown;
  OpKind op_kind = OpKind::kernel;
  std::string name;  // of the kernel, or the call
  std::array<double, 2> time{}, count{};
};

struct KernelSource {
  std::string kernel;
  std::vector<PairedLine> lines;
};

// One traced step of each side.
struct TypicalStep {
  struct Label {
    OpKind kind = OpKind::kernel;
    std::string name;  // of a kernel, or of the call in which the GPU is idle
    std::optional<Location> location;
  };
  struct Launch {
    Ns start = 0, end = 0;  // from the step's start
    uint32_t label = 0, stream = 0;
    int32_t partner = -1;  // among the other side's launches
    int32_t stretch = -1;
  };
  // Launches that only one side makes or that take another time, or else a gap of another length.
  struct Stretch {
    std::array<Window, 2> windows;
    std::array<Ns, 2> time{};
    bool idle = false;
    uint32_t call = kNone;  // the label of the call that the host is in meanwhile
  };

  std::vector<Label> labels;
  std::array<std::vector<Launch>, 2> launches;  // as they were issued
  std::array<Ns, 2> length{};
  std::array<size_t, 2> number{};
  std::vector<Stretch> stretches;
};

struct Charts {
  std::vector<StepTimes> step_times;  // one for each side
  std::optional<TypicalStep> typical_step;
  bool per_step = false;  // the times below are for one step, and otherwise for all that was traced
  std::vector<PathCost> costs;
  std::vector<PairedLine> lines;
  std::vector<KernelSource> kernel_sources;
};

}  // namespace cuwhy::model
