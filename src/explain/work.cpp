#include "explain/work.h"

#include <fmt/core.h>

#include "explain/blind_spots.h"
#include "explain/kernel_work.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// A kernel mattered if it took this much of its side's span, or of its GPU time.
constexpr double kPartOfSpan = 0.02, kPartOfGpuTime = 0.10;

// Whether some kernel does less on `side` than on the other.
bool does_less(const Comparison& comparison, size_t side, const std::string& kernel) {
  if (traced_in_part(comparison.side(side))) return false;
  const auto falls_short = [&](const KernelGroup& group) {
    return group.kernels[side].empty() ||
           (group.one_to_one() && group.threads[side] < group.threads[1 - side] / kSameCount &&
            group.cost[side].count < group.cost[1 - side].count);
  };
  return std::ranges::any_of(comparison.groups, [&](const KernelGroup& group) {
    const bool concerned = kernel.empty() || std::ranges::count(group.kernels[side], kernel, &KernelView::name) > 0;
    return concerned && falls_short(group);
  });
}

std::vector<size_t> groups_hit_by(const Comparison& comparison, size_t side, const LaunchFailure& failure) {
  std::vector<size_t> hit;
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    const auto named = [&](const KernelView* kernel) {
      return model::base_name(kernel->name) == model::base_name(failure.kernel);
    };
    const bool lost_all = group.kernels[side].empty();
    if (lost_all || std::ranges::any_of(group.kernels[side], named)) hit.push_back(i);
  }
  return hit;
}

// Launches that fail on purpose, or alike on both sides, are notes.
void check_launches(const Comparison& comparison, WorkCheck& check) {
  const std::array failures{launch_failures(comparison.before), launch_failures(comparison.after)};
  for (const size_t side : {kAfter, kBefore}) {
    for (const LaunchFailure& failure : failures[side]) {
      const std::string& summary = failure.finding.summary;
      // A program that is killed long after it has got over a refusal does not end because of it.
      const model::Run& run = *comparison.side(side).detail;
      const bool fatal = failure.fault || (run.exit_status != 0 && (run.complete || !failure.recovered));
      const bool alike = std::ranges::any_of(failures[1 - side], [&](const LaunchFailure& other) {
        return model::base_name(other.kernel) == model::base_name(failure.kernel) && other.fault == failure.fault &&
               (other.count == failure.count ||
                traced_in_part(comparison.side(other.count < failure.count ? 1 - side : side)));
      });
      if (alike && side == kBefore) continue;
      if (!fatal && alike && !does_less(comparison, kAfter, failure.kernel) &&
          !does_less(comparison, kBefore, failure.kernel)) {
        check.notes.push_back(fmt::format("On both sides, {}.", summary));
      } else if (!fatal && !alike && failure.recovered && !does_less(comparison, side, failure.kernel)) {
        check.notes.push_back(fmt::format("On the {} side, {}. Later ones do all its work.", side_name(side), summary));
      } else {
        WorkCheck::Fault fault{failure.finding, groups_hit_by(comparison, side, failure), fatal};
        fault.finding.summary = fmt::format("{}: {}",
                                            alike            ? "Both sides"
                                            : side == kAfter ? "After"
                                                             : "Before",
                                            summary);
        fault.finding.broken = alike ? model::Broken::both : broken_on(side);
        check.faults.push_back(std::move(fault));
      }
    }
  }
}

// What may be doing a vanished kernel's job, if anything is.
bool job_taken_over(const Comparison& comparison, const KernelGroup& gone) {
  if (comparison.moved_to_host(gone)) return true;
  const double time = gone.cost[kBefore].time;
  for (const auto& [kind, copies] : comparison.after.copies) {  // a fill or copy kernel may become a memset or copy
    const GpuCost earlier = comparison.before.copy(kind).cost;
    if (copies.cost.count > earlier.count && copies.cost.time - earlier.time > time / 10) return true;
  }
  const std::string library = gone.library();
  return std::ranges::any_of(comparison.groups, [&](const KernelGroup& other) {
    if (other.kernels[kAfter].empty()) return false;
    const double growth = other.cost[kAfter].time - other.cost[kBefore].time;
    // A library tries kernels out, and drops helpers that a new main kernel does not need. Eager frameworks do neither.
    if (!library.empty() && library != "PyTorch" && library != "CuPy" && other.library() == library) return true;
    // It may have been fused into a kernel that changed, and runs often enough.
    const bool changed = other.code == CodeChange::changed || !other.one_to_one() ||
                         (other.code == CodeChange::unknown && (other.before().name != other.after().name ||
                                                                other.before().shape() != other.after().shape()));
    const bool often = other.cost[kAfter].count * 4 >= gone.cost[kBefore].count || other.cost[kAfter].time > time / 20;
    return (changed && often) || (other.moved && growth > time / 10);
  });
}

void check_missing_kernels(const Comparison& comparison, WorkCheck& check) {
  const SideView& before = comparison.before;
  if (!check.faults.empty() || !comparison.after.saw_everything()) return;
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (!group.kernels[kAfter].empty() || job_taken_over(comparison, group)) continue;
    const KernelView& kernel = group.before();
    const double time = kernel.cost.time;
    const bool always_ran = std::ranges::min(kernel.times) > 0;
    // Its work may only have slipped out of an NVTX range, or its records to another profiler.
    const auto runs_it = [&](const model::Run& run) {
      const auto launches_it = [&](const model::Site& site) {
        return site.kernel == kernel.symbol && site.result == 0;
      };
      return std::ranges::count(run.op_types, kernel.symbol, &model::OpType::symbol) > 0 ||
             std::ranges::any_of(run.sites, launches_it);
    };
    if (!always_ran || std::ranges::any_of(comparison.after.side.runs, runs_it) ||
        (time < kPartOfSpan * before.span && time < kPartOfGpuTime * before.gpu.time)) {
      continue;
    }
    check.faults.push_back(
        {{.cause = "work.missing-kernel",
          .summary =
              fmt::format("After: {} no longer runs, and nothing took over its job", model::short_name(kernel.name)),
          .details = {fmt::format("Before, it took {} in {}. No launch of it failed: none is made.", duration(time),
                                  counted(whole(kernel.cost.count), "launch"))},
          .next = "if dropping it was meant, check the program's results, and leave different-work out of --fail-on.",
          .kernel = kernel.name,
          .broken = model::Broken::after},
         {i}});
  }
}

// Returns how many kernels could not be checked.
size_t check_kernels(const Comparison& comparison, double threshold, WorkCheck& check) {
  constexpr size_t kMostNotes = 5;
  size_t unchecked = 0;
  for (size_t i = 0, notes = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (!needs_checking(comparison, group, threshold)) continue;
    if (comparison.experiment_on(group) == nullptr) {
      unchecked += std::max<size_t>(group.kernels[kAfter].size(), 1);
      if (!group.one_sided() && !group.one_to_one() && notes++ < kMostNotes) {
        check.notes.push_back(fmt::format("The work of {} is unchecked: no two launches of the sides correspond.",
                                          names_of(group.kernels[kAfter], 1)));
      }
      continue;
    }
    KernelWork work = check_kernel(comparison, group);
    if (work.fault) check.faults.push_back({std::move(*work.fault), {i}});
    if (work.doubt.empty() && spread(group.cost[kBefore].count, group.cost[kAfter].count) < kSameCount) continue;
    ++unchecked;
    if (!work.doubt.empty() && notes++ < kMostNotes)
      check.notes.push_back(
          fmt::format("The work of {} is unchecked: {}.", model::short_name(group.after().name), work.doubt));
  }
  return unchecked;
}

// Why the work cannot be called the same, or nothing.
std::string doubt_about(const Comparison& comparison, size_t unchecked) {
  for (const size_t side : {kBefore, kAfter}) {
    const SideView& view = comparison.side(side);
    if (view.detail == nullptr || !view.saw_everything())
      return fmt::format("the {} side was not seen in full", side_name(side));
  }
  return unchecked == 0 ? "" : fmt::format("{} may differ in output", counted(unchecked, "kernel"));
}

}  // namespace

bool needs_checking(const Comparison& comparison, const KernelGroup& group, double threshold) {
  // A time that tracing or the cache moves by a few percent, in a kernel that hardly runs, says nothing of its work.
  // Nor does the time of one that entered or left a graph, where it is traced in another way.
  const bool regraphed = group.one_to_one() && spread(group.before().in_graphs, group.after().in_graphs) >= kOtherCount;
  const bool other_time =
      group.moved && !regraphed && !model::is_collective(group.costliest().name) &&
      spread(1, group.ratio.estimate) > 1 + threshold &&
      std::abs(group.cost[kAfter].time - group.cost[kBefore].time) > threshold * comparison.before.span;
  return !group.unchanged() || group.code == CodeChange::unknown || other_time;
}

WorkCheck check_work(const Comparison& comparison, double threshold) {
  WorkCheck check;
  check_launches(comparison, check);
  check_missing_kernels(comparison, check);
  const std::string doubt = doubt_about(comparison, check_kernels(comparison, threshold, check));
  check.work = !check.faults.empty() ? model::Work::different
               : doubt.empty()       ? model::Work::same
                                     : model::Work::unchecked;
  check.summary = !check.faults.empty() ? "The sides did different work, so their times do not compare."
                  : doubt.empty()       ? "Both sides did the same work."
                                        : fmt::format("Work unchecked: {}.", doubt);
  return check;
}

}  // namespace cuwhy::explain
