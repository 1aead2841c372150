#include "explain/symptoms/operator_inputs.h"

namespace cuwhy::explain {
namespace {

// Where shapes vary from call to call, each is rare, and one that only a side has tells nothing.
constexpr double kLeastPartOfSlot = 0.1;

struct InputsOrder {
  bool operator()(const model::Operator* first, const model::Operator* second) const {
    return first->inputs < second->inputs;
  }
};

using TimeByInputs = std::map<const model::Operator*, double, InputsOrder>;

std::optional<InputChange> difference(const model::Operator& before, const model::Operator& after) {
  if (before.inputs.size() != after.inputs.size()) return {};  // another overload
  const auto first_unlike = [&](auto field, model::Cause cause) -> std::optional<InputChange> {
    for (size_t i = 0; i < before.inputs.size(); ++i) {
      const auto& old_value = before.inputs[i].*field;
      const auto& new_value = after.inputs[i].*field;
      if (!old_value.empty() && !new_value.empty() && old_value != new_value)
        return InputChange{cause, {&before, &after}, i};
    }
    return {};
  };
  if (const auto found = first_unlike(&model::Tensor::type, model::Cause::operator_precision)) return found;
  if (const auto found = first_unlike(&model::Tensor::sizes, model::Cause::operator_shape)) return found;
  return first_unlike(&model::Tensor::layout, model::Cause::operator_layout);
}

// One line may serve layers of many sizes, so a call is compared with the other side's of the same sizes, if it has
// one.
const model::Operator* with_same_sizes(const model::Operator& call, const TimeByInputs& others) {
  const model::Operator* found = nullptr;
  for (const auto& [other, time] : others) {
    if (std::ranges::equal(call.inputs, other->inputs, {}, &model::Tensor::sizes, &model::Tensor::sizes) &&
        (found == nullptr || time > others.at(found)))
      found = other;
  }
  return found;
}

// Where each request brings other sizes, only an argument that keeps its own on each side, such as a weight, has
// changed.
std::optional<InputChange> change_of_fixed_sizes(const std::array<TimeByInputs, 2>& sides) {
  const std::array calls{sides[kBefore].begin()->first, sides[kAfter].begin()->first};
  for (size_t i = 0; i < std::min(calls[kBefore]->inputs.size(), calls[kAfter]->inputs.size()); ++i) {
    const auto is_fixed = [&](size_t side) {
      return std::ranges::all_of(sides[side], [&](const auto& call) {
        return i < call.first->inputs.size() && call.first->inputs[i].sizes == calls[side]->inputs[i].sizes;
      });
    };
    if (calls[kBefore]->inputs[i].sizes != calls[kAfter]->inputs[i].sizes && std::ranges::all_of(kSides, is_fixed))
      return InputChange{model::Cause::operator_shape, calls, i};
  }
  return {};
}

// Compares the costliest inputs that only one side has; for a side with none of its own, its costliest of all.
std::optional<InputChange> compare_inputs(const std::array<TimeByInputs, 2>& sides,
                                          const std::array<double, 2>& totals) {
  std::array<const model::Operator*, 2> top{};
  std::array<TimeByInputs, 2> own;
  std::optional<size_t> telling;
  for (const size_t side : kSides) {
    if (sides[side].empty()) return {};
    std::ranges::copy_if(sides[side], std::inserter(own[side], own[side].end()),
                         [&](const auto& call) { return !sides[1 - side].contains(call.first); });
    const auto& [call, time] =
        *std::ranges::max_element(own[side].empty() ? sides[side] : own[side], {}, &TimeByInputs::value_type::second);
    top[side] = call;
    if (!own[side].empty() && time >= kLeastPartOfSlot * totals[side]) telling = side;
  }
  if (!telling) return {};
  if (const model::Operator* alike = with_same_sizes(*top[*telling], own[1 - *telling])) top[1 - *telling] = alike;
  return difference(*top[kBefore], *top[kAfter]);
}

}  // namespace

// The operator that the program asked for comes first. Under autocast only the one that does the work sees other types.
std::optional<InputChange> input_change(const Comparison& comparison, const Slot& slot) {
  if (slot.operator_name.empty()) return {};
  std::map<std::pair<bool, std::string_view>, std::array<TimeByInputs, 2>> calls;
  std::array<double, 2> totals{}, most_launches{};
  for (const size_t index : slot.entries) {
    for (const size_t side : kSides) {
      for (const Use* use : comparison.entries[index].uses[side]) {
        const CallPath& path = comparison.path_of(side, *use);
        totals[side] += use->cost.time;
        if (path.operator_name() != slot.operator_name) continue;  // its launches moved here
        most_launches[side] = std::max(most_launches[side], use->cost.count);
        calls[{false, slot.operator_name}][side][path.operation] += use->cost.time;
        if (path.scope->operators.empty()) continue;
        const model::Operator& inner = comparison.side(side).detail->operators[path.scope->operators.back()];
        if (&inner != path.operation) calls[{true, inner.name}][side][&inner] += use->cost.time;
      }
    }
  }
  for (const auto& [key, sides] : calls) {
    constexpr size_t kFewestVarying = 3;
    const bool varying = std::min(sides[kBefore].size(), sides[kAfter].size()) >= kFewestVarying &&
                         2 * std::ranges::max(most_launches) <= comparison.steps;
    std::optional<InputChange> change = compare_inputs(sides, totals);
    if (varying && (!change || change->cause == model::Cause::operator_shape)) change = change_of_fixed_sizes(sides);
    if (change) return change;
  }
  return {};
}

std::optional<model::Statement> optional_tensor(const Comparison& comparison, const Slot& slot) {
  if (slot.operator_name.empty()) return {};
  std::array<std::map<size_t, const model::Operator*>, 2> by_tensors;
  for (const size_t index : slot.entries) {
    for (const size_t side : kSides) {
      for (const Use* use : comparison.entries[index].uses[side]) {
        const CallPath& path = comparison.path_of(side, *use);
        if (path.operator_name() == slot.operator_name)
          by_tensors[side][path.operation->inputs.size()] = path.operation;
      }
    }
  }
  if (by_tensors[kBefore].size() != 1 || by_tensors[kAfter].size() != 1) return {};
  const auto &before = by_tensors[kBefore].begin()->second->inputs, &after = by_tensors[kAfter].begin()->second->inputs;
  const bool added = after.size() > before.size();
  const auto &more = added ? after : before, &fewer = added ? before : after;
  if (fewer.empty() || more.size() != fewer.size() + 1 || more.back().type.empty()) return {};
  return state(model::Detail::other_tensors, slot.operator_name, added, more.back());
}

}  // namespace cuwhy::explain
