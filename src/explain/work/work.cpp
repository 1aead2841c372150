#include "explain/work/work.h"

#include <fmt/core.h>

#include "base/blind_spots.h"
#include "explain/work/kernel_work.h"
#include "explain/work/printed.h"
#include "explain/work/returned.h"
#include "explain/work/stretch_work.h"
#include "model/names.h"
#include "model/topics/work.h"

namespace cuwhy::explain {
namespace {

using model::Doubt;
using model::Note;

// Whether some kernel does less on `side` than on the other.
bool does_less(const Comparison& comparison, size_t side, const std::string& kernel) {
  if (comparison.side(side).traced_in_part()) return false;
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
  const std::array failures{launch_failures(comparison.before, kBefore), launch_failures(comparison.after, kAfter)};
  const bool cut_short = std::ranges::any_of(comparison.recording.sides, [](const model::Side& side) {
    return side.detail() != nullptr && side.detail()->trace_closed;
  });
  for (const size_t side : {kAfter, kBefore}) {
    for (const LaunchFailure& failure : failures[side]) {
      // A program that is killed long after it has got over a refusal does not end because of it.
      const model::Run& run = *comparison.side(side).detail;
      const bool fatal = failure.fault || (run.exit_status != 0 && (run.complete || !failure.recovered));
      const bool alike = std::ranges::any_of(failures[1 - side], [&](const LaunchFailure& other) {
        return model::base_name(other.kernel) == model::base_name(failure.kernel) && other.fault == failure.fault &&
               (other.count == failure.count || cut_short ||
                comparison.side(other.count < failure.count ? 1 - side : side).traced_in_part());
      });
      if (alike && side == kBefore) continue;
      if (!fatal && alike && !does_less(comparison, kAfter, failure.kernel) &&
          !does_less(comparison, kBefore, failure.kernel)) {
        check.notes.push_back(state(Note::fails_on_both_sides, failure.finding.headline));
      } else if (!fatal && !alike && failure.recovered && !does_less(comparison, side, failure.kernel)) {
        check.notes.push_back(state(Note::fails_and_recovers, side, failure.finding.headline));
      } else {
        Fault fault{failure.finding, groups_hit_by(comparison, side, failure), fatal};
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

// An operator that is no longer called is launch.count: dropping a cast or a copy is what a user is meant to do.
bool serves_a_framework(const Comparison& comparison, const KernelGroup& group) {
  return model::is_framework(group.library()) || std::ranges::any_of(group.entries, [&](size_t entry) {
           return !comparison.slots[comparison.entries[entry].slot].operator_name.empty();
         });
}

void check_missing_kernels(const Comparison& comparison, WorkCheck& check) {
  if (!check.faults.empty() || !comparison.after.saw_everything()) return;
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (!group.kernels[kAfter].empty() || !comparison.mattered(group, kBefore) ||
        serves_a_framework(comparison, group) || job_taken_over(comparison, group))
      continue;
    const KernelView& kernel = group.before();
    const bool always_ran = std::ranges::min(kernel.times) > 0;
    // Its work may only have slipped out of an NVTX range, or its records to another profiler.
    const auto runs_it = [&](const model::Run& run) {
      const auto launches_it = [&](const model::Site& site) {
        return site.kernel == kernel.symbol && site.result == 0;
      };
      return std::ranges::count(run.op_types, kernel.symbol, &model::OpType::symbol) > 0 ||
             std::ranges::any_of(run.sites, launches_it);
    };
    if (!always_ran || std::ranges::any_of(comparison.after.side.runs, runs_it)) continue;
    const auto& profile = comparison.after.side.profile;
    check.faults.push_back(
        {{.cause = model::Cause::missing_kernel,
          .headline = state(model::Headline::missing_kernel),
          .facts = {state(model::Detail::took_before, model::kTotalTime(kernel.cost.time),
                          model::kTotalCount(kernel.cost.count)),
                    state(model::Detail::none_is_made, !profile                                        ? 0
                                                       : profile->depth == model::Depth::host_timeline ? 1
                                                                                                       : 2)},
          .kernels = {kernel.name},
          .broken = model::Broken::after},
         {i}});
  }
}

// Checks the stretches, and then the kernels that those leave open.
class CodeCheck {
 public:
  CodeCheck(const Comparison& comparison, const FoundSteps& steps)
      : comparison_(comparison),
        found_(find_stretches(comparison, steps)),
        works_(check_stretches(comparison, found_)) {}

  // Whether a stretch that does the same without it, or one that is accused, accounts for the kernel.
  bool is_settled(size_t group) const {
    const auto settles = [](const StretchWork& work) { return work.is_same() || work.fault; };
    const std::vector<size_t> stretches = stretches_of(group);
    return !stretches.empty() && !found_.elsewhere.contains(group) &&
           std::ranges::all_of(stretches, [&](size_t index) { return settles(works_[index]); });
  }

  bool may_be_needless(size_t group) const {
    const std::vector<size_t> stretches = stretches_of(group);
    return !stretches.empty() && std::ranges::all_of(stretches, [&](size_t index) {
      return works_[index].is_same() || works_[index].unseeded;
    });
  }

  // Returns how many kernels could not be checked.
  size_t check(WorkCheck& check) {
    for (size_t index = 0; index < works_.size(); ++index) {
      const std::set<size_t>& groups = found_.all[index].groups;
      if (works_[index].fault && !is_accused(groups, check))
        check.faults.push_back({*works_[index].fault, {groups.begin(), groups.end()}});
    }
    std::set<size_t> reordered;
    for (const FoundStretch& stretch : found_.all) {
      if (stretch.reordered) reordered.insert(stretch.groups.begin(), stretch.groups.end());
    }
    size_t unchecked = 0;
    for (size_t group = 0; group < comparison_.groups.size(); ++group) {
      if ((needs_checking(comparison_, comparison_.groups[group]) || reordered.contains(group)) && !is_settled(group))
        unchecked += check_group(group, check);
    }
    for (size_t index = 0; index < works_.size(); ++index) {
      const FoundStretch& stretch = found_.all[index];
      if (!works_[index].doubt || stretch.groups.empty() || is_accused(stretch.groups, check)) continue;
      note(unchecked_note(stretch, *works_[index].doubt), check);
    }
    return unchecked;
  }

 private:
  static model::Statement unchecked_note(const FoundStretch& stretch, const model::Statement& doubt) {
    const std::array names{names_of(stretch.kernels[kBefore]), names_of(stretch.kernels[kAfter])};
    const size_t shown = stretch.kernels[kAfter].empty() ? kBefore : kAfter;
    if (stretch.reordered) return state(model::WorkFact::reordered_unchecked, names[shown], doubt);
    const bool replaced = shown == kAfter && !stretch.only_recounted && names[kBefore].names != names[kAfter].names;
    return state(model::WorkFact::stretch_unchecked, names[shown], replaced ? names[kBefore] : model::KernelNames(),
                 doubt);
  }

  static bool is_accused(const std::set<size_t>& groups, const WorkCheck& check) {
    return std::ranges::any_of(check.faults, [&](const Fault& fault) {
      return std::ranges::any_of(fault.groups, [&](size_t group) { return groups.contains(group); });
    });
  }

  std::vector<size_t> stretches_of(size_t group) const {
    std::vector<size_t> indexes;
    for (size_t index = 0; index < found_.all.size(); ++index) {
      if (found_.all[index].groups.contains(group)) indexes.push_back(index);
    }
    return indexes;
  }

  void note(model::Statement statement, WorkCheck& check) {
    constexpr size_t kMostNotes = 5;
    if (notes_++ < kMostNotes) check.notes.push_back(std::move(statement));
  }

  // A kernel that is launched less often may do more each time, until all its launches together are seen to differ.
  bool others_may_take_over(size_t group) const {
    for (size_t index = 0; index < works_.size(); ++index) {
      const FoundStretch& stretch = found_.all[index];
      if (!stretch.only_recounted && (stretch.groups.contains(group) || works_[index].may_compensate())) return true;
      if (stretch.groups.contains(group) && works_[index].state != StretchWork::State::differs &&
          may_do_more_at_once(comparison_.groups[group], *comparison_.experiment_on(comparison_.groups[group])))
        return true;
    }
    for (size_t other = 0; other < comparison_.groups.size(); ++other) {
      const KernelGroup& each = comparison_.groups[other];
      if (stretches_of(other).empty() &&
          (!each.one_to_one() || (!each.same_count() && (other == group || !each.same_launches()))))
        return true;
    }
    return false;
  }

  size_t check_group(size_t index, WorkCheck& check) {
    const KernelGroup& group = comparison_.groups[index];
    const std::vector<size_t> stretches = stretches_of(index);
    if (comparison_.experiment_on(group) == nullptr) {
      if (stretches.empty() && !group.one_sided() && !group.one_to_one() && group.library().empty() &&
          !comparison_.of_profiles())
        note(state(Note::kernel_unchecked, names_of({&group.after()}), state(Doubt::no_launches_correspond)), check);
      return std::max<size_t>(group.kernels[kAfter].size(), 1);
    }
    KernelWork work = check_kernel(comparison_, group);
    if (work.fault && others_may_take_over(index)) work = check_kernel(comparison_, group, true);
    if (work.fault) check.faults.push_back({std::move(*work.fault), {index}});
    if (work.doubt) note(state(Note::kernel_unchecked, names_of({&group.after()}), *work.doubt), check);
    const bool all_same = std::ranges::all_of(stretches, [&](size_t each) { return works_[each].is_same(); });
    return !work.doubt && all_same && (group.same_count() || !stretches.empty()) ? 0 : 1;
  }

  const Comparison& comparison_;
  FoundStretches found_;
  std::vector<StretchWork> works_;
  size_t notes_ = 0;
};

void check_printed(const model::PrintedComparison& printed, WorkCheck& check) {
  using enum model::PrintedComparison::Outcome;
  const model::Statement lines = state(model::Detail::printed_lines, printed.lines[kBefore], printed.lines[kAfter]);
  const bool quoted = !printed.lines[kBefore].empty() || !printed.lines[kAfter].empty();
  if (printed.outcome == differ && quoted) check.notes.push_back(state(Note::printed_results_differ, lines));
  // A kernel that is found at fault is the root of what the program prints.
  if (printed.outcome != non_finite || !check.faults.empty()) return;
  check.faults.push_back({{.cause = model::Cause::output_differs,
                           .headline = state(model::Headline::prints_non_finite, printed.infinite),
                           .facts = quoted ? model::Statements{lines} : model::Statements(),
                           .advice = state(model::Advice::mend_first, printed.side, false),
                           .broken = broken_on(printed.side)}});
}

// Why the work cannot be called the same.
std::optional<model::Statement> doubt_about(const Comparison& comparison, size_t unchecked,
                                            const model::PrintedComparison& printed) {
  if (comparison.of_profiles()) return state(Doubt::profile_has_no_outputs);
  for (const size_t side : kSides) {
    const SideView& view = comparison.side(side);
    if (view.detail == nullptr || !view.saw_everything()) return state(Doubt::not_seen_in_full, side);
    if (view.detail->has_problem(kKernelsAfterTrace)) return state(Doubt::kernels_after_trace, side);
    if (view.left_the_gpu_idle()) return state(Doubt::no_gpu_work, side);
  }
  if (printed.outcome == model::PrintedComparison::Outcome::differ) return state(Doubt::printed_results_differ);
  return unchecked == 0 ? std::nullopt : std::optional(state(Doubt::kernels_may_differ, model::kCount(unchecked)));
}

}  // namespace

bool needs_checking(const Comparison& comparison, const KernelGroup& group) {
  const double threshold = comparison.recording.threshold;
  // A time that tracing or the cache moves by a few percent, in a kernel that hardly runs, says nothing of its work.
  // Nor does the time of one that entered or left a graph, where it is traced in another way.
  const bool regraphed = group.one_to_one() && spread(group.before().in_graphs, group.after().in_graphs) >= kOtherCount;
  const bool other_time =
      group.moved && !regraphed && !model::is_collective(group.costliest().name) &&
      spread(1, group.ratio.estimate) > 1 + threshold &&
      std::abs(group.cost[kAfter].time - group.cost[kBefore].time) > threshold * comparison.before.span;
  return !group.unchanged() || group.code == CodeChange::unknown || other_time;
}

WorkCheck check_work(const Comparison& comparison, std::span<const LaunchFailure> reported, const FoundSteps& steps) {
  if (comparison.recording.of_callables) return check_returned(comparison);
  WorkCheck check;
  for (const LaunchFailure& failure : reported) {
    const size_t side = failure.finding.broken == model::Broken::before ? kBefore : kAfter;
    check.faults.push_back({failure.finding, groups_hit_by(comparison, side, failure), failure.fault});
  }
  check_launches(comparison, check);
  CodeCheck code(comparison, steps);
  check_missing_kernels(comparison, check);
  // One that was dropped without a trace in what the program goes on to read is not missed.
  std::erase_if(check.faults, [&](const Fault& fault) {
    return fault.finding.cause == model::Cause::missing_kernel && code.may_be_needless(fault.groups[0]);
  });
  const size_t unchecked = code.check(check);
  const model::PrintedComparison printed = compare_printed(comparison.recording);
  check_printed(printed, check);
  const std::optional<model::Statement> doubt = doubt_about(comparison, unchecked, printed);
  check.work = !check.faults.empty() ? model::Work::different : doubt ? model::Work::unchecked : model::Work::same;
  check.summary = check.work == model::Work::unchecked
                      ? state(Note::work_unchecked, *doubt)
                      : state(check.faults.empty() ? Note::same_work : Note::different_work);
  return check;
}

}  // namespace cuwhy::explain
