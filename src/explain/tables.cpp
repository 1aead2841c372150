#include "explain/tables.h"

#include <ranges>
#include "explain/symptoms/resources.h"

namespace cuwhy::explain {
namespace {

constexpr size_t kMostShapes = 4;

// One operator at one place, in one direction, on one side.
class OperatorTally {
 public:
  void add(const Use& use, const CallPath& path) {
    Inputs& inputs = by_inputs_[path.operation->inputs];
    inputs.time += use.cost.time;
    inputs.launches[path.scope->layer][{use.kernel, use.kind}] += use.cost.count;
    if (use.cost.time >= most_) std::tie(most_, costliest) = std::pair(use.cost.time, &path);
  }

  // Only launches are counted, so the calls are as many as the launches of the kernel that has fewest.
  model::OperatorTotal total() const {
    double calls = 0;
    double time = 0;
    std::multimap<double, const std::vector<model::Tensor>*, std::greater<>> ranked;
    for (const auto& [tensors, inputs] : by_inputs_) {
      for (const auto& [layer, launches] : inputs.launches) calls += std::ranges::min(launches | std::views::values);
      time += inputs.time;
      if (!tensors.empty()) ranked.emplace(inputs.time, &tensors);
    }
    model::OperatorTotal result{whole(calls), std::llround(time)};
    for (const auto* tensors : ranked | std::views::values | std::views::take(kMostShapes))
      result.shapes.push_back(*tensors);
    return result;
  }

  const CallPath* costliest = nullptr;

 private:
  struct Inputs {
    double time = 0;
    std::map<std::string_view, std::map<std::pair<const KernelView*, model::OpKind>, double>> launches;  // by layer
  };
  std::map<std::vector<model::Tensor>, Inputs> by_inputs_;
  double most_ = 0;
};

// A side may be null.
std::vector<model::OperatorRow> rows_of(const std::array<const SideView*, 2>& sides, const Places& places) {
  std::map<std::tuple<uint32_t, std::string_view, bool>, std::array<OperatorTally, 2>> tallies;
  for (const size_t side : kSides) {
    for (const Use& use : sides[side] != nullptr ? std::span(sides[side]->uses) : std::span<const Use>()) {
      const CallPath& path = sides[side]->paths.of_site(use.site);
      if (path.operation != nullptr)
        tallies[{places.of(side, use.site), path.operator_name(), path.direction() == model::Direction::backward}][side]
            .add(use, path);
    }
  }
  std::vector<model::OperatorRow> rows;
  std::vector<model::Location> innermost;
  std::map<std::tuple<model::Frame, std::string, model::Direction>, std::vector<size_t>> lookalikes;
  for (const auto& [key, tally] : tallies) {
    const size_t side = tally[kAfter].costliest != nullptr ? kAfter : kBefore;
    const CallPath& path = *tally[side].costliest;
    const std::vector<model::Location> locations = sides[side]->paths.locate(path, side);
    lookalikes[{locations[0].frame, path.operation->name, locations[0].direction}].push_back(rows.size());
    innermost.push_back(locations.back());
    model::OperatorRow& row = rows.emplace_back(model::OperatorRow{path.operation->name, locations[0]});
    if (tally[kBefore].costliest != nullptr) row.before = tally[kBefore].total();
    if (tally[kAfter].costliest != nullptr) row.after = tally[kAfter].total();
  }
  // One line of the user's may call a whole model. Its rows then differ only in the line inside the package.
  for (const auto& [look, indexes] : lookalikes) {
    for (size_t i = 0; indexes.size() > 1 && i < indexes.size(); ++i) rows[indexes[i]].location = innermost[indexes[i]];
  }
  std::ranges::stable_sort(rows, std::greater(), [](const model::OperatorRow& row) {
    return std::abs((row.after ? row.after->total : 0) - (row.before ? row.before->total : 0));
  });
  return rows;
}

}  // namespace

model::Ratio reported(const stats::Ratio& ratio) {
  if (!ratio.interval) return {ratio.estimate};
  return {ratio.estimate, ratio.interval->low, ratio.interval->high};
}

std::vector<model::KernelRow> kernel_rows(const Comparison& comparison) {
  constexpr std::array kCodeNames{"identical", "changed", "unknown"};
  std::vector<model::KernelRow> rows;
  for (uint32_t number = 0; const KernelGroup& group : comparison.groups) {
    const auto& [before, after] = group.kernels;
    for (size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
      model::KernelRow& row =
          rows.emplace_back(model::KernelRow{.group = number, .code = kCodeNames.at(static_cast<size_t>(group.code))});
      if (i < before.size()) row.before = before[i]->total();
      if (i < after.size()) row.after = after[i]->total();
      if (!group.one_sided()) row.ratio = reported(group.ratio);
      if (i == 0 && group.code == CodeChange::changed && !group.one_sided())
        add_study(find_study(comparison.recording.studies, *row.before->code, *row.after->code), row);
    }
    ++number;
  }
  return rows;
}

std::vector<model::OperatorRow> operator_rows(const Comparison& comparison) {
  return rows_of({&comparison.before, &comparison.after}, comparison.places);
}

std::vector<model::OperatorRow> operator_rows(const SideView& side, size_t index) {
  if (side.detail == nullptr || side.detail->operators.empty()) return {};
  std::vector<model::OperatorRow> rows = rows_of({nullptr, &side}, Places(side, side));
  for (model::OperatorRow& row : rows) row.location.side = index;
  return rows;
}

}  // namespace cuwhy::explain
