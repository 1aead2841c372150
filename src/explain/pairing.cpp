#include "explain/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "explain/amounts.h"
#include "model/names.h"
#include "stats/stopping.h"

namespace cuwhy::explain {
namespace {

// A replacement elsewhere in the order of launches must take at least this part of the time. Otherwise any new
// set-up kernel would pass for the heir of one that went missing.
constexpr double kLeastHeirTime = 0.05;

using Members = std::array<std::vector<const KernelView*>, 2>;

double time_of(const std::vector<const KernelView*>& kernels) {
  double time = 0;
  for (const KernelView* kernel : kernels) time += kernel->cost.time;
  return time;
}

class Pairing {
 public:
  Pairing(const SideView& before, const SideView& after) : sides_{&before, &after} {
    for (const size_t side : {kBefore, kAfter}) {
      for (const auto& [name, kernel] : sides_[side]->kernels) left_[side].push_back(&kernel);
    }
  }

  // From the surest sign to the weakest.
  std::vector<Members> pair(const std::vector<model::HandPair>& by_hand) {
    const auto one_each = [](const Members& members) { return members[0].size() == 1 && members[1].size() == 1; };
    const auto any = [](const Members&) { return true; };
    for (const model::HandPair& pair : by_hand) {
      const std::array names{resolve_kernel(pair.before, sides_[kBefore]->kernel_names(), "the before side"),
                             resolve_kernel(pair.after, sides_[kAfter]->kernel_names(), "the after side")};
      group_by([&](const KernelView& kernel, size_t side) { return kernel.name == names[side] ? "by hand" : ""; }, any);
    }
    group_by([](const KernelView& kernel, size_t) { return kernel.name; }, any);
    group_by([](const KernelView& kernel, size_t) { return fmt::format("{}", fmt::join(kernel.identities(), " ")); },
             any);
    // A library's templates share their names among unrelated operations.
    const auto own = [](auto shorten) {
      return [=](const KernelView& kernel, size_t) { return kernel.library.empty() ? shorten(kernel.name) : ""; };
    };
    group_by(own(model::without_signature), one_each);
    group_by(own(model::base_name), any);
    group_by([](const KernelView& kernel, size_t) { return kernel.library.empty() ? "" : "a library's"; }, any);
    group_by([&](const KernelView& kernel, size_t side) { return place_of(kernel, side); }, any);
    group_by(
        [](const KernelView&, size_t) { return "the rest"; },
        [](const Members& members) { return spread(time_of(members[0]), time_of(members[1])) <= 1 / kLeastHeirTime; });
    for (const size_t side : {kBefore, kAfter}) {
      for (const KernelView* kernel : left_[side]) groups_.emplace_back()[side].push_back(kernel);
    }
    return std::move(groups_);
  }

 private:
  // Joins the kernels that are left and share a key, if both sides have some. An empty key joins nothing.
  void group_by(const std::function<std::string(const KernelView&, size_t)>& key,
                const std::function<bool(const Members&)>& accept) {
    std::map<std::string, Members> candidates;
    for (const size_t side : {kBefore, kAfter}) {
      for (const KernelView* kernel : left_[side]) candidates[key(*kernel, side)][side].push_back(kernel);
    }
    for (const auto& [name, members] : candidates) {
      if (name.empty() || members[0].empty() || members[1].empty() || !accept(members)) continue;
      for (const auto& kernels : members) {
        for (const KernelView* kernel : kernels) group_of_[kernel] = groups_.size();
      }
      groups_.push_back(members);
    }
    for (auto& kernels : left_)
      std::erase_if(kernels, [&](const KernelView* kernel) { return group_of_.contains(kernel); });
  }

  // The nearest paired kernel that runs before this one, and whether this one runs in a loop.
  std::string place_of(const KernelView& kernel, size_t side) const {
    const auto& kernels = sides_[side]->kernels;
    const KernelView* at = &kernel;
    for (size_t steps = 0; steps <= left_[side].size() && !group_of_.contains(at) && !at->follows.empty(); ++steps) {
      at = &kernels.at(at->follows);
    }
    const auto group = group_of_.find(at);
    return fmt::format("{} {}", group != group_of_.end() ? std::to_string(group->second) : "first",
                       kernel.cost.count > 1);
  }

  std::array<const SideView*, 2> sides_;
  Members left_;
  std::vector<Members> groups_;
  std::map<const KernelView*, size_t> group_of_;
};

CodeChange code_change(const Members& members) {
  std::array<std::set<uint64_t>, 2> identities;
  for (const size_t side : {kBefore, kAfter}) {
    for (const KernelView* kernel : members[side]) {
      if (kernel->code.empty()) return CodeChange::unknown;
      identities[side].merge(kernel->identities());
    }
  }
  return identities[kBefore] == identities[kAfter] ? CodeChange::identical : CodeChange::changed;
}

// The kernel times' few repeats can leave a plain change inside a wide interval, so a change in every run counts too:
// any size where the kernel is known to differ, and otherwise one beyond the threshold for single runs.
void judge_time(KernelGroup& group, const std::array<size_t, 2>& runs, bool paired, double risk) {
  std::array<std::vector<double>, 2> times;
  for (const size_t side : {kBefore, kAfter}) {
    times[side].resize(std::max<size_t>(runs[side], 1));
    for (const KernelView* kernel : group.kernels[side]) {
      std::ranges::transform(times[side], kernel->times, times[side].begin(), std::plus());
    }
  }
  group.ratio = (paired ? stats::paired_ratio : stats::unpaired_ratio)(times[kBefore], times[kAfter], risk);
  const auto [low, high] = std::ranges::minmax(times[kBefore]);
  const bool apart = std::ranges::min(times[kAfter]) > high || std::ranges::max(times[kAfter]) < low;
  group.moved = (group.ratio.interval && group.ratio.interval->excludes_one()) ||
                (apart && (!group.unchanged() || spread(1, group.ratio.estimate) > 1 + stats::kSingleRunThreshold));
}

}  // namespace

const KernelView& KernelGroup::costliest() const {
  if (one_sided()) return kernels[kBefore].empty() ? after() : before();
  return one_to_one() || after().cost.time >= before().cost.time ? after() : before();
}

bool KernelGroup::same_shapes() const {
  std::array<std::set<std::tuple<model::Dim3, model::Dim3, model::Dim3, uint32_t, int32_t>>, 2> used;
  for (const size_t side : {kBefore, kAfter}) {
    for (const KernelView* kernel : kernels[side]) {
      for (const auto& [shape, total] : kernel->shapes) {
        used[side].emplace(shape.grid, shape.block, shape.cluster, shape.dynamic_shared, shape.carveout);
      }
    }
  }
  return used[kBefore] == used[kAfter];
}

bool KernelGroup::unchanged() const {
  return one_to_one() && code != CodeChange::changed && same_shapes() &&
         spread(cost[kBefore].count, cost[kAfter].count) < kSameCount &&
         before().shape().registers == after().shape().registers;
}

std::string KernelGroup::library() const {
  for (const auto& side : kernels) {
    if (std::ranges::any_of(side, [](const KernelView* kernel) { return kernel->library.empty(); })) return {};
  }
  return costliest().library;
}

std::vector<KernelGroup> pair_kernels(const SideView& before, const SideView& after,
                                      const model::Recording& recording) {
  const std::vector<Members> pairs = Pairing(before, after).pair(recording.pairs);
  std::vector<KernelGroup> groups;
  for (const Members& members : pairs) {
    KernelGroup& group = groups.emplace_back(KernelGroup{.kernels = members, .code = code_change(members)});
    for (const size_t side : {kBefore, kAfter}) {
      std::ranges::stable_sort(group.kernels[side], std::greater(),
                               [](const KernelView* kernel) { return kernel->cost.time; });
      for (const KernelView* kernel : members[side]) {
        group.cost[side] += kernel->cost;
        group.threads[side] += kernel->threads;
      }
    }
    // Bonferroni's correction: the chance that any kernel's interval misses is 1%.
    const std::array runs{before.traced.size(), after.traced.size()};
    judge_time(group, runs, recording.paired && runs[0] == runs[1], stats::kRisk / pairs.size());
  }
  std::ranges::stable_sort(groups, std::greater(), [](const KernelGroup& group) {
    return std::abs(group.cost[kAfter].time - group.cost[kBefore].time);
  });
  return groups;
}

}  // namespace cuwhy::explain
