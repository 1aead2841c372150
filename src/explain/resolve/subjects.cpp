#include "explain/resolve/subjects.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"

namespace cuwhy::explain {
namespace {

constexpr double kLaunchCost = 3000;  // in nanoseconds; roughly, and only to rank places where the host sets the pace
constexpr size_t kMostLocations = 8;
// A place or layer with less than this part of the costliest one's time is not worth opening.
constexpr double kLeastPartOfTop = 0.05;

template <class Key>
std::vector<std::pair<Key, double>> by_weight(const std::map<Key, double>& weights) {
  std::vector<std::pair<Key, double>> ranked(weights.begin(), weights.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  return ranked;
}

// Positive toward `time`.
std::map<size_t, double> entry_weights(const Comparison& comparison, const Ledger& ledger,
                                       std::span<const Holding> holdings, double time) {
  std::map<size_t, double> weights;
  for (const Holding& holding : holdings) {
    const std::optional<size_t> entry = ledger.entry_at(holding.account);
    if (!entry) continue;
    const double launches =
        holding.account == Ledger::launches(*entry) ? comparison.entries[*entry].more_launches() : 0;
    weights[*entry] += (time < 0 ? -1 : 1) * (holding.time + kLaunchCost * launches);
  }
  return weights;
}

void add_kernels(const Comparison& comparison, const std::map<size_t, double>& weights, model::Finding& finding) {
  std::map<std::string_view, double> by_name;
  for (const auto& [index, weight] : weights) {
    const Entry& entry = comparison.entries[index];
    if (entry.group == kNoGroup || weight == 0) continue;
    std::unordered_set<const KernelView*> kernels;
    for (const Use* use : entry.uses[entry.uses[kAfter].empty() ? kBefore : kAfter]) kernels.insert(use->kernel);
    const KernelView* costliest = entry.costliest(entry.uses[kAfter].empty() ? kBefore : kAfter).kernel;
    for (const KernelView* kernel : kernels) by_name[kernel->name] += kernel == costliest ? weight : 0;
  }
  const std::unordered_set<std::string> known(finding.kernels.begin(), finding.kernels.end());
  for (const auto& [name, weight] : by_weight(by_name)) {
    if (!known.contains(std::string(name))) finding.kernels.emplace_back(name);
  }
}

struct Lead {
  double weight = 0;
  std::vector<model::Location> locations;
  std::optional<model::Statement> caller;
};

void count_layers(const Comparison& comparison, std::span<const size_t> entries, size_t dearer,
                  model::Location& location) {
  std::map<std::string_view, double> layers;
  for (const size_t index : entries) {
    for (const size_t side : kSides) {
      for (const Use* use : comparison.entries[index].uses[side]) {
        const model::Scope* scope = comparison.path_of(side, *use).scope;
        if (scope != nullptr && !scope->layer.empty())
          layers[scope->layer] += side == dearer ? use->cost.time : -use->cost.time;
      }
    }
  }
  const auto ranked = by_weight(layers);
  if (ranked.empty() || ranked[0].second <= 0) return;
  location.layer = ranked[0].first;
  location.layers = std::ranges::count_if(
      ranked, [&](const auto& layer) { return layer.second >= 4 * kLeastPartOfTop * ranked[0].second; });
}

void add_gpu_leads(const Comparison& comparison, const std::map<size_t, double>& weights, size_t dearer,
                   std::vector<Lead>& leads) {
  std::map<size_t, double> slots;
  std::unordered_map<size_t, std::vector<size_t>> entries;
  for (const auto& [index, weight] : weights) {
    slots[comparison.entries[index].slot] += weight;
    entries[comparison.entries[index].slot].push_back(index);
  }
  const auto ranked = by_weight(slots);
  for (const auto& [slot, weight] : std::span(ranked).first(std::min(ranked.size(), 4 * kMostLocations))) {
    const Entry& entry =
        comparison.entries[std::ranges::max(entries[slot], {}, [&](size_t index) { return weights.at(index); })];
    // Where both sides have the line, the user opens the newer one.
    const size_t side =
        entry.uses[kAfter].empty() || (dearer == kBefore && entry.more_launches() < 0) ? kBefore : kAfter;
    Lead& lead = leads.emplace_back(
        Lead{weight, comparison.side(side).paths.locate(comparison.path_of(side, entry.costliest(side)), side)});
    for (model::Location& location : lead.locations) count_layers(comparison, entries[slot], dearer, location);
  }
}

// The calls of one function from one place and operator.
struct Caller {
  std::array<HostCost, 2> cost;
  uint32_t site = model::kNone;  // the dearer side's costliest
  double most = -1;
};

double idle_of(const HostCost& cost) { return cost.exposed + cost.drained; }

void add_host_leads(const Comparison& comparison, const Account& account, double time, size_t dearer,
                    std::vector<Lead>& leads) {
  std::map<std::tuple<std::string_view, uint32_t, std::string_view>, Caller> callers;
  for (const size_t side : kSides) {
    const SideView& view = comparison.side(side);
    const auto sites = view.host.sites.find(account);
    if (sites == view.host.sites.end()) continue;
    for (const auto& [site, cost] : sites->second) {
      Caller& caller = callers[{view.detail->sites[site].api, comparison.places.of(side, site),
                                view.paths.of_site(site).operator_name()}];
      caller.cost[side] += cost;
      if (side == dearer && cost.calls > 0 && idle_of(cost) > caller.most)
        std::tie(caller.most, caller.site) = std::pair(idle_of(cost), site);
    }
  }
  std::map<const Caller*, double> weights;
  double total = 0;
  for (const auto& [key, caller] : callers) {
    const double weight = idle_of(caller.cost[dearer]) - idle_of(caller.cost[1 - dearer]);
    if (weight > 0 && caller.site != model::kNone) total += weights[&caller] = weight;
  }
  auto ranked = by_weight(weights);
  std::ranges::sort(ranked, std::greater(),
                    [](const auto& entry) { return std::pair(entry.second, entry.first->site); });
  const SideView& view = comparison.side(dearer);
  for (const auto& [caller, weight] : std::span(ranked).first(std::min(ranked.size(), kMostLocations))) {
    const CallPath& path = view.paths.of_site(caller->site);
    leads.push_back({std::abs(time) * weight / total, view.paths.locate(path, dearer),
                     state(model::Detail::caller, view.detail->sites[caller->site].api,
                           model::kTotalCount(caller->cost[kBefore].calls, caller->cost[kAfter].calls), path.library)});
  }
}

// The sides' files may lie in two checkouts.
bool same_place(const model::Location& first, const model::Location& second) {
  const auto key = [](const model::Location& each) {
    return std::tie(each.frame.function, each.frame.line, each.operation, each.direction, each.caller);
  };
  return key(first) == key(second) &&
         (first.side == second.side ? first.frame == second.frame
                                    : file_name(first.frame.file) == file_name(second.frame.file));
}

}  // namespace

std::vector<size_t> ranked_entries(const Comparison& comparison, const Ledger& ledger,
                                   std::span<const Holding> holdings, double time) {
  std::vector<size_t> entries;
  for (const auto& [entry, weight] : by_weight(entry_weights(comparison, ledger, holdings, time)))
    entries.push_back(entry);
  return entries;
}

void add_subjects(const Comparison& comparison, const Ledger& ledger, std::span<const Holding> holdings,
                  model::Finding& finding) {
  const std::map<size_t, double> weights = entry_weights(comparison, ledger, holdings, finding.time);
  add_kernels(comparison, weights, finding);

  const size_t dearer = dearer_side(finding.time);
  std::vector<Lead> leads;
  add_gpu_leads(comparison, weights, dearer, leads);
  // Launching is all over the program. Where kernels came or went, they say better which launches.
  for (const Holding& holding : holdings) {
    const Account* account = ledger.host_at(holding.account);
    if (account != nullptr && same_sign(holding.time, finding.time) &&
        (account->doing != Doing::launch || finding.kernels.empty()))
      add_host_leads(comparison, *account, holding.time, dearer, leads);
  }
  std::ranges::stable_sort(leads, std::greater(), &Lead::weight);
  const auto with_caller = std::ranges::find_if(leads, [](const Lead& lead) { return lead.caller.has_value(); });
  if (with_caller != leads.end() && finding.kernels.empty() && with_caller->weight >= kLeastPartOfTop * leads[0].weight)
    finding.facts.insert(finding.facts.begin(), *with_caller->caller);
  for (const Lead& lead : leads) {
    if (lead.weight <= 0 || lead.weight < kLeastPartOfTop * leads[0].weight) break;
    for (const model::Location& location : lead.locations) {
      const auto known = std::ranges::find_if(finding.locations,
                                              [&](const model::Location& each) { return same_place(each, location); });
      if (known == finding.locations.end()) {
        finding.locations.push_back(location);
      } else if (known->layers < location.layers) {
        *known = location;
      }
    }
  }
  finding.locations.resize(std::min(finding.locations.size(), kMostLocations));
}

}  // namespace cuwhy::explain
