// operator.*: an operator gets another type, layout or shape. Whatever runs beneath it follows from that.

#include "explain/symptoms/operator_inputs.h"
#include "base/text.h"
#include "explain/rules/rules.h"
#include "explain/symptoms/libraries.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

using model::Cause;

// The functions that only one side calls, and that do more than convert. Their conversions are part of the rewrite.
std::set<std::string_view> functions_of_a_rewrite(const Comparison& comparison) {
  std::array<std::set<std::string_view>, 2> called;
  for (const size_t side : kSides) {
    for (const Use& use : comparison.side(side).uses)
      called[side].insert(comparison.path_of(side, use).innermost_function());
  }
  std::set<std::string_view> rewritten;
  for (const Entry& entry : comparison.entries) {
    const std::string_view name = comparison.slots[entry.slot].operator_name;
    const std::string_view function = comparison.path_of(entry).innermost_function();
    if (entry.one_sided() && !called[1 - entry.quoted_side()].contains(function) &&
        !converts_for(name, Cause::operator_precision) && !converts_for(name, Cause::operator_layout))
      rewritten.insert(function);
  }
  return rewritten;
}

std::optional<model::Statement> advice_on(const InputChange& change, bool slower) {
  const model::Tensor& slow = change.calls[slower ? kAfter : kBefore]->inputs[change.argument];
  const model::Tensor& quick = change.calls[slower ? kBefore : kAfter]->inputs[change.argument];
  if (change.cause == Cause::operator_layout && quick.layout == "channels-last")
    return state(model::Advice::channels_last);
  if (change.cause == Cause::operator_precision && slow.type == "f64") return state(model::Advice::avoid_float64);
  if (change.cause != Cause::operator_shape || slow.sizes.size() != quick.sizes.size()) return {};
  for (size_t axis = 0; axis < slow.sizes.size(); ++axis) {
    const int64_t size = slow.sizes[axis];
    if (size % kTensorCoreMultiple != 0 && quick.sizes[axis] % kTensorCoreMultiple == 0 &&
        spread(size, quick.sizes[axis]) < kOtherCount) {
      return state(model::Advice::pad_dimension, model::kCount(size),
                   model::kCount(size + kTensorCoreMultiple - size % kTensorCoreMultiple));
    }
  }
  return {};
}

void describe_inputs(const Comparison& comparison, const std::map<size_t, InputChange>& changes,
                     std::span<const size_t> entries, model::Finding& finding) {
  std::map<size_t, double> by_slot;
  std::array<std::array<double, 2>, 2> times{};  // forward and backward
  double more_launches = 0;
  for (const size_t index : entries) {
    const Entry& entry = comparison.entries[index];
    if (changes.contains(entry.slot)) by_slot[entry.slot] += finding.time > 0 ? entry.change() : -entry.change();
    for (const size_t side : kSides)
      times[comparison.slots[entry.slot].backward ? 1 : 0][side] += entry.cost[side].time;
    more_launches += entry.more_launches();
  }
  // A consumer of the new tensors may cost more, but the root is where they are made: beside a new conversion.
  std::set<uint32_t> converting;
  for (const size_t index : entries) {
    const Entry& entry = comparison.entries[index];
    if (converts_for(comparison.slots[entry.slot].operator_name, finding.cause)) converting.insert(entry.place);
  }
  const auto top = std::ranges::max_element(by_slot, {}, [&](const auto& slot) {
    const Slot& where = comparison.slots[slot.first];
    const bool converts = converting.contains(where.place);
    return std::tuple(converts, converts && !where.backward, slot.second);
  });
  const size_t slot = top != by_slot.end() ? top->first : changes.begin()->first;
  const InputChange& change = changes.at(slot);
  const model::Tensor& before = change.calls[kBefore]->inputs[change.argument];
  const model::Tensor& after = change.calls[kAfter]->inputs[change.argument];
  const std::string_view name = comparison.slots[slot].operator_name;
  finding.headline = finding.cause == Cause::operator_precision
                         ? state(model::Headline::other_type, name, after.type, before.type)
                     : finding.cause == Cause::operator_layout
                         ? state(model::Headline::other_layout, name, after.layout, before.layout)
                         : state(model::Headline::other_sizes, name, before, after);
  finding.advice = advice_on(change, finding.time > 0);
  for (const size_t index : entries) {
    const Entry& entry = comparison.entries[index];
    if (entry.slot != slot || entry.uses[kAfter].empty() || !finding.locations.empty()) continue;
    finding.locations = comparison.after.paths.locate(comparison.path_of(kAfter, entry.costliest(kAfter)), kAfter);
  }
  for (const size_t backward : {0, 1}) {
    const auto [was, now] = times[backward];
    const bool both = times[0] != std::array<double, 2>{} && times[1] != std::array<double, 2>{};
    if (was + now > 0)
      finding.facts.push_back(state(model::Detail::direction_time, both ? backward : 2, model::kTotalTime(was, now)));
  }
  if (std::abs(more_launches) >= 1)
    finding.facts.push_back(
        state(model::Detail::more_launches, more_launches > 0, model::kTotalCount(std::abs(more_launches))));
}

}  // namespace

// One new type or layout spreads to the operators that follow, so each of the three causes makes one claim.
void claim_operator_inputs(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  std::map<Cause, std::map<size_t, InputChange>> changes;
  for (size_t slot = 0; slot < comparison.slots.size(); ++slot) {
    if (const auto change = input_change(comparison, comparison.slots[slot]))
      changes[change->cause].emplace(slot, *change);
  }
  const std::set<std::string_view> rewritten = functions_of_a_rewrite(comparison);
  for (auto& [cause, of_cause] : changes) {
    Claim& claim = claims.emplace_back(Claim{{.cause = cause}});
    double more_launches = 0;
    for (size_t index = 0; index < comparison.entries.size(); ++index) {
      const Entry& entry = comparison.entries[index];
      const bool conversion = entry.one_sided() && converts_for(comparison.slots[entry.slot].operator_name, cause) &&
                              !rewritten.contains(comparison.path_of(entry).innermost_function());
      if (!conversion && !of_cause.contains(entry.slot)) continue;
      // A collective's size is a fact of collective.exposed.
      if (entry.group != kNoGroup && model::is_collective(comparison.groups[entry.group].costliest().name)) continue;
      claim.own.whole({&index, 1});
      more_launches += entry.more_launches();
    }
    claim.describe = [&comparison, found = std::move(of_cause)](std::span<const size_t> entries,
                                                                model::Finding& finding) {
      describe_inputs(comparison, found, entries, finding);
    };
    for (const Doing doing : {Doing::launch, Doing::code})
      claim.effects.up_to(ledger.host({doing}), more_launches * kMostCodeForACall);
  }
}

}  // namespace cuwhy::explain
