// How near the costliest kernels are to the card's limits, and what would bring them nearer.

#include <algorithm>

#include "explain/advice/mechanisms.h"
#include "explain/proof/counts.h"
#include "explain/symptoms/counters/contrast.h"
#include "explain/symptoms/culprit.h"
#include "model/names.h"
#include "model/topics/savings.h"

namespace cuwhy::explain::advice {
namespace {

using model::SavingFact;

constexpr size_t kMostStandings = 40;
constexpr double kNearLimit = 0.6, kInASecond = 1e9;

bool is_debug(const KernelView& kernel) { return std::ranges::any_of(kernel.code, &model::KernelCode::debug); }

std::optional<model::Rate> rate_of_work(double amount, double time, double peak) {
  if (!std::isfinite(amount / time)) return {};
  return model::Rate{kInASecond * amount / time, std::isfinite(peak) ? std::optional(kInASecond * peak) : std::nullopt};
}

model::KernelStanding standing_of(const Situation& at, const KernelView& kernel, const Demand& demand) {
  model::KernelStanding standing{
      .name = kernel.name, .launches = kernel.cost.count / at.steps, .time = at.fit * kernel.cost.time / at.steps};
  if (const std::vector<model::Location> places = at.locate(at.sites_of(kernel)); !places.empty())
    standing.location = places[0];
  const double bytes = demand.readings.dram_bytes;
  const double peak = demand.memory_use > 0 ? bytes / demand.time / demand.memory_use : at.card.memory_bytes;
  standing.bytes = rate_of_work(bytes, demand.time, peak);
  if (const std::optional<Arithmetic> type = demand.main_arithmetic(at.card)) {
    standing.operations =
        rate_of_work(demand.operations.at(static_cast<size_t>(*type)), demand.time, at.card.peak(*type));
    standing.operation_type = kArithmeticNames.at(static_cast<size_t>(*type));
  }
  if (const auto [limit, time] = demand.bound(at.card); time > 0 && demand.time > 0) {
    standing.limit = limit;
    standing.limit_use = std::min(time / demand.time, 1.0);
  }
  if (standing.limit_use >= kNearLimit) {
    standing.mechanism = state(SavingFact::at_limit, name_of(*standing.limit));
  } else if (const std::optional<model::Statement> stall = main_stall(demand.readings)) {
    standing.mechanism = state(SavingFact::stalls, *stall);
  }
  return standing;
}

model::Finding finding_for(const Situation& at, const KernelView& kernel, const Demand& demand, const Remedy& remedy) {
  model::Finding finding = finding_of(remedy.symptom);
  finding.kernels = {kernel.name};
  finding.time = remedy.part * kernel.cost.shared * (1 - remedy.time / remedy.time_now);
  finding.facts.push_back(state(SavingFact::would_take, model::kTime(remedy.time_now), model::kTime(remedy.time)));
  if (demand.experiment != nullptr) finding.counters = counter_rows(*demand.experiment, {demand.experiment->all()});
  if (remedy.culprit != nullptr) {
    if (std::optional<model::Location> line = locate(*demand.listing, *remedy.culprit, kernel.name, at.side)) {
      line->text = at.view.side.source_of(line->frame);
      finding.locations.push_back(std::move(*line));
    } else {
      finding.facts.push_back(
          state(model::Detail::worst_instruction, instruction_statement(*demand.listing, *remedy.culprit)));
    }
  }
  std::ranges::move(at.locate(at.sites_of(kernel)), std::back_inserter(finding.locations));
  return finding;
}

// The fluid solver in tests/recordings takes 3.8 times as long with -G, and the exam's blur 22 times.
void add_debug_build(const Situation& at, Findings& findings) {
  constexpr double kSavedByOptimising = 0.75;
  model::Finding finding{.cause = model::Cause::debug_build};
  for (const KernelView* kernel : at.costliest_kernels()) {
    if (!is_debug(*kernel)) continue;
    finding.kernels.push_back(kernel->name);
    finding.time += kSavedByOptimising * kernel->cost.shared;
  }
  finding.headline = state(SavingFact::debug_build, model::kCount(finding.kernels.size()));
  findings.push_back(std::move(finding));
}

}  // namespace

std::vector<model::KernelStanding> advise_on_kernels(const Situation& situation, const IndirectAccesses& indirect,
                                                     Findings& findings) {
  add_debug_build(situation, findings);
  std::vector<model::KernelStanding> standings;
  for (const KernelView* kernel : situation.costliest_kernels()) {
    if (standings.size() == kMostStandings) break;
    const Demand demand(situation, *kernel);
    model::KernelStanding& standing = standings.emplace_back(standing_of(situation, *kernel, demand));
    if (!kernel->library.empty() || is_debug(*kernel) || model::is_collective(kernel->name) || demand.time <= 0)
      continue;
    const auto offsets = demand.listing != nullptr ? indirect.find(demand.listing->identity) : indirect.end();
    const std::vector<Remedy> remedies =
        remedies_for(situation, *kernel, demand, offsets != indirect.end() ? offsets->second : std::set<uint32_t>());
    if (!remedies.empty()) standing.mechanism = remedies[0].symptom.headline;
    for (const Remedy& remedy : remedies) findings.push_back(finding_for(situation, *kernel, demand, remedy));
  }
  return standings;
}

}  // namespace cuwhy::explain::advice
