#include "explain/side_view.h"

#include <algorithm>
#include <cmath>

#include "model/names.h"
#include "model/windows.h"
#include "stats/ratio.h"

namespace cuwhy::explain {
namespace {

using Kernels = std::map<std::string, KernelView>;

GpuCost weighted(const GpuCost& cost, double weight) {
  return {cost.count * weight, cost.bytes * weight, cost.time * weight, cost.shared * weight};
}

// Kernels are known by their demangled names: the symbols of those in anonymous namespaces change with every build.
void add_kernel(Kernels& kernels, const model::OpType& type, const GpuCost& cost, size_t run, size_t runs) {
  const std::string name = model::demangle(type.symbol);
  KernelView& kernel = kernels[name];
  const GpuCost part = weighted(cost, 1.0 / runs);
  kernel.name = name;
  kernel.symbol = type.symbol;
  kernel.cost += part;
  kernel.shapes[type.shape] += part;
  kernel.threads += part.count * type.shape.threads();
  if (type.in_graph) kernel.in_graphs += part.count;
  kernel.times.resize(runs);
  kernel.times[run] += cost.time;
}

std::vector<KernelView*> kernels_by_type(Kernels& kernels, const model::Run& run) {
  std::vector<KernelView*> found;
  for (const model::OpType& type : run.op_types) {
    const auto kernel = type.kind == model::OpKind::kernel ? kernels.find(model::demangle(type.symbol)) : kernels.end();
    found.push_back(kernel != kernels.end() ? &kernel->second : nullptr);
  }
  return found;
}

// Counts which kernels run just before one kernel.
class Forerunners {
 public:
  void add(const KernelView* previous) {
    if (counts_.empty() || previous != latest_->first) latest_ = counts_.try_emplace(previous).first;
    if (++latest_->second > most_) std::tie(usual_, most_) = *latest_;
  }
  const KernelView* usual() const { return usual_; }

 private:
  std::map<const KernelView*, size_t> counts_;
  std::map<const KernelView*, size_t>::iterator latest_;
  const KernelView* usual_ = nullptr;
  size_t most_ = 0;
};

void find_order_and_streams(SideView& view, const model::Run& run) {
  const std::vector<KernelView*> by_type = kernels_by_type(view.kernels, run);
  std::map<KernelView*, Forerunners> by_kernel;
  std::vector<Forerunners*> forerunners;
  forerunners.reserve(by_type.size());
  for (KernelView* kernel : by_type) forerunners.push_back(&by_kernel[kernel]);
  std::set<uint32_t> streams;
  const KernelView* previous = nullptr;
  for (const model::Op& op : run.ops) {
    streams.insert(op.stream);
    const KernelView* kernel = by_type[op.type];
    if (kernel != nullptr && kernel != previous) forerunners[op.type]->add(std::exchange(previous, kernel));
  }
  for (const auto& [kernel, before] : by_kernel) {
    if (before.usual() != nullptr) kernel->follows = before.usual()->name;
  }
  view.streams = streams.size();
}

void find_fault_times(Kernels& kernels, const model::Run& run) {
  std::vector<model::Window> phases;
  for (const model::Phase& phase : run.phases) {
    if (phase.kind == model::PhaseKind::gpu_page_faults) phases.push_back({phase.start, phase.end});
  }
  if (phases.empty()) return;
  const model::Windows faults = model::Windows(std::move(phases)).within(model::Windows(run.windows));
  const std::vector<KernelView*> by_type = kernels_by_type(kernels, run);
  for (const model::Op& op : run.ops) {
    if (by_type[op.type] != nullptr) by_type[op.type]->fault_time += faults.overlap(op.start, op.end);
  }
}

void attach_code(Kernels& kernels, const model::Side& side) {
  for (const model::KernelCode& code : side.code) {
    if (const auto kernel = kernels.find(model::demangle(code.symbol)); kernel != kernels.end())
      kernel->second.code.push_back(&code);
  }
  for (auto& [name, kernel] : kernels) {
    if (const auto known = side.occupancy.find(kernel.shape()); known != side.occupancy.end())
      kernel.occupancy = known->second;
  }
}

void find_libraries(SideView& view) {
  for (auto& [name, kernel] : view.kernels) kernel.library = model::library_of_kernel(name);
  if (view.detail == nullptr) return;
  for (const model::Site& site : view.detail->sites) {
    const auto kernel = site.kernel.empty() ? view.kernels.end() : view.kernels.find(model::demangle(site.kernel));
    if (kernel == view.kernels.end() || site.stack == model::kNone) continue;
    // Who launched it says more than its name: cuDNN and cuBLAS share kernels. Triton launches the user's own.
    const std::string_view library = view.callers.library(site.stack);
    if (!library.empty() && library != "Triton") kernel->second.library = library;
  }
}

}  // namespace

const model::Shape& KernelView::shape() const {
  return std::ranges::max_element(shapes, {}, [](const auto& entry) { return entry.second.time; })->first;
}

std::set<uint64_t> KernelView::identities() const {
  std::set<uint64_t> found;
  for (const model::KernelCode* version : code) found.insert(version->identity);
  return found;
}

model::KernelTotal KernelView::total() const {
  model::KernelTotal result{
      name,         symbol,   static_cast<uint64_t>(std::llround(cost.count)), std::llround(cost.time), shape(),
      std::nullopt, occupancy};
  // Of several versions under one name, a launch tells only its register count.
  const auto version = std::ranges::find(code, result.shape.registers, &model::KernelCode::registers);
  if (!code.empty()) result.code = **(version != code.end() ? version : code.begin());
  return result;
}

SideView::SideView(const model::Side& evidence)
    : side(evidence), detail(side.detail()), traced(side.traced_runs()), spans(clock_spans(side)), callers(detail) {
  span = stats::typical(spans);
  for (size_t index = 0; index < traced.size(); ++index) {
    const model::Run& run = *traced[index];
    const std::vector<GpuCost> costs = gpu_costs(run);
    for (size_t i = 0; i < costs.size(); ++i) {
      const model::OpType& type = run.op_types[i];
      const GpuCost part = weighted(costs[i], 1.0 / traced.size());
      if (part.count == 0) continue;
      gpu += part;
      if (type.kind == model::OpKind::kernel) {
        add_kernel(kernels, type, costs[i], index, traced.size());
        continue;
      }
      copies[type.kind].cost += part;
      if (type.source == model::Memory::pageable || type.target == model::Memory::pageable)
        copies[type.kind].pageable += part;
    }
    idle += static_cast<double>(run.span) / traced.size();
  }
  idle -= gpu.shared;
  if (!traced.empty()) find_order_and_streams(*this, *traced[0]);
  attach_code(kernels, side);
  find_libraries(*this);
  if (detail == nullptr) return;
  host = host_time(*detail);
  find_fault_times(kernels, *detail);
  // A site that allocates in a loop holds one buffer at a time as likely as not.
  for (const model::Allocations& made : detail->allocations)
    allocated_bytes += 1.0 * made.bytes / std::max<uint64_t>(made.count, 1);
}

std::vector<KernelName> SideView::kernel_names() const {
  std::vector<KernelName> names;
  names.reserve(kernels.size());
  for (const auto& [name, kernel] : kernels) names.push_back({name, kernel.symbol});
  return names;
}

CopyView SideView::copy(model::OpKind kind) const {
  const auto found = copies.find(kind);
  return found != copies.end() ? found->second : CopyView{};
}

const model::Device* SideView::device() const {
  return traced.empty() || traced[0]->devices.empty() ? nullptr : traced[0]->devices.data();
}

bool SideView::saw_everything() const {
  if (side.profile && !side.profile->shows_every_kernel) return false;
  return !traced.empty() && std::ranges::all_of(side.runs, [](const model::Run& run) {
    return run.pass == model::Pass::clock || (run.saw_everything() && run.exit_status == 0);
  });
}

model::SideSummary SideView::summary() const {
  std::vector<double> process_times;
  for (const model::Run* run : side.runs_of(model::Pass::clock)) process_times.push_back(run->process_time);
  model::SideSummary result{side.command, span, stats::typical(process_times), spans};
  for (const model::Device& each : (traced.empty() ? side.runs[0] : *traced[0]).devices)
    result.devices.push_back(each.name);
  return result;
}

std::vector<double> clock_spans(const model::Side& side) {
  std::vector<double> spans;
  for (const model::Run* run : side.runs_of(model::Pass::clock)) spans.push_back(run->span);
  return spans;
}

std::vector<model::KernelTotal> kernel_totals(const model::Side& side, const model::Run& run) {
  Kernels kernels;
  const std::vector<GpuCost> costs = gpu_costs(run);
  for (size_t i = 0; i < costs.size(); ++i) {
    if (run.op_types[i].kind == model::OpKind::kernel && costs[i].count > 0)
      add_kernel(kernels, run.op_types[i], costs[i], 0, 1);
  }
  attach_code(kernels, side);
  std::vector<model::KernelTotal> totals;
  for (const auto& [name, kernel] : kernels) totals.push_back(kernel.total());
  std::ranges::stable_sort(totals, std::greater(), &model::KernelTotal::total);
  return totals;
}

}  // namespace cuwhy::explain
