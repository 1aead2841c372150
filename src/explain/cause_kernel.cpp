// Kernels whose own time moved, and that no earlier rule explains: code.*, launch.occupancy, launch.shape and
// launch.waves. The rules here only suspect, since no experiment separated what changed together.
#include "explain/cause_kernel.h"

#include <fmt/core.h>

#include <numbers>

#include "explain/causes.h"
#include "explain/resources.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// A cause whose estimated cost is a smaller part than this of the measured change does not account for it.
constexpr double kLeastAccountedFor = 0.1;
constexpr double kGoodPart = 0.3;

double slowdown_of(const KernelGroup& group) {
  const auto& [before, after] = group.cost;
  return std::log(group.one_to_one() ? group.launch_ratio() : after.time / before.time);
}

double multiprocessors_of(const SideView& side) {
  return side.device() != nullptr ? side.device()->multiprocessors : 0;
}

// The busiest multiprocessor's blocks over the average's. It decides the time even where all blocks are resident at
// once, because those on one multiprocessor share its units.
double imbalance(const model::Shape& shape, double multiprocessors) {
  const double each = model::volume(shape.grid) / multiprocessors;
  return std::ceil(each) / each;
}

// The same for blocks that do not slow each other: they run in waves of as many as are resident.
double wave_imbalance(const model::KernelTotal& kernel, double multiprocessors) {
  if (!kernel.occupancy || kernel.occupancy->blocks == 0) return 1;
  return imbalance(kernel.shape, multiprocessors * kernel.occupancy->blocks);
}

std::string block_phrase(const model::Shape& shape) {
  return fmt::format(
      "{} blocks of {} threads{}", extents_phrase(shape.grid), extents_phrase(shape.block),
      model::volume(shape.cluster) > 1 ? fmt::format(" in clusters of {}", extents_phrase(shape.cluster)) : "");
}

class KernelRule {
 public:
  KernelRule(const Comparison& comparison, const KernelGroup& group)
      : comparison_(comparison),
        group_(group),
        before_(group.before().total()),
        after_(group.after().total()),
        slowdown_(slowdown_of(group)) {}

  // With `only_code`, the shape is known not to matter.
  CodeCause cause(bool only_code = false) const {
    std::vector<CodeCause> causes = code_changes();
    const bool same_blocks = before_.shape.block == after_.shape.block &&
                             (!only_code || before_.shape.dynamic_shared == after_.shape.dynamic_shared);
    const double multiprocessors = multiprocessors_of(comparison_.after);
    const double launched = std::ceil(std::max(model::volume(before_.shape.grid), model::volume(after_.shape.grid)) /
                                      std::max(multiprocessors, 1.0));
    if (const auto occupancy = occupancy_cause(before_, after_, launched); occupancy && same_blocks)
      causes.push_back(*occupancy);
    std::erase_if(causes, [&](const CodeCause& cause) { return !same_sign(cause.cost, slowdown_); });
    std::ranges::stable_sort(causes, std::greater(), [&](const CodeCause& cause) { return fit(cause); });

    const double accounted = causes.empty() ? 0 : causes[0].cost / slowdown_;
    const bool reshaped = !only_code && (!same_blocks || before_.shape.grid != after_.shape.grid ||
                                         before_.shape.cluster != after_.shape.cluster);
    // New code often comes with a new shape. The code is named if it accounts for a good part by itself.
    CodeCause cause =
        reshaped && accounted < kGoodPart && (causes.empty() || causes[0].cause != "code.debug-build") ? shape_cause()
        : accounted >= kLeastAccountedFor || (accounted > 0 && std::abs(slowdown_) < 0.2)              ? causes[0]
                                                                                          : remaining_cause(only_code);
    // What follows from a root, as more instructions do from spills, is no rival to it. Occupancy is.
    for (const CodeCause& rival : causes) {
      const bool independent = (rival.cause == "launch.occupancy") != (cause.cause == "launch.occupancy");
      if (!independent || rival.cost / slowdown_ < kGoodPart || cause.cause == "code.debug-build") continue;
      cause.details.push_back(fmt::format("Also possible: it {}.", rival.summary));
      break;
    }
    if (cause.cause != "launch.shape" && reshaped)
      cause.details.push_back(fmt::format("Its launch changed too: {}.", shape_change()));
    if (cause.cause == "launch.shape" && group_.code == CodeChange::changed)
      cause.details.emplace_back("Its code changed too.");
    if (const auto cleared = cleared_registers(before_, after_); cleared && cause.cause != "code.local-memory")
      cause.details.push_back(*cleared);
    if (before_.code && after_.code && cause.cause.starts_with("code.")) {
      if (const auto toolchain = toolchain_change(*before_.code, *after_.code)) cause.details.push_back(*toolchain);
    }
    return cause;
  }

  // The shape is known to carry the time.
  CodeCause proven_shape_cause() const {
    const double threads = std::log(after_.shape.threads() / before_.shape.threads()) / slowdown_;
    if (threads > 0.6) {
      return {.cause = "launch.size",
              .summary = fmt::format("is launched with {} threads", slowdown_ > 0 ? "more" : "fewer"),
              .details = {shape_change() + "."},
              .next = "check that the grid covers no more than it must."};
    }
    const auto occupancy = before_.shape.block == after_.shape.block ? occupancy_cause(before_, after_) : std::nullopt;
    return occupancy && same_sign(occupancy->cost, slowdown_) && before_.shape.grid == after_.shape.grid
               ? *occupancy
               : shape_cause();
  }

 private:
  const model::CodeStudy* study() const {
    return before_.code && after_.code ? find_study(comparison_.studies, *before_.code, *after_.code) : nullptr;
  }

  std::vector<CodeCause> code_changes() const {
    if (group_.code != CodeChange::changed || !before_.code || !after_.code) return {};
    return code_causes(*before_.code, *after_.code, study() != nullptr ? &study()->diff : nullptr);
  }

  // How well a cause matches the measured change. An estimate far above it counts against a cause whose
  // instructions may not be executed at all.
  double fit(const CodeCause& cause) const {
    const double part = cause.cost / slowdown_;
    if (cause.cause == "code.debug-build") return HUGE_VAL;
    if (cause.cause != "launch.occupancy" && may_seldom_run()) return std::min(part, 1 / part) / 2;
    return cause.cause == "code.instructions" ? std::min(part, 1 / part) : part;
  }

  // Whether the slower side's extra code came with new branches, and lies in no loop that both sides have. The
  // registers that it needs cost occupancy even if it never runs.
  bool may_seldom_run() const {
    if (study() == nullptr) return false;
    const model::CodeDiff& diff = study()->diff;
    const auto branches = [](const model::Mix& mix) {
      double count = 0;
      for (const auto& [mnemonic, times] : mix) count += mnemonic.starts_with("BRA") ? times : 0;
      return count;
    };
    return same_sign(branches(diff.executed_after) - branches(diff.executed_before), slowdown_) &&
           std::ranges::none_of(diff.regions, [](const model::RegionChange& region) {
             return region.loop && region.before && region.after && !region.summary.empty();
           });
  }

  std::string shape_change() const {
    return fmt::format("{} -> {}", block_phrase(before_.shape), block_phrase(after_.shape));
  }

  CodeCause shape_cause() const {
    CodeCause cause{.cause = "launch.shape",
                    .summary = "is launched in other blocks",
                    .details = {shape_change() + "."},
                    .next = "try the other side's block and grid sizes."};
    if (before_.occupancy && after_.occupancy && before_.occupancy->warps != after_.occupancy->warps) {
      cause.details.push_back(
          fmt::format("Resident warps: {}.", count_change(before_.occupancy->warps, after_.occupancy->warps)));
    }
    const double blocks = model::volume((slowdown_ > 0 ? after_ : before_).shape.grid);
    if (const double multiprocessors = multiprocessors_of(comparison_.after); blocks < multiprocessors) {
      cause.details.push_back(
          fmt::format("The slower grid uses {:.0f} of the {:.0f} multiprocessors.", blocks, multiprocessors));
    }
    return cause;
  }

  CodeCause remaining_cause(bool only_code) const {
    const std::string moved = slowdown_ > 0 ? "is slower" : "is faster";
    CodeCause cause{.cause = "data.other", .next = "capture it on both sides, and compare `cuwhy replay --counters`."};
    const bool reordered = study() != nullptr && study()->diff.likeness != model::Likeness::changed;
    // Scheduling and register allocation move a kernel by tens of percent, hardly by a factor.
    if (only_code || (group_.code == CodeChange::changed && (!reordered || std::abs(slowdown_) <= std::numbers::ln2))) {
      cause.cause = "code.instructions";
      if (only_code) cause.next = "compare the machine code with `cuwhy diff --sass`.";
      cause.summary =
          moved + (reordered ? " with the same instructions, scheduled or set up otherwise" : ", and its code changed");
      if (study() != nullptr && !reordered && !only_code) {
        cause.details.emplace_back(
            "The counts of its instructions do not explain that. Its access pattern, its scheduling or its input may.");
      }
    } else {
      cause.summary = moved + (group_.code == CodeChange::unknown ? " in the same shape"
                               : reordered                        ? " with the same instructions and shape"
                                                                  : " with the same code and shape");
      cause.details.emplace_back("That leaves its input, where its memory lies, or what ran before it.");
    }
    return cause;
  }

  const Comparison& comparison_;
  const KernelGroup& group_;
  model::KernelTotal before_, after_;
  double slowdown_;  // the logarithm of after / before
};

std::optional<CodeCause> wave_cause(const Comparison& comparison, const KernelGroup& group) {
  const double multiprocessors = multiprocessors_of(comparison.after);
  if (multiprocessors == 0 || !group.one_to_one()) return {};
  const model::KernelTotal before = group.before().total();
  const model::KernelTotal after = group.after().total();
  const double slowdown = slowdown_of(group);
  const model::KernelTotal& slower = slowdown > 0 ? after : before;
  const double blocks = model::volume(slower.shape.grid);
  if (before.shape.block != after.shape.block || before.shape.grid == after.shape.grid || blocks <= multiprocessors)
    return {};
  const double by_share =
      std::log(imbalance(after.shape, multiprocessors) / imbalance(before.shape, multiprocessors)) / slowdown;
  const double by_waves =
      std::log(wave_imbalance(after, multiprocessors) / wave_imbalance(before, multiprocessors)) / slowdown;
  // Where the code changed too, the imbalance must account for the time by itself.
  const auto fits = [&](double part) { return part > (group.code == CodeChange::changed ? 0.7 : 0.5); };
  if (!fits(by_share) && !fits(by_waves)) return {};
  const double slots = multiprocessors * (fits(by_share) ? 1 : slower.occupancy->blocks);
  const auto rounds = [&](const model::KernelTotal& kernel) {
    return std::ceil(model::volume(kernel.shape.grid) / slots);
  };
  return CodeCause{
      .cause = "launch.waves",
      .summary = fmt::format("shares its blocks out {} evenly over the {:.0f} multiprocessors",
                             slowdown > 0 ? "less" : "more", multiprocessors),
      .details = {fmt::format(
          "Blocks: {}. {}: {}.", count_change(model::volume(before.shape.grid), model::volume(after.shape.grid)),
          fits(by_share) ? "On the busiest multiprocessor" : "Waves", count_change(rounds(before), rounds(after)))},
      .next = fmt::format("launch a multiple of {:.0f} blocks, or many more and smaller ones.", slots)};
}

model::Finding suspicion(const KernelGroup& group, const CodeCause& cause, double time) {
  model::Finding finding{.cause = cause.cause,
                         .evidence = model::Evidence::suspected,
                         .summary = fmt::format("{} {}", model::short_name(group.after().name), cause.summary),
                         .details = {launch_times(group)},
                         .next = cause.next,
                         .kernel = group.after().name,
                         .time = time};
  finding.details.insert(finding.details.end(), cause.details.begin(), cause.details.end());
  return finding;
}

}  // namespace

CodeCause cause_in_code(const Comparison& comparison, const KernelGroup& group) {
  return KernelRule(comparison, group).cause(true);
}

CodeCause cause_in_shape(const Comparison& comparison, const KernelGroup& group) {
  return wave_cause(comparison, group).value_or(KernelRule(comparison, group).proven_shape_cause());
}

void explain_waves(const Comparison& comparison, Shares& shares, Findings& findings) {
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const auto cause = shares.groups[i] != 0 ? wave_cause(comparison, comparison.groups[i]) : std::nullopt;
    if (cause) findings.push_back(suspicion(comparison.groups[i], *cause, take(shares.groups[i])));
  }
}

void explain_kernels(const Comparison& comparison, Shares& shares, Findings& findings) {
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (shares.groups[i] != 0 && !group.one_sided())
      findings.push_back(suspicion(group, KernelRule(comparison, group).cause(), take(shares.groups[i])));
  }
}

}  // namespace cuwhy::explain
