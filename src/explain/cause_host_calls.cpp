// The host.* causes that lie in CUDA calls: waits, allocation, graphs, streams and slow calls.
#include <fmt/core.h>

#include "explain/causes.h"

namespace cuwhy::explain {
namespace {

std::string more_or_less(double time) { return time > 0 ? "more" : "less"; }

double launches_in_graphs(const SideView& side) {
  double count = 0;
  for (const auto& [name, kernel] : side.kernels) count += kernel.in_graphs;
  return count;
}

}  // namespace

void explain_graphs(const Comparison& comparison, Shares& shares, Findings& findings) {
  const auto single = [](const SideView& side) { return side.host[{Doing::launch}].calls; };
  const double before = launches_in_graphs(comparison.before);
  const double after = launches_in_graphs(comparison.after);
  model::Finding finding{.cause = "host.graph", .time = take(shares.host[{Doing::graph}])};
  const double more_single = single(comparison.after) - single(comparison.before);
  if (spread(before, after) >= kOtherCount && same_sign(more_single, before - after)) {
    finding.time += take(shares.host[{Doing::launch}]) + take(shares.idle);
    take_groups(comparison, shares, finding, [](const KernelGroup& group) {
      return group.unchanged() && spread(group.before().in_graphs, group.after().in_graphs) >= kOtherCount;
    });
    finding.summary = after < before ? "Kernels are launched one by one, no longer replayed in a graph"
                                     : "Kernels are replayed in a graph, no longer launched one by one";
    finding.details = {fmt::format("Kernels run from graphs: {}. Single launches: {}.", count_change(before, after),
                                   count_change(single(comparison.before), single(comparison.after)))};
    finding.next = "capture the step once, and replay it with cudaGraphLaunch.";
  } else {
    const HostCost first = comparison.before.host[{Doing::graph}];
    const HostCost second = comparison.after.host[{Doing::graph}];
    // A graph that is captured anew for each step has its kernels launched into it each time.
    if (after > 0 && before > 0 && spread(first.calls, second.calls) >= kOtherCount &&
        spread(comparison.before.gpu.count, comparison.after.gpu.count) < kOtherCount) {
      finding.time += take_if_along(shares.host[{Doing::launch}], finding.time);
    }
    finding.summary = fmt::format("Building and launching graphs takes {} time: {}", more_or_less(finding.time),
                                  time_change(first.time, second.time));
    finding.details = {fmt::format("Graph calls: {}.", count_change(first.calls, second.calls))};
    finding.next = "instantiate each graph once, and change it with cudaGraphExecUpdate.";
  }
  name_caller(comparison, {{Doing::launch}, {Doing::graph}}, finding);
  findings.push_back(finding);
}

void explain_overlap(const Comparison& comparison, Shares& shares, Findings& findings) {
  const auto concurrency = [](const SideView& side) {
    return side.gpu.shared > 0 ? side.gpu.time / side.gpu.shared : 1;
  };
  const double before = concurrency(comparison.before);
  const double after = concurrency(comparison.after);
  if (spread(before, after) < 1.02 || !same_sign(shares.overlap, before - after)) return;
  model::Finding finding{.cause = "host.overlap", .time = take(shares.overlap)};
  // Serialised operations also pause between one another.
  finding.time += take_if_along(shares.idle, finding.time);
  finding.summary = fmt::format("GPU work overlaps {}: {:.1f} -> {:.1f} operations at a time",
                                more_or_less(-finding.time), before, after);
  finding.details = {fmt::format("Streams in use: {}. The operations' own time: {}.",
                                 count_change(comparison.before.streams, comparison.after.streams),
                                 time_change(comparison.before.gpu.time, comparison.after.gpu.time))};
  finding.next = "give independent work its own streams, and keep the default stream and waits from between them.";
  findings.push_back(finding);
}

void explain_allocation(const Comparison& comparison, Shares& shares, Findings& findings) {
  const Account account{Doing::allocation};
  const HostCost before = comparison.before.host[account];
  const HostCost after = comparison.after.host[account];
  model::Finding finding{.cause = "host.allocation", .time = take(shares.host[account])};
  finding.summary = spread(before.calls, after.calls) >= kOtherCount
                        ? fmt::format("Memory is allocated and freed {} often: {} calls", more_or_less(finding.time),
                                      count_change(before.calls, after.calls))
                        : fmt::format("Allocating and freeing memory takes {} time", more_or_less(finding.time));
  finding.details = {
      fmt::format("The GPU idles for {} during them, with tracing on.", time_change(before.exposed, after.exposed))};
  finding.next = "allocate once and reuse the memory, or use cudaMallocAsync.";
  name_caller(comparison, {account}, finding);
  findings.push_back(finding);
}

void explain_waits(const Comparison& comparison, Shares& shares, Findings& findings) {
  std::vector<Account> accounts{{Doing::wait}};
  model::Finding finding{.cause = "host.sync", .time = take(shares.host[accounts[0]])};
  std::array<double, 2> waits{comparison.before.host[accounts[0]].waits, comparison.after.host[accounts[0]].waits};
  double most_by_copies = 0;
  for (auto& [account, share] : shares.host) {
    const double before = comparison.before.host[account].waits;
    const double after = comparison.after.host[account].waits;
    if (account.doing != Doing::copy || spread(before, after) < kOtherCount) continue;
    finding.time += take(share);  // copies that have become blocking
    accounts.push_back(account);
    // A copy and the wait that follows it are one stop.
    if (std::abs(after - before) > std::max(most_by_copies, 2 * std::abs(waits[kAfter] - waits[kBefore]))) {
      most_by_copies = std::abs(after - before);
      waits = {waits[kBefore] + before, waits[kAfter] + after};
    }
  }
  finding.summary = spread(waits[kBefore], waits[kAfter]) >= kOtherCount
                        ? fmt::format("The host waits for the GPU {} often: {} times", more_or_less(finding.time),
                                      count_change(waits[kBefore], waits[kAfter]))
                        : fmt::format("The host's waits leave the GPU idle for {} time", more_or_less(finding.time));
  finding.details = {"Each wait empties the GPU, which then idles until the next work arrives."};
  finding.next = "wait only where the host needs a result, and read results back in batches.";
  name_caller(comparison, accounts, finding);
  findings.push_back(finding);
}

void explain_slow_calls(const Comparison& comparison, Shares& shares, Findings& findings) {
  // One finding for each direction, which leads with its costliest function.
  for (const double direction : {1.0, -1.0}) {
    std::vector<std::pair<double, Account>> calls;
    model::Finding finding{.cause = "host.api"};
    for (auto& [account, share] : shares.host) {
      if ((account.doing != Doing::other_call && account.doing != Doing::launch) || !same_sign(share, direction))
        continue;
      calls.emplace_back(std::abs(share), account);
      finding.time += take(share);
    }
    if (calls.empty()) continue;
    const Account top = std::ranges::max(calls).second;
    const HostCost before = comparison.before.host[top];
    const HostCost after = comparison.after.host[top];
    const bool launches = top.doing == Doing::launch;
    finding.summary = fmt::format("{} takes {} of the host's time: {}", launches ? "Launching kernels" : top.api,
                                  more_or_less(direction), time_change(before.time, after.time));
    const HostCost& dearer = direction > 0 ? after : before;
    finding.details = {fmt::format("Calls: {}, of {} each, with tracing on.", count_change(before.calls, after.calls),
                                   duration(dearer.time / std::max(dearer.calls, 1.0)))};
    finding.next = launches ? "look for large arguments, or for another thread or tool that holds the driver."
                            : "make the call once, outside the loop, and keep its result.";
    name_caller(comparison, {top}, finding);
    findings.push_back(finding);
  }
}

}  // namespace cuwhy::explain
