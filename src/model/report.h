// What an explanation says, ready to be presented.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/code.h"
#include "model/code_study.h"
#include "model/exhibits.h"
#include "model/finding.h"
#include "model/occupancy.h"
#include "model/replay_report.h"
#include "model/run.h"

namespace cuwhy::model {

struct Charts;  // model/charts.h

enum class Verdict { same, faster, slower, different_work, inconclusive };
enum class Work { same, different, unchecked };

constexpr std::array<std::string_view, 5> kVerdictNames{"same", "faster", "slower", "different-work", "inconclusive"};
constexpr std::string_view name_of(Verdict verdict) { return kVerdictNames.at(static_cast<size_t>(verdict)); }
constexpr std::string_view name_of(Work work) {
  return std::array{"same", "different", "unchecked"}.at(static_cast<size_t>(work));
}
constexpr std::string_view name_of(Pass pass) {
  return std::array{"clock", "timeline", "detail"}.at(static_cast<size_t>(pass));
}

// after / before
struct Ratio {
  double estimate = 1;
  std::optional<double> low, high;
};

struct KernelTotal {
  std::string name, symbol;
  uint64_t calls = 0;
  Ns total = 0;
  Shape shape;  // the one that it spent most time in
  std::optional<KernelCode> code;
  std::optional<Occupancy> occupancy;
  std::shared_ptr<const KernelExhibit> exhibit;  // in a row, the last kernel has that of both
};

// A kernel and its counterpart. Where several replace several, their rows share a group.
struct KernelRow {
  std::optional<KernelTotal> before, after;
  uint32_t group = 0;
  std::optional<Ratio> ratio;  // of the group's total time
  std::string code;  // "identical", "reordered", "changed" or "unknown"; in binaries also "added" or "removed"
  bool same_ptx = false;
  std::vector<std::string> regions;  // what changed in each loop
  std::vector<SassLine> sass;
};

// What one operator, at one place and in one direction, costs on a side.
struct OperatorTotal {
  uint64_t calls = 0;
  Ns total = 0;                             // on the GPU
  std::vector<std::vector<Tensor>> shapes;  // its inputs, costliest first
};

struct OperatorRow {
  std::string name;
  Location location;
  std::optional<OperatorTotal> before, after;
};

// What a side repeats.
struct StepSummary {
  double time = 0, count = 0;
  std::vector<double> times, start_ups;  // one for each timed run
  std::optional<double> start_up;        // what comes before the steps, with what the first ones take beyond the rest
  size_t cycle = 1;                      // steps after which its rare work recurs
  bool named = false;                    // by a range or a profiler; otherwise cuwhy found it, and it begins with:
  std::string kernel;                    // empty for a copy or a wait
  std::optional<Location> location;
};

struct SideSummary {
  std::string command;
  double span = 0, process_time = 0;  // typical
  std::vector<double> spans;
  std::vector<std::string> devices;
  std::string format;            // of another profiler's file, which has no process time
  std::string measure = "span";  // or what stands in for it: "GPU time", "launch time" or "none"
  std::optional<StepSummary> step;
  bool stopped_early = false;
};

// One rank, over all that was traced.
struct RankTime {
  double work = 0, waiting = 0;  // the second is in collectives with its GPU otherwise idle, and the first is the rest
  double exposed = 0;            // in collectives, with no kernel computing beside them
  double in_collectives = 0;     // the time of its collective kernels,
  double late = 0;               // and the part of that in which another rank had not yet joined
  double awaited = 0;            // how long it kept each of the others waiting
  double bytes = 0;              // of the collectives whose size is known
};

struct RankRow {
  int32_t rank = 0;
  std::array<std::optional<RankTime>, 2> sides;
};

// Means over the ranks that take part.
struct CollectiveTotal {
  double calls = 0, bytes = 0, time = 0;
  std::optional<double> late;                      // if the ranks were lined up
  std::optional<double> bandwidth, bus_bandwidth;  // in bytes a second, as nccl-tests defines them
};

struct CollectiveRow {
  std::string name;
  uint32_t ranks = 0;  // in its group, if that is known
  std::array<std::optional<CollectiveTotal>, 2> sides;
};

struct Report {
  bool timed = true;  // false for binaries: there is then no ratio, span or share
  Verdict verdict = Verdict::inconclusive;
  Work work = Work::unchecked;
  Statement work_summary = state(Note::problem, "");  // so that an empty report can be written
  bool of_step = false;  // the verdict, the ratio and the findings' times are about one step
  Ratio ratio;
  std::optional<Ratio> step_ratio, span_ratio;
  double threshold = 0;
  bool paired = false;
  std::string range;
  std::optional<size_t> more_runs;  // that would settle an inconclusive verdict, on each side
  SideSummary before, after;
  std::vector<Finding> findings;
  std::optional<double> unexplained;
  std::vector<Finding> observations;
  Statements notes;
  std::vector<KernelRow> kernels;
  std::vector<OperatorRow> operators;
  std::vector<Timeline> timelines;
  std::vector<RankRow> ranks;
  std::optional<int32_t> slowest_rank;
  std::vector<CollectiveRow> collectives;
  std::shared_ptr<const Charts> charts;  // for a page

  // What the verdict is about, for `before` or `after`.
  double time_of(const SideSummary& side) const { return of_step && side.step ? side.step->time : side.span; }
  size_t runs_of(const SideSummary& side) const {
    return (of_step && side.step ? side.step->times : side.spans).size();
  }
  // What explained the change stays, as observations.
  void withdraw_verdict() {
    verdict = Verdict::inconclusive;
    unexplained.reset();
    for (Finding& finding : findings) finding.share.reset();
    observations.insert(observations.begin(), findings.begin(), findings.end());
    findings.clear();
  }
};

// What `show` says of a binary.
struct BinaryOverview {
  struct Kernel {
    KernelTotal facts;
    std::vector<std::string> regions;  // what each loop holds
    std::vector<SassLine> sass;
  };
  std::string name;
  std::vector<std::string> archs, ptx_archs;
  std::vector<Kernel> kernels;
  std::vector<Finding> findings;
  Statements notes;
};

// What `show` says of a recording.
struct Overview {
  struct TracedRun {
    size_t side = 0;
    Pass pass = Pass::timeline;
    Ns span = 0;
    std::vector<KernelTotal> kernels;  // costliest first
    std::map<std::string, RangeTotal> calls, ranges;
    std::vector<OperatorRow> operators;  // each stands as `after`
  };
  std::vector<SideSummary> sides;
  std::vector<TracedRun> runs;
  std::vector<RankRow> ranks;  // a single side stands as the second
  std::vector<CollectiveRow> collectives;
  std::vector<Finding> findings;
  Statements notes;
  std::vector<Timeline> timelines;
  std::shared_ptr<const Charts> charts;  // for a page
};

}  // namespace cuwhy::model
