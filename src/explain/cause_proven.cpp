// Causes that a swap has proven, and what the experiments add to those that it has not.
#include <fmt/core.h>

#include <bit>

#include "explain/cause_kernel.h"
#include "explain/causes.h"
#include "explain/counts.h"
#include "explain/mechanisms.h"
#include "explain/swaps.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

CodeCause placement_cause(const model::Experiment& experiment) {
  CodeCause cause{.cause = "memory.placement",
                  .summary = "finds a buffer in other memory",
                  .next = "keep the buffer on the device, or copy it there once."};
  if (experiment.moved.empty()) return cause;
  const model::MovedBuffer& largest = *std::ranges::max_element(experiment.moved, {}, &model::MovedBuffer::bytes);
  cause.summary = fmt::format("has a {} buffer in {} memory, not {}", byte_size(largest.bytes), largest.places[kAfter],
                              largest.places[kBefore]);
  cause.details = {
      fmt::format("It is {}{}.", largest.name,
                  experiment.moved.size() > 1
                      ? fmt::format("; {} moved with it", counted(experiment.moved.size() - 1, "smaller one"))
                      : "")};
  return cause;
}

// The call that made the slower side's pinned memory, if only one can have.
void name_host_allocation(const Comparison& comparison, const model::Experiment& experiment, model::Finding& finding) {
  const size_t side = finding.time > 0 ? kAfter : kBefore;
  const model::Run* run = comparison.side(side).detail;
  if (run == nullptr || experiment.moved.size() != 1 || experiment.moved[0].places[side] != "host") return;
  const auto could_be = [&](const model::Allocations& made) {
    return made.memory == model::Memory::pinned && made.site != model::kNone && made.bytes >= experiment.moved[0].bytes;
  };
  if (std::ranges::count_if(run->allocations, could_be) != 1) return;
  const model::Site& site = run->sites[std::ranges::find_if(run->allocations, could_be)->site];
  name_place(fmt::format("It comes from {} in", site.api), comparison.side(side).callers.own_frames(site.stack),
             finding);
}

// With a second factor, the finding is about the one that the user can mend. None for a larger problem, which
// launch.size describes, or where new code and new blocks cannot be told apart.
std::optional<CodeCause> cause_of(const Comparison& comparison, const KernelGroup& group,
                                  const Proof::Carrier& carrier) {
  const auto has = [&](model::Swap factors) { return (carrier.factors & factors) == factors; };
  if (carrier.inseparable) {
    // As many threads in other blocks may be slow through either. Only counters then speak for the code.
    const CodeCause suggested = cause_in_code(comparison, group);
    const CodeCause named = code_mechanism(comparison, group, suggested);
    const bool reblocked = has(model::kShape) && group.before().shape().threads() == group.after().shape().threads();
    return !reblocked || named.cause != suggested.cause ? std::optional(named) : std::nullopt;
  }
  if (has(model::kCode | model::kShape) || (!carrier.together && has(model::kData) && carrier.factors != model::kData))
    return {};
  if (has(model::kPlacement)) return placement_cause(*comparison.experiment_on(group));
  if (has(model::kCode)) return code_mechanism(comparison, group, cause_in_code(comparison, group));
  if (has(model::kShape)) return cause_in_shape(comparison, group);
  return data_mechanism(comparison, group, !has(model::kData));
}

void attach_experiments(const model::Experiment& experiment, const Proof& proof, model::Swap focus,
                        model::Finding& finding) {
  finding.experiments = replay_rows(experiment, focus);
  finding.counters = counter_rows(experiment, {0, experiment.all()});
  model::Swap cleared = 0;
  for (const model::Swap unit : proof.cleared) cleared |= unit;
  finding.cleared = factor_names(cleared);
  if (cleared == 0) return;
  constexpr std::string_view kLead = "Not the cause: ";
  const auto earlier =
      std::ranges::find_if(finding.details, [&](const std::string& detail) { return detail.starts_with(kLead); });
  const std::string rest = earlier == finding.details.end() ? "." : ", nor " + earlier->substr(kLead.size());
  if (earlier != finding.details.end()) finding.details.erase(earlier);
  finding.details.push_back(fmt::format("{}its {}{}", kLead, factors_phrase(cleared), rest));
}

}  // namespace

void explain_proven(const Comparison& comparison, Shares& shares, Findings& findings) {
  for (size_t i = 0; i < comparison.groups.size(); ++i) {
    const KernelGroup& group = comparison.groups[i];
    const model::Experiment* experiment = comparison.experiment_on(group);
    if (shares.groups[i] == 0 || experiment == nullptr) continue;
    if (!same_sign(shares.groups[i], experiment->program_times[kAfter] - experiment->program_times[kBefore])) continue;
    const Proof proof = prove(*experiment);
    const double whole_share = shares.groups[i];
    for (const Proof::Carrier& carrier : proof.carriers) {
      const auto cause = cause_of(comparison, group, carrier);
      if (!cause) continue;
      // Scalars that had to come along with the code were not tested apart from it.
      const bool alone = carrier.together || carrier.inseparable || std::has_single_bit(carrier.factors);
      model::Finding finding{.cause = cause->cause,
                             .evidence = alone ? model::Evidence::proven : model::Evidence::suspected,
                             .summary = fmt::format("{} {}", model::short_name(group.after().name), cause->summary),
                             .details = cause->details,
                             .next = cause->next,
                             .kernel = group.after().name,
                             .time = whole_share * carrier.part};
      shares.groups[i] -= finding.time;
      if (cause->cause == "memory.placement") name_host_allocation(comparison, *experiment, finding);
      const size_t dearer = finding.time > 0 ? kAfter : kBefore;
      const std::string stalls =
          stall_sentence(*experiment, dearer == kAfter ? experiment->all() : 0, comparison.listing_of(group, dearer));
      if (!stalls.empty()) finding.details.push_back(stalls);
      if (carrier.together)
        finding.details.push_back(fmt::format("Its {} only matter together.", factors_phrase(carrier.factors)));
      if (carrier.inseparable)
        finding.details.push_back(fmt::format("Each side's code needs its own {}, so they were swapped together.",
                                              factors_phrase(carrier.factors ^ model::kCode)));
      if (!alone)
        finding.details.emplace_back(
            "Not proven: its arguments changed with its code, and could not be swapped apart.");
      attach_experiments(*experiment, proof, carrier.factors, finding);
      findings.push_back(std::move(finding));
    }
    if (std::abs(shares.groups[i]) < 1e-6 * std::abs(whole_share)) shares.groups[i] = 0;
  }
}

void explain_unproven(const Comparison& comparison, Shares& /*shares*/, Findings& findings) {
  for (const KernelGroup& group : comparison.groups) {
    const model::Experiment* experiment = comparison.experiment_on(group);
    if (experiment == nullptr) continue;
    for (model::Finding& finding : findings) {
      if (finding.kernel != group.after().name || finding.evidence != model::Evidence::suspected ||
          !finding.experiments.empty())
        continue;
      const Proof proof = prove(*experiment);
      const model::Swap focus = proof.carriers.empty() ? experiment->all() : proof.carriers[0].factors;
      finding.details.push_back(
          proof.doubt.empty() ? fmt::format("Not proven: its {} carry the time only together.", factors_phrase(focus))
                              : fmt::format("Not proven: {}.", proof.doubt));
      attach_experiments(*experiment, proof, focus, finding);
    }
  }
}

}  // namespace cuwhy::explain
