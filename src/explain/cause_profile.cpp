// Causes that rest on what only another profiler's file shows, or that must allow for what it lacks.
#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "explain/causes.h"
#include "model/api.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// Whether one kernel, in the same shapes, takes much longer on the side that `direction` points to.
bool stalls_more(const KernelGroup& group, double direction) {
  return group.one_to_one() && group.same_shapes() && same_sign(group.launch_ratio() - 1, direction) &&
         spread(1, group.launch_ratio()) > 1.2;
}

void explain_remote_memory(const Comparison& comparison, double direction, Shares& shares, Findings& findings) {
  const double before = comparison.before.side.profile->remote_bytes;
  const double after = comparison.after.side.profile->remote_bytes;
  if (!same_sign(after - before, direction) || spread(before, after) < 2) return;
  model::Finding finding{.cause = "memory.placement", .evidence = model::Evidence::suspected};
  const auto groups =
      take_groups(comparison, shares, finding, [&](const KernelGroup& group) { return stalls_more(group, direction); });
  if (groups.empty()) return;
  finding.time += take_if_along(shares.copies[model::OpKind::on_device], direction);
  finding.summary = direction > 0 ? "Managed memory stays off the GPU, which reaches it over the bus"
                                  : "The GPU no longer reaches managed memory over the bus";
  finding.details = {fmt::format("Mapped remotely: {}.", size_change(before, after)), launch_times(*groups[0])};
  finding.next = "check cudaMemAdvise's preferred location, and prefetch to the GPU.";
  findings.push_back(finding);
}

// A timeline shows which kernels ran while pages moved. Totals show only that enough time went into moving them.
void explain_paging_time(const Comparison& comparison, double direction, Shares& shares, Findings& findings) {
  const model::ProfileFacts& before = *comparison.before.side.profile;
  const model::ProfileFacts& after = *comparison.after.side.profile;
  const std::array<double, 2> faults{1.0 * comparison.before.traced[0]->paging.gpu_faults,
                                     1.0 * comparison.after.traced[0]->paging.gpu_faults};
  const bool placed = before.depth == model::Depth::host_timeline;
  const auto concerned = [&](const KernelGroup& group) {
    if (!stalls_more(group, direction)) return false;
    const double change = group.cost[kAfter].time - group.cost[kBefore].time;
    return !placed || (group.after().fault_time - group.before().fault_time) / change > 0.1;
  };
  double change = 0;
  for (size_t i = 0; i < comparison.groups.size(); ++i)
    change += concerned(comparison.groups[i]) ? shares.groups[i] : 0;
  const auto more = [&](double first, double second) {
    return same_sign(second - first, direction) && spread(first, second) >= 1.5;
  };
  // A prefetch moves the same bytes in as much time, but in a few pieces and before the kernel needs them.
  const double covered = comparison.dearer(direction).side.profile->paging_time / std::abs(change);
  if (change == 0 ||
      (!placed && (covered < 0.1 || !(more(faults[0], faults[1]) || more(before.migrations, after.migrations)))))
    return;
  model::Finding finding{.cause = "memory.page-faults", .evidence = model::Evidence::suspected};
  const auto groups = take_groups(comparison, shares, finding, concerned);
  finding.summary = fmt::format("Kernels wait {} for managed memory to migrate", direction > 0 ? "longer" : "less");
  finding.details = {
      fmt::format("Migrations: {}.{} Their time: {}.", count_change(before.migrations, after.migrations),
                  faults[0] + faults[1] > 0 ? " GPU faults: " + count_change(faults[0], faults[1]) + "." : "",
                  time_change(before.paging_time, after.paging_time)),
      launch_times(*groups[0])};
  finding.next = "prefetch with cudaMemPrefetchAsync, and keep the host from touching the pages between kernels.";
  findings.push_back(finding);
}

// When threads and copied bytes grow together, the problem did. Host time that grows no faster follows from that.
void explain_problem_size(const Comparison& comparison, Shares& shares, Findings& findings) {
  const auto threads_ratio = [](const KernelGroup& group) { return group.threads[kAfter] / group.threads[kBefore]; };
  const auto follows = [](double size, double other) {
    const double power = std::log(other) / std::log(size);
    return power > 0.45 && power < 2.2;
  };
  const auto resized = [&](const KernelGroup& group) {
    return group.one_to_one() && spread(group.cost[kBefore].count, group.cost[kAfter].count) < kOtherCount &&
           spread(1, threads_ratio(group)) >= 1.5 && follows(threads_ratio(group), group.launch_ratio());
  };
  if (comparison.groups.empty() || !resized(comparison.groups[0])) return;
  const KernelGroup& top = comparison.groups[0];
  const double size = threads_ratio(top);
  const double bytes = comparison.after.gpu.bytes / comparison.before.gpu.bytes;
  if (!follows(size, bytes)) return;
  const double direction = size - 1;
  model::Finding finding{.cause = "launch.size", .kernel = top.after().name};
  take_groups(comparison, shares, finding, resized);
  for (auto& [kind, share] : shares.copies) {
    const GpuCost before = comparison.before.copy(kind).cost;
    const GpuCost after = comparison.after.copy(kind).cost;
    if (!follows(size, after.bytes / before.bytes) ||
        spread(before.time, after.time) > 2 * spread(before.bytes, after.bytes))
      continue;
    finding.time += take_if_along(share, direction) + take_if_along(shares.host[{Doing::copy, kind}], direction);
  }
  const double most_growth = 2 * std::max(spread(1, size), spread(1, bytes));
  double on_host = 0;
  for (const Account& account : {Account{Doing::code}, Account{Doing::allocation}}) {
    const double time = agreed(
        shares.host[account], std::copysign(most_growth * comparison.cheaper(direction).host[account].time, direction));
    shares.host[account] -= time;
    on_host += time;
  }
  finding.time += on_host;
  finding.summary = fmt::format("The program is given a {} problem", direction > 0 ? "larger" : "smaller");
  finding.details = {fmt::format("Threads: {}. Copied: {}.", count_change(top.threads[kBefore], top.threads[kAfter]),
                                 size_change(comparison.before.gpu.bytes, comparison.after.gpu.bytes)),
                     launch_times(top)};
  if (on_host / finding.time > 0.2) {
    finding.evidence = model::Evidence::suspected;
    finding.details.push_back(fmt::format("Of the change, {} is host time, which moves about as the size does.",
                                          duration(std::abs(on_host))));
  }
  finding.next = "check that both sides get the same input.";
  findings.push_back(finding);
}

// When nearly all kernels run more often, the copies and host code that go with each step follow from that.
void explain_step_count(const Comparison& comparison, Shares& shares, Findings& findings) {
  const double steps = comparison.after.side.profile->step_ratio;
  if (steps == 1) return;
  const auto in_step = [&](double before, double after) { return spread(before * steps, after) < kOtherCount; };
  model::Finding finding{.cause = "launch.count"};
  const auto groups = take_groups(comparison, shares, finding, [&](const KernelGroup& group) {
    return in_step(group.cost[kBefore].count, group.cost[kAfter].count) &&
           in_step(group.cost[kBefore].time, group.cost[kAfter].time);
  });
  for (auto& [kind, share] : shares.copies) {
    const GpuCost before = comparison.before.copy(kind).cost;
    const GpuCost after = comparison.after.copy(kind).cost;
    if (in_step(before.count, after.count) && in_step(before.time, after.time)) finding.time += take(share);
  }
  for (auto& [account, share] : shares.host) {
    const double time = agreed(share, kOtherCount * (steps - 1) * comparison.before.host[account].exposed);
    share -= time;
    finding.time += time;
  }
  finding.summary = fmt::format("The program seems to run {} steps: nearly all kernels are launched {}x as often",
                                steps > 1 ? "more" : "fewer", three_digits(steps));
  if (!groups.empty()) finding.details = {launch_times(*groups[0])};
  finding.next = "if that was not meant, profile as many steps on both sides.";
  findings.push_back(finding);
}

// For each function that asks the driver for something: its calls, and the time from each to the thread's next call.
std::map<std::string, HostCost> gaps_after_queries(const model::Run& run) {
  constexpr model::Ns kLongestQuery = 5'000'000;
  std::map<std::string, HostCost> queries;
  std::vector<HostCost*> by_site;
  by_site.reserve(run.sites.size());
  for (const model::Site& site : run.sites) {
    const bool asks = model::kind_of_call(site.api) == model::CallKind::other && contains(site.api, "Get") &&
                      !contains(site.api, "Error");
    by_site.push_back(asks ? &queries[site.api] : nullptr);
  }
  std::map<uint32_t, std::pair<HostCost*, model::Ns>> last;  // by thread
  for (const model::Call& call : run.calls) {
    const auto [query, end] = std::exchange(last[call.thread], {by_site[call.site], call.end});
    if (query != nullptr) *query += {.calls = 1, .time = 1.0 * std::min(call.start - end, kLongestQuery)};
  }
  return queries;
}

// Nsight Systems leaves some queries out of its trace, even slow ones, so they look like host code. Queries come in
// groups: new gaps that all follow a new query probably hold another.
void explain_untraced_queries(const Comparison& comparison, Shares& shares, Findings& findings) {
  if (!comparison.before.side.profile->format.starts_with("Nsight Systems")) return;
  std::array queries{gaps_after_queries(*comparison.before.traced[0]), gaps_after_queries(*comparison.after.traced[0])};
  double& code = shares.host[{Doing::code}];
  const size_t dearer = code > 0 ? kAfter : kBefore;
  for (const auto& [api, cost] : queries[dearer]) {
    const HostCost& other = queries[1 - dearer][api];
    if (cost.calls < 1.5 * other.calls || cost.calls < other.calls + 10 || cost.time - other.time <= std::abs(code) / 2)
      continue;
    const auto& [before, after] = dearer == kAfter ? std::pair(other, cost) : std::pair(cost, other);
    const double time = agreed(code, after.time - before.time);
    code -= time;
    findings.push_back(
        {.cause = "host.api",
         .evidence = model::Evidence::suspected,
         .summary = fmt::format("A CUDA call that the trace leaves out seems to follow {}", api),
         .details =
             {fmt::format("Its calls: {}. The gaps after them: {}.", count_change(before.calls, after.calls),
                          time_change(before.time, after.time)),
              "Nsight Systems omits some queries, such as cudaDeviceGetAttribute. The gaps may also be host code."},
         .next = "look at the lines after that call. `cuwhy run` times the queries too.",
         .time = time});
    return;
  }
}

}  // namespace

void explain_profile_roots(const Comparison& comparison, Shares& shares, Findings& findings) {
  if (!comparison.before.side.profile) return;
  for (const double direction : {1.0, -1.0}) {
    if (!comparison.before.side.profile->shows_paging) break;
    explain_remote_memory(comparison, direction, shares, findings);
    explain_paging_time(comparison, direction, shares, findings);
  }
  explain_problem_size(comparison, shares, findings);
  explain_step_count(comparison, shares, findings);
  explain_untraced_queries(comparison, shares, findings);
}

}  // namespace cuwhy::explain
