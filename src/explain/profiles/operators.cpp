// A framework's operators, as its summary lists them.
#include "explain/profiles/parts.h"

namespace cuwhy::explain {
namespace {

double time_of_operators(const model::ProfileFacts& facts) {
  double time = 0;
  for (const auto& [name, total] : facts.operator_times) time += total.time;
  return time;
}

void let_operators_stand_for_kernels(model::ProfileRun& profile) {
  const model::Ns whole = profile.run.span + profile.facts.not_shown;
  std::vector<model::OpTotal> totals;
  profile.run.op_types.clear();
  for (const auto& [name, total] : profile.facts.operator_times) {
    totals.push_back(
        {.type = static_cast<uint32_t>(totals.size()), .count = 1.0 * total.count, .time = 1.0 * total.time});
    profile.run.op_types.push_back({.kind = model::OpKind::kernel, .symbol = name});
  }
  model::lay_end_to_end(totals, profile.run);
  profile.facts.not_shown = std::max<model::Ns>(whole - profile.run.span, 0);
  profile.facts.shows_every_kernel = false;
  profile.facts.operators_as_kernels = true;
  profile.facts.format += " of operators";
}

}  // namespace

void level_operators(ProfileSides& sides) {
  constexpr double kRounding = 1.001;  // each time has at least four digits
  double all = 0, in_kernels = 0, in_operators = 0;
  bool lacks_kernels = false;
  for (const ProfileSet& set : sides) {
    for (const model::ProfileRun& profile : set.runs) {
      const double whole = profile.run.span + profile.facts.not_shown, operators = time_of_operators(profile.facts);
      if (operators == 0 || operators > kRounding * whole) return;
      all += whole;
      in_kernels += profile.run.span;
      in_operators += operators;
      lacks_kernels = lacks_kernels || profile.facts.operators_as_kernels;
    }
  }
  if (!lacks_kernels && in_kernels >= std::min(all / 2, in_operators)) return;
  for (ProfileSet& set : sides) {
    for (model::ProfileRun& profile : set.runs) {
      if (!profile.facts.operators_as_kernels) let_operators_stand_for_kernels(profile);
    }
  }
}

void keep_only_totals_against_operators(ProfileSides& sides) {
  if (sides[kBefore].runs[0].facts.operators_as_kernels == sides[kAfter].runs[0].facts.operators_as_kernels) return;
  for (ProfileSet& set : sides) {
    for (model::ProfileRun& profile : set.runs) {
      profile.facts.not_shown += profile.run.span;
      profile.facts.shows_every_kernel = false;
      model::lay_end_to_end({}, profile.run);
    }
  }
}

std::vector<model::OperatorRow> summary_operators(const model::ProfileFacts* before, const model::ProfileFacts* after) {
  std::map<std::string_view, model::OperatorRow> by_name;
  for (const size_t side : kSides) {
    const model::ProfileFacts* facts = side == kBefore ? before : after;
    if (facts == nullptr) continue;
    if (facts->operator_times.empty()) return {};
    for (const auto& [name, total] : facts->operator_times) {
      model::OperatorRow& row = by_name[name];
      row.name = row.location.operation = name;
      row.location.side = side;
      (side == kBefore ? row.before : row.after) = model::OperatorTotal{total.count, total.time};
    }
  }
  std::vector<model::OperatorRow> rows;
  rows.reserve(by_name.size());
  const auto may_be_hidden = [](const model::ProfileFacts* facts, const model::OperatorTotal& others) {
    return facts != nullptr && others.total <= kOtherCount * facts->not_shown;
  };
  for (auto& [name, row] : by_name) {
    if ((!row.before && may_be_hidden(before, *row.after)) || (!row.after && may_be_hidden(after, *row.before)))
      continue;
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, std::greater(), [](const model::OperatorRow& row) {
    return std::abs((row.after ? row.after->total : 0) - (row.before ? row.before->total : 0));
  });
  return rows;
}

}  // namespace cuwhy::explain
