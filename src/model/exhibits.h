// The evidence that a page or a trace shows beside a report. It is bulky, so it is gathered only on request.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "model/code_diff.h"
#include "model/replay_report.h"
#include "model/run.h"

namespace cuwhy::model {

struct Timeline {
  size_t side = 0;
  std::shared_ptr<const Run> run;
  std::vector<Window> steps;  // that a framework marked
};

struct CodeLine {
  uint32_t offset = 0;
  std::string text;
  std::string source;        // "solver.cu:12"
  uint64_t warps = 0;        // that executed it in one launch, if they were counted
  double stall_share = 0;    // of all the launch's samples
  std::string stall_reason;  // the commonest here
};

// Of a kernel and its counterpart, as (before, after). A kernel that stands alone is `after`.
struct KernelExhibit {
  std::vector<CounterRow> counters;
  std::array<std::vector<CodeLine>, 2> code;
  std::vector<AlignedRow> rows;  // if both have code
  bool code_left_out = false;    // there was no room for it
};

}  // namespace cuwhy::model
