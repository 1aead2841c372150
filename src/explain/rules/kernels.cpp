// What made each launch of a kernel take another time: code.*, data.*, memory.placement and the launch's geometry.

#include <bit>
#include "explain/proof/counts.h"
#include "explain/proof/swaps.h"
#include "explain/rules/rules.h"
#include "explain/symptoms/geometry.h"
#include "explain/symptoms/kernel.h"
#include "model/topics/proof.h"

namespace cuwhy::explain {
namespace {

Symptom placement_symptom(const model::Experiment& experiment) {
  Symptom symptom{.cause = model::Cause::placement, .headline = state(model::Headline::buffer_elsewhere)};
  if (experiment.moved.empty()) return symptom;
  const model::MovedBuffer& largest = *std::ranges::max_element(experiment.moved, {}, &model::MovedBuffer::bytes);
  symptom.headline = state(model::Headline::buffer_moved, model::kBytes(largest.bytes), largest.places[kAfter],
                           largest.places[kBefore]);
  const size_t others = experiment.moved.size() - 1;
  symptom.facts = {state(model::Detail::moved_buffer, largest.name,
                         others > 0 ? std::optional(model::kCount(others)) : std::nullopt)};
  return symptom;
}

class KernelRule {
 public:
  KernelRule(const Comparison& comparison, size_t index)
      : comparison_(comparison),
        index_(index),
        group_(comparison.groups[index]),
        experiment_(comparison.experiment_on(group_)) {
    if (experiment_ != nullptr) proof_ = prove(*experiment_);
  }

  void claim(double change, Claims& claims) const {
    const bool agrees = experiment_ != nullptr &&
                        same_sign(change, experiment_->program_times[kAfter] - experiment_->program_times[kBefore]);
    for (const Proof::Carrier& carrier : agrees ? proof_.carriers : std::vector<Proof::Carrier>()) {
      if (const std::optional<Symptom> symptom = symptom_of(carrier)) claims.push_back(proven(*symptom, carrier));
    }
    claims.push_back(unproven());
  }

 private:
  Claim claim_of(const Symptom& symptom, double part) const {
    Claim claim{finding_of(symptom)};
    claim.own.each_launch(group_.entries, part);
    claim.finding.facts.insert(claim.finding.facts.begin(), launch_times(group_));
    locate_in_kernel(comparison_, group_, symptom.carriers, claim.finding);
    return claim;
  }

  // With a second factor, the finding is about the one that the user can mend. None for a larger problem, which
  // launch.size describes, or where new code and new blocks cannot be told apart.
  std::optional<Symptom> symptom_of(const Proof::Carrier& carrier) const {
    const auto has = [&](model::Swap factors) { return (carrier.factors & factors) == factors; };
    if (carrier.inseparable) {
      // As many threads in other blocks may be slow through either. Only counters then speak for the code.
      const Symptom suggested = likeliest_symptom(comparison_, group_, true);
      const Symptom named = code_mechanism(comparison_, group_, suggested);
      // With fewer threads each has more to do, so its longer code says nothing.
      const bool by_length = named.cause == model::Cause::instructions || named.cause == model::Cause::global_access;
      if (by_length && has(model::kShape) && !instructions_account_for(comparison_, group_)) {
        if (std::optional<Symptom> starved = starved_symptom(comparison_, group_)) return starved;
      }
      const bool reblocked =
          has(model::kShape) && group_.before().shape().threads() == group_.after().shape().threads();
      return !reblocked || named.cause != suggested.cause ? std::optional(named) : std::nullopt;
    }
    if (has(model::kCode | model::kShape) ||
        (!carrier.together && has(model::kData) && carrier.factors != model::kData))
      return {};
    if (has(model::kPlacement)) return placement_symptom(*experiment_);
    if (has(model::kCode)) return code_mechanism(comparison_, group_, likeliest_symptom(comparison_, group_, true));
    if (has(model::kShape)) return symptom_in_shape(comparison_, group_);
    return data_mechanism(comparison_, group_, !has(model::kData));
  }

  Claim proven(const Symptom& symptom, const Proof::Carrier& carrier) const {
    Claim claim = claim_of(symptom, carrier.part);
    model::Finding& finding = claim.finding;
    // Scalars that had to come along with the code were not tested apart from it.
    const bool alone = carrier.together || carrier.inseparable || std::has_single_bit(carrier.factors);
    finding.evidence = alone ? model::Evidence::proven : model::Evidence::suspected;
    const size_t dearer = dearer_side(slowdown_of(group_));
    if (symptom.cause == model::Cause::placement) locate_host_allocation(dearer, finding);
    if (const auto stalls = worst_stall(*experiment_, dearer == kAfter ? experiment_->all() : 0,
                                        comparison_.listing_of(group_, dearer)))
      finding.facts.push_back(*stalls);
    if (carrier.together) finding.facts.push_back(state(model::Detail::only_together, factors_of(carrier.factors)));
    if (carrier.inseparable)
      finding.facts.push_back(state(model::Detail::swapped_together, factors_of(carrier.factors ^ model::kCode)));
    if (!alone) finding.facts.push_back(state(model::Detail::not_proven, state(model::Doubt::arguments_came_along)));
    attach_replays(carrier.factors, finding);
    return claim;
  }

  Claim unproven() const {
    std::optional<Symptom> symptom = profiled_mechanism(group_);
    if (!symptom) symptom = wave_symptom(comparison_, group_);
    if (!symptom) symptom = size_symptom(comparison_, group_);
    if (!symptom) symptom = likeliest_symptom(comparison_, group_);
    Claim claim = claim_of(*symptom, 1);
    claim.last_resort = true;
    model::Finding& finding = claim.finding;
    if (group_.guessed && comparison_.of_profiles()) {
      finding.evidence = model::Evidence::suspected;
      finding.facts.push_back(state(model::Detail::paired_by_guess));
    }
    if (finding.evidence != model::Evidence::suspected) return claim;
    if (experiment_ == nullptr || only_checked_work(*experiment_)) claim.open_group = index_;
    if (experiment_ == nullptr || (experiment_->timings.empty() && !proof_.was_refused)) return claim;
    const model::Swap focus = proof_.carriers.empty() ? experiment_->all() : proof_.carriers[0].factors;
    finding.facts.push_back(
        state(model::Detail::not_proven, proof_.doubt.value_or(state(model::Doubt::only_together, factors_of(focus)))));
    attach_replays(focus, finding);
    return claim;
  }

  void attach_replays(model::Swap focus, model::Finding& finding) const {
    finding.experiments = replay_rows(*experiment_, focus);
    finding.counters = counter_rows(*experiment_, {0, experiment_->all()});
    if (experiment_->cold) finding.facts.push_back(state(model::ProofFact::cold_replays));
    for (const model::Swap unit : proof_.cleared) finding.cleared |= unit;
    if (finding.cleared != 0)
      finding.facts.push_back(state(model::Detail::factors_cleared, factors_of(finding.cleared)));
  }

  // The call that made the slower side's pinned memory, if only one can have.
  void locate_host_allocation(size_t side, model::Finding& finding) const {
    const SideView& view = comparison_.side(side);
    if (view.detail == nullptr || experiment_->moved.size() != 1 || experiment_->moved[0].places[side] != "host")
      return;
    const auto could_be = [&](const model::Allocations& made) {
      return made.memory == model::Memory::pinned && made.site != model::kNone &&
             made.bytes >= experiment_->moved[0].bytes;
    };
    if (std::ranges::count_if(view.detail->allocations, could_be) != 1) return;
    const uint32_t site = std::ranges::find_if(view.detail->allocations, could_be)->site;
    finding.facts.push_back(state(model::Detail::allocated_by, view.detail->sites[site].api));
    finding.locations = view.paths.locate(view.paths.of_site(site), side);
  }

  const Comparison& comparison_;
  size_t index_;
  const KernelGroup& group_;
  const model::Experiment* experiment_;
  Proof proof_;
};

}  // namespace

void claim_kernels(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  for (size_t index = 0; index < comparison.groups.size(); ++index) {
    const KernelGroup& group = comparison.groups[index];
    const double change = ledger.of_each_launch(group.entries);
    if (change != 0 && !group.one_sided()) KernelRule(comparison, index).claim(change, claims);
  }
}

}  // namespace cuwhy::explain
