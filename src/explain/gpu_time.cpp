#include "explain/gpu_time.h"

#include <tuple>

#include "explain/under_way.h"
#include "model/windows.h"

namespace cuwhy::explain {

GpuCost& GpuCost::operator+=(const GpuCost& other) {
  count += other.count;
  bytes += other.bytes;
  time += other.time;
  shared += other.shared;
  return *this;
}

// One sweep. `credit` is what an operation that had run since the beginning would have been given, so each
// operation's share is the credit at its end less the credit at its start.
std::vector<GpuCost> gpu_costs(const model::Run& run) {
  const model::Windows span(run.windows);
  model::Windows::Cursor in_span(span);
  std::vector<GpuCost> costs(run.op_types.size());
  using Running = std::tuple<model::Ns, uint32_t, double>;  // end, type, credit at the start
  UnderWay<Running> running;
  model::Ns now = 0;
  double credit = 0;
  const auto advance = [&](model::Ns until) {
    while (!running.empty()) {
      const auto& [end, type, at_start] = running.first();
      const model::Ns next = std::min(end, until);
      credit += static_cast<double>(next - now) / running.size();
      now = next;
      if (end > until) break;
      costs[type].shared += credit - at_start;
      running.end_first();
    }
    now = until;
  };
  for (size_t index = 0; const model::Op& op : run.ops) {
    const double count = run.repeats.empty() ? 1 : run.repeats[index++];
    const model::Ns start = in_span.covered_until(op.start);
    const model::Ns end = in_span.covered_until(op.end);
    if (start == end && in_span.overlap(op.start, op.start + 1) == 0) continue;
    advance(start);
    costs[op.type] +=
        {.count = count, .bytes = static_cast<double>(op.bytes), .time = static_cast<double>(end - start)};
    running.begin(end, op.type, credit);
  }
  advance(span.total());
  return costs;
}

}  // namespace cuwhy::explain
