// Why a kernel or copy in a profile takes another time: from its counters, or else from the little that is left.
#include <fmt/core.h>

#include "explain/counter_causes.h"
#include "explain/profile_parts.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// Same shape, other time. A recording would know whether the code changed; a profile has only these signs.
void reword_unseen_code(const KernelGroup& group, model::Finding& finding) {
  const model::Shape& before = group.before().shape();
  const model::Shape& after = group.after().shape();
  const bool slower = finding.time > 0;
  const model::Shape& slow = slower ? after : before;
  const model::Shape& fast = slower ? before : after;
  const std::string moved =
      fmt::format("{} is {}", model::short_name(group.after().name), slower ? "slower" : "faster");
  finding.details.resize(1);
  finding.next = "`cuwhy run` on the two programs tells why; `cuwhy diff` on their binaries compares the code.";
  if (slow.local_bytes > fast.local_bytes || (slow.registers > 0 && fast.registers > 1.5 * slow.registers)) {
    finding.cause = "code.local-memory";
    finding.summary = fmt::format("{}, and may {} to local memory", moved, slower ? "spill" : "no longer spill");
  } else if (before.registers != after.registers || before.static_shared != after.static_shared ||
             group.before().name != group.after().name) {
    finding.cause = "code.instructions";
    finding.summary = moved + ", and seems to have other code";
  } else {
    finding.summary = moved + ", and the profiles do not show why";
    finding.details.emplace_back(before.threads() > 0 ? "Its launch is the same. Its code or its input may differ."
                                                      : "Its code, its launch or its input may differ.");
  }
  if (before.registers != after.registers)
    finding.details.push_back(fmt::format("Registers: {}.", count_change(before.registers, after.registers)));
  if (before.local_bytes != after.local_bytes)
    finding.details.push_back(
        fmt::format("Local memory a thread: {}.", size_change(before.local_bytes, after.local_bytes)));
}

bool knows_memory_kinds(const SideView& side) {
  return std::ranges::any_of(side.traced[0]->op_types,
                             [](const model::OpType& type) { return type.source != model::Memory::unknown; });
}

void explain_unseen_copies(const Comparison& comparison, Shares& shares, Findings& findings) {
  if (knows_memory_kinds(comparison.before) || knows_memory_kinds(comparison.after)) return;
  for (const model::OpKind kind : {model::OpKind::to_device, model::OpKind::to_host}) {
    const GpuCost before = comparison.before.copy(kind).cost;
    const GpuCost after = comparison.after.copy(kind).cost;
    if (shares.copies[kind] == 0 || spread(before.time, after.time) < 1.2) continue;
    const bool sized = before.bytes > 0;
    findings.push_back(
        {.cause = sized ? "transfer.pageable" : "transfer.volume",
         .evidence = model::Evidence::suspected,
         .summary = fmt::format("Copies {} the GPU take another time: {}",
                                kind == model::OpKind::to_device ? "to" : "from", time_change(before.time, after.time)),
         .details = {sized ? "They move as many bytes. The profiles do not show whether the host memory is pinned."
                           : "The profiles show neither their size, nor whether the host memory is pinned."},
         .next = "`cuwhy run` shows the size and memory of each copy.",
         .time = take(shares.copies[kind])});
  }
}

}  // namespace

void explain_profile_counters(const Comparison& comparison, Shares& shares, Findings& findings) {
  if (!comparison.before.side.profile) return;
  const auto counters = [](const SideView& side, const KernelView& kernel) {
    return counters_of(*side.traced[0], *side.side.profile, kernel.name);
  };
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    if (shares.groups[i] == 0 || !group.one_to_one()) continue;
    const auto& [before, after] = group.cost;
    const double slowdown = std::log(group.launch_ratio());
    const double growth = std::log(group.threads[kAfter] / after.count / (group.threads[kBefore] / before.count));
    // More threads do more of everything, so the size is the better cause wherever it accounts for the time.
    if (!std::isfinite(slowdown) || growth / slowdown > 0.6) continue;
    const CounterPair pair{counters(comparison.before, group.before()), counters(comparison.after, group.after())};
    std::vector<CounterCause> causes = counter_causes(pair, slowdown, CodeChange::unknown);
    if (!group.same_shapes()) std::erase_if(causes, [](const CounterCause& cause) { return !cause.specific; });
    if (const auto skipped = skipped_work(pair, slowdown); skipped && group.unchanged()) causes = {*skipped};
    if (causes.empty()) continue;
    const CounterCause& cause = causes[0];
    model::Finding finding{.cause = cause.cause,
                           .evidence = cause.evidence,
                           .summary = fmt::format("{} {}", model::short_name(group.after().name), cause.summary),
                           .details = {launch_times(group)},
                           .next = cause.next,
                           .kernel = group.after().name,
                           .time = take(shares.groups[i])};
    finding.details.insert(finding.details.end(), cause.details.begin(), cause.details.end());
    if (const auto stall = stall_change(pair, slowdown)) finding.details.push_back(*stall);
    if (!group.same_shapes()) finding.details.emplace_back("Its launch shape changed too.");
    findings.push_back(finding);
  }
}

void explain_profile_gaps(const Comparison& comparison, Shares& shares, Findings& findings) {
  if (!comparison.before.side.profile) return;
  explain_unseen_copies(comparison, shares, findings);
  for (model::Finding& finding : findings) {
    if (finding.cause.starts_with("transfer.") && !comparison.before.side.profile->directed_copies &&
        finding.summary.starts_with("Copies to the GPU")) {
      finding.summary.replace(0, 9, "Copies to and from");
    }
    if (finding.cause != "data.other") continue;
    const auto group = std::ranges::find_if(comparison.groups, [&](const KernelGroup& each) {
      return !each.one_sided() && each.after().name == finding.kernel;
    });
    if (group != comparison.groups.end()) reword_unseen_code(*group, finding);
  }
}

}  // namespace cuwhy::explain
