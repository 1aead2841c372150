// One side's runs, summed up.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "explain/callers.h"
#include "explain/focus.h"
#include "explain/gpu_time.h"
#include "explain/host_time.h"
#include "model/recording.h"
#include "model/report.h"

namespace cuwhy::explain {

// Costs are means over the side's traced runs.
struct KernelView {
  std::string name, symbol;
  GpuCost cost;
  std::vector<double> times;  // its total in each run
  std::map<model::Shape, GpuCost> shapes;
  double threads = 0;     // over all launches
  double in_graphs = 0;   // launches
  double fault_time = 0;  // while it ran and managed memory faulted, in the detail run
  std::vector<const model::KernelCode*> code;
  std::optional<model::Occupancy> occupancy;  // in its usual shape
  std::string library;                        // that owns or launches it, if any
  std::string follows;                        // the kernel that most often runs just before it

  const model::Shape& shape() const;  // the one that it spends most time in
  std::set<uint64_t> identities() const;
  model::KernelTotal total() const;
};

struct CopyView {
  GpuCost cost;
  GpuCost pageable;  // the part whose host memory is not pinned
};

struct SideView {
  explicit SideView(const model::Side& evidence);

  const model::Side& side;
  const model::Run* detail;  // or null
  std::vector<const model::Run*> traced;
  std::vector<double> spans;  // of the clock runs
  double span = 0;

  std::map<std::string, KernelView> kernels;  // by name
  std::map<model::OpKind, CopyView> copies;
  GpuCost gpu;      // all operations: `shared` is the busy time
  double idle = 0;  // in the traced runs
  size_t streams = 0;
  double allocated_bytes = 0;

  HostTime host;
  Callers callers;

  std::vector<KernelName> kernel_names() const;
  CopyView copy(model::OpKind kind) const;
  const model::Device* device() const;  // the first that it used, or null
  bool saw_everything() const;
  model::SideSummary summary() const;
};

std::vector<double> clock_spans(const model::Side& side);

// The kernels of one of a side's runs, costliest first.
std::vector<model::KernelTotal> kernel_totals(const model::Side& side, const model::Run& run);

}  // namespace cuwhy::explain
