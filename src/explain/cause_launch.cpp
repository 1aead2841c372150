// launch.count and launch.size: more work, or the same work in other launches.
#include <fmt/core.h>

#include "explain/causes.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// The part of a group's change in time that is due to the number of its launches.
double part_by_count(const KernelGroup& group) {
  const auto& [before, after] = group.cost;
  if (group.one_sided()) return 1;
  if (spread(before.count, after.count) < kSameCount) return 0;
  const bool same_threads =
      group.threads[kBefore] > 0 &&  // a summary has no shapes
      spread(group.threads[kBefore], group.threads[kAfter]) < std::sqrt(spread(before.count, after.count));
  if (!group.one_to_one() || same_threads || group.code == CodeChange::changed) {
    return spread(before.count, after.count) >= kOtherCount ? 1 : 0;  // the work was cut up anew
  }
  const double part = (after.count / before.count - 1) * before.time / (after.time - before.time);
  return part > 0.8 ? 1 : part < 0.2 ? 0 : part;
}

std::string count_summary(const KernelGroup& group) {
  if (group.one_sided()) {
    return fmt::format("{} runs only {}: {}", model::short_name(group.costliest().name),
                       side_name(group.kernels[kBefore].empty() ? kAfter : kBefore),
                       counted(whole(group.costliest().cost.count), "launch"));
  }
  const std::string counts = count_change(group.cost[kBefore].count, group.cost[kAfter].count);
  if (group.one_to_one()) {
    return fmt::format("{} is launched {} often: {} times", model::short_name(group.after().name),
                       group.cost[kAfter].count > group.cost[kBefore].count ? "more" : "less", counts);
  }
  return fmt::format("{} replaced {}: {} launches", names_of(group.kernels[kAfter]), names_of(group.kernels[kBefore]),
                     counts);
}

// The finding's share is that of all the groups, so one kernel may head it only if it makes up most of that.
void add_other_kernels(const Comparison& comparison, const std::vector<const KernelGroup*>& groups,
                       double part_of_named, model::Finding& finding) {
  constexpr double kMost = 0.7;
  std::array<double, 2> launches{};
  for (const KernelGroup& group : comparison.groups) {
    for (const size_t side : {kBefore, kAfter}) launches[side] += group.cost[side].count;
  }
  if (part_of_named < kMost && spread(launches[kBefore], launches[kAfter]) >= kOtherCount) {
    finding.details[0] = finding.summary + ". " + finding.details[0];
    finding.summary =
        fmt::format("Launches are {} in number: {}", launches[kAfter] > launches[kBefore] ? "more" : "fewer",
                    count_change(launches[kBefore], launches[kAfter]));
  }
  const auto [before, after] = speak_of_all(groups, finding).cost;
  std::vector<std::string> names;
  std::ranges::transform(finding.other_kernels, std::back_inserter(names),
                         [](const std::string& name) { return model::short_name(name); });
  finding.details.push_back(fmt::format("Together with {}: {} launches, {}.", listed(names, 2),
                                        count_change(before.count, after.count), time_change(before.time, after.time)));
}

// Time follows size in a straight line for most kernels, more slowly for small grids, and up to its square for
// all-pairs work.
bool time_follows(double size_ratio, double time_ratio, bool memory_follows) {
  const double power = std::log(time_ratio) / std::log(size_ratio);
  return power > (memory_follows ? 0.2 : 0.6) && power < (memory_follows                ? 3.2
                                                          : spread(1, size_ratio) > 1.3 ? 2.1
                                                                                        : 1.5);
}

}  // namespace

std::string launch_times(const KernelGroup& group) {
  const auto& [before, after] = group.cost;
  if (!group.one_to_one()) return fmt::format("Time on the GPU: {}.", time_change(before.time, after.time));
  return fmt::format("{}: {} a launch, {}.", model::short_name(group.after().name),
                     time_change(before.time / before.count, after.time / after.count),
                     counted(whole(after.count), "launch"));
}

void explain_launch_count(const Comparison& comparison, Shares& shares, Findings& findings) {
  model::Finding finding{.cause = "launch.count"};
  std::vector<const KernelGroup*> groups;
  const KernelGroup* top = nullptr;
  double most = 0;
  double total = 0;
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    const double part = part_by_count(group);
    if (part == 0) continue;
    const double time = part * shares.groups[i];
    shares.groups[i] -= time;
    finding.time += time;
    constexpr double kLaunchCost = 3000;  // roughly, and only to choose which kernel to name
    const double weight = std::abs(time) + kLaunchCost * std::abs(group.cost[kAfter].count - group.cost[kBefore].count);
    groups.push_back(&group);
    total += weight;
    if (weight >= most) std::tie(most, top) = std::pair(weight, &group);
  }
  if (top == nullptr) return;
  const Account launches{Doing::launch};
  const double before = comparison.before.host[launches].calls;
  const double after = comparison.after.host[launches].calls;
  const double more_ops = comparison.after.gpu.count - comparison.before.gpu.count;
  if (spread(before, after) >= kOtherCount) finding.time += take(shares.host[launches]);
  constexpr double kMostPausePerLaunch = 5000;  // the GPU pauses between kernels
  const double pauses = agreed(shares.idle, more_ops * kMostPausePerLaunch);
  shares.idle -= pauses;
  finding.time += pauses;

  finding.kernel = top->costliest().name;
  finding.summary = count_summary(*top);
  finding.details = {launch_times(*top)};
  if (top->one_to_one() && top->threads[kBefore] > 0 &&
      spread(top->threads[kBefore], top->threads[kAfter]) < kOtherCount) {
    finding.details.emplace_back("The threads add up to the same: the work is only cut differently.");
  }
  if (groups.size() > 1) add_other_kernels(comparison, groups, most / total, finding);
  finding.next = "do more in each launch: fuse kernels, or batch their work.";
  if (spread(before, after) >= kOtherCount) name_caller(comparison, {launches}, finding);
  findings.push_back(finding);
}

void explain_launch_size(const Comparison& comparison, Shares& shares, Findings& findings) {
  const double before_bytes = comparison.before.allocated_bytes;
  const double after_bytes = comparison.after.allocated_bytes;
  const auto threads_ratio = [](const KernelGroup& group) {
    return group.threads[kAfter] / group.cost[kAfter].count / (group.threads[kBefore] / group.cost[kBefore].count);
  };
  model::Finding finding{.cause = "launch.size"};
  const auto groups = take_groups(comparison, shares, finding, [&](const KernelGroup& group) {
    if (!group.one_to_one()) return false;
    const double time = group.launch_ratio();
    const bool memory_follows =
        spread(before_bytes, after_bytes) >= 1.02 && same_sign(after_bytes - before_bytes, time - 1);
    // New code may give each thread more to do, and then fewer threads are no smaller problem.
    if (group.code == CodeChange::changed && !memory_follows) return false;
    if (spread(1, threads_ratio(group)) >= 1.02) return time_follows(threads_ratio(group), time, memory_follows);
    // A kernel that loops over its data keeps its shape.
    return group.unchanged() && memory_follows && before_bytes > 0 && after_bytes > 0 &&
           spread(before_bytes, after_bytes) >= kOtherCount && time_follows(after_bytes / before_bytes, time, false);
  });
  if (groups.empty()) return;
  const KernelGroup& top = *groups[0];
  const bool other_threads = spread(1, threads_ratio(top)) >= 1.02;
  finding.summary = fmt::format("{} is given a {} problem", model::short_name(top.after().name),
                                finding.time > 0 ? "larger" : "smaller");
  finding.details = {fmt::format("Threads a launch: {}.", count_change(top.threads[kBefore] / top.cost[kBefore].count,
                                                                       top.threads[kAfter] / top.cost[kAfter].count)),
                     launch_times(top)};
  if (spread(before_bytes, after_bytes) >= 1.02)
    finding.details[0] += fmt::format(" Buffers: {}.", size_change(before_bytes, after_bytes));
  if (!other_threads) finding.evidence = model::Evidence::suspected;
  finding.next = "check that both sides get the same input, and that the grid covers no more than it must.";
  findings.push_back(finding);
}

}  // namespace cuwhy::explain
