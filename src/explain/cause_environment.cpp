// environment.device, environment.clocks and environment.shared-gpu
#include <fmt/core.h>

#include "explain/causes.h"
#include "explain/gpu_state.h"

namespace cuwhy::explain {
namespace {

bool is_unchanged(const KernelGroup& group) { return group.unchanged(); }

// Copies of the same bytes, as often, between the same kinds of memory.
double take_unchanged_copies(const Comparison& comparison, Shares& shares, std::initializer_list<model::OpKind> kinds) {
  double time = 0;
  for (const model::OpKind kind : kinds) {
    const CopyView before = comparison.before.copy(kind);
    const CopyView after = comparison.after.copy(kind);
    if (spread(before.cost.bytes, after.cost.bytes) < kSameCount &&
        spread(before.cost.count, after.cost.count) < kSameCount &&
        spread(before.pageable.bytes, after.pageable.bytes) < kSameCount) {
      time += take(shares.copies[kind]) + take(shares.host[{Doing::copy, kind}]);
    }
  }
  return time;
}

constexpr auto kLinkCopies = {model::OpKind::to_device, model::OpKind::to_host, model::OpKind::to_peer};
constexpr auto kDeviceCopies = {model::OpKind::on_device, model::OpKind::memset};

void explain_link(const Comparison& comparison, const std::array<model::GpuState, 2>& state, Shares& shares,
                  Findings& findings) {
  const auto width = [](const model::GpuState& gpu) {
    return std::ldexp(gpu.pcie_lanes, std::min<uint32_t>(gpu.pcie_generation, 16));
  };
  const double before = width(state[kBefore]);
  const double after = width(state[kAfter]);
  if (before == 0 || after == 0 || before == after) return;
  findings.push_back(
      {.cause = "environment.device",
       .summary = fmt::format("The PCIe link differs: generation {} x{} -> generation {} x{}", state[0].pcie_generation,
                              state[0].pcie_lanes, state[1].pcie_generation, state[1].pcie_lanes),
       .details = {"The same copies take another time."},
       .next = "check the GPU's slot and link with `nvidia-smi -q`.",
       .time = take_unchanged_copies(comparison, shares, kLinkCopies)});
}

// A kernel's time can change by no more than the clock did, so only that much is taken.
void explain_clocks(const Comparison& comparison, const std::array<model::GpuState, 2>& state, Shares& shares,
                    Findings& findings) {
  const auto slowdown = [&](uint32_t model::GpuState::* clock) {
    return state[kBefore].*clock == 0 || state[kAfter].*clock == 0
               ? 0
               : 1.0 * state[kBefore].*clock / state[kAfter].*clock - 1;
  };
  const double by_cores = slowdown(&model::GpuState::sm_mhz);
  const double by_memory = slowdown(&model::GpuState::memory_mhz);
  const bool cores = std::abs(by_cores) >= std::abs(by_memory);
  const double factor = cores ? by_cores : by_memory;
  constexpr double kLeastClockChange = 0.015, kSamplingSlack = 1.25;
  if (std::abs(factor) < kLeastClockChange) return;
  model::Finding finding{.cause = "environment.clocks"};
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    const double time =
        group.unchanged() ? agreed(shares.groups[i], kSamplingSlack * factor * group.cost[kBefore].shared) : 0;
    if (time != 0 && !finding.kernel)
      std::tie(finding.kernel, finding.details) = std::pair(group.after().name, std::vector{launch_times(group)});
    shares.groups[i] -= time;
    finding.time += time;
  }
  const auto clock = cores ? &model::GpuState::sm_mhz : &model::GpuState::memory_mhz;
  finding.summary = fmt::format("The GPU's {} clock differs: {} -> {} MHz", cores ? "core" : "memory",
                                state[kBefore].*clock, state[kAfter].*clock);
  if (const std::string reasons = throttle_phrase(state[factor > 0 ? kAfter : kBefore]); !reasons.empty()) {
    finding.details.push_back(fmt::format("On the slower side it is held back by {}.", reasons));
  }
  finding.next = "look at cooling, the power limit and clock settings with `nvidia-smi -q -d PERFORMANCE`.";
  findings.push_back(finding);
}

void explain_neighbours(const Comparison& comparison, const std::array<model::GpuState, 2>& state, Shares& shares,
                        Findings& findings) {
  const double more = 1.0 * state[kAfter].other_processes - state[kBefore].other_processes;
  if (more == 0) return;
  // That the other process keeps the GPU busy is not seen: it may only hold a context.
  model::Finding finding{.cause = "environment.shared-gpu", .evidence = model::Evidence::suspected};
  const auto groups = take_groups(comparison, shares, finding, [&](const KernelGroup& group) {
    return group.unchanged() && same_sign(group.cost[kAfter].time - group.cost[kBefore].time, more);
  });
  finding.time += take_if_along(shares.idle, more) + take_unchanged_copies(comparison, shares, kDeviceCopies);
  const Account waits{Doing::wait};
  if (spread(comparison.before.host[waits].waits, comparison.after.host[waits].waits) < kOtherCount) {
    finding.time += take_if_along(shares.host[waits], more);
  }
  finding.summary = fmt::format("Other processes on the GPU: {}",
                                count_change(state[kBefore].other_processes, state[kAfter].other_processes));
  if (!groups.empty()) finding.details = {launch_times(*groups[0])};
  finding.next = "find them with `nvidia-smi`, and run again while the GPU is free.";
  findings.push_back(finding);
}

}  // namespace

void explain_other_device(const Comparison& comparison, Shares& shares, Findings& findings) {
  const model::Device* before = comparison.before.device();
  const model::Device* after = comparison.after.device();
  if (before == nullptr || after == nullptr ||
      (before->name == after->name && before->multiprocessors == after->multiprocessors))
    return;
  model::Finding finding{
      .cause = "environment.device",
      .summary = fmt::format("The GPU differs: {} -> {}", before->name, after->name),
      .details = {fmt::format("Multiprocessors: {}.", count_change(before->multiprocessors, after->multiprocessors))},
      .next = "compare both sides on one GPU."};
  // Another GPU has its own machine code, and a library picks its kernels for it.
  const bool other_code = before->major != after->major || before->minor != after->minor;
  const auto groups = take_groups(comparison, shares, finding, [&](const KernelGroup& group) {
    return !group.one_sided() && (other_code || group.code != CodeChange::changed || !group.library().empty());
  });
  if (!groups.empty()) finding.details.push_back(launch_times(*groups[0]));
  finding.time += take_unchanged_copies(comparison, shares, kLinkCopies) +
                  take_unchanged_copies(comparison, shares, kDeviceCopies) + take(shares.idle);
  findings.push_back(finding);
}

void explain_gpu_state(const Comparison& comparison, Shares& shares, Findings& findings) {
  const std::array state{typical_state(comparison.before), typical_state(comparison.after)};
  explain_link(comparison, state, shares, findings);
  explain_clocks(comparison, state, shares, findings);
  explain_neighbours(comparison, state, shares, findings);
  const auto& [before, after] = state;
  if (before.driver == after.driver || before.driver.empty() || after.driver.empty()) return;
  model::Finding finding{.cause = "environment.device",
                         .evidence = model::Evidence::suspected,
                         .summary = fmt::format("The driver differs: {} -> {}", before.driver, after.driver),
                         .next = "run both sides under one driver, with `cuwhy run`."};
  const auto groups = take_groups(comparison, shares, finding, is_unchanged);
  if (!groups.empty()) finding.details = {launch_times(*groups[0])};
  finding.time += take(shares.idle);
  findings.push_back(finding);
}

}  // namespace cuwhy::explain
