#include "explain/resolve/resolve.h"

#include <numeric>

#include "explain/resolve/subjects.h"

namespace cuwhy::explain {
namespace {

using model::Evidence;

// A merged finding is as certain as the claims that hold this much of its time.
constexpr double kMostOfTheTime = 0.5;
// Of several kernels with one cause, the finding names the lines of this many.
constexpr size_t kMostKernelLines = 2;

// A claim, with what it has won.
struct Award {
  Claim claim;
  std::vector<Holding> own;
  std::vector<AccountId> accounts;
  std::vector<std::pair<size_t, double>> open_groups;

  model::Finding& finding() { return claim.finding; }
  const model::Finding& finding() const { return claim.finding; }
};

class Resolver {
 public:
  Resolver(const Comparison& comparison, Ledger& ledger)
      : comparison_(comparison), opening_(ledger), ledger_(ledger), spoken_for_(ledger.size()) {}

  std::vector<Resolved> resolve(Claims claims) {
    std::vector<Award> awards;
    Claims roots;
    for (Claim& claim : in_order(std::move(claims))) {
      if (!claim.absorbs.empty()) {
        roots.push_back(std::move(claim));
      } else if (std::optional<Award> won = award(std::move(claim))) {
        awards.push_back(std::move(*won));
      }
    }
    awards = merged(std::move(awards));
    for (Award& each : awards) add_subjects(comparison_, ledger_, each.own, each.finding());
    absorb(std::move(roots), awards);
    std::vector<Resolved> resolved;
    resolved.reserve(awards.size());
    for (Award& each : awards)
      resolved.push_back({std::move(each.finding()), std::move(each.accounts), std::move(each.open_groups)});
    return resolved;
  }

 private:
  // What voids the comparison goes first, then proof, then roots before their effects. Only a measured root of the
  // proven cause goes before a proof: that a larger tensor's kernel is slower by its grid is true, and no answer.
  Claims in_order(Claims claims) const {
    std::vector<std::vector<model::Cause>> proven(ledger_.size());
    for (const Claim& claim : claims) {
      for (const Stake& stake : claim.finding.evidence == Evidence::proven ? claim.own : Stakes())
        proven[stake.account].push_back(claim.finding.cause);
    }
    const auto is_root_of_a_proof = [&](const Claim& claim) {
      return claim.finding.evidence == Evidence::measured && !claim.last_resort &&
             std::ranges::any_of(claim.own, [&](const Stake& stake) {
               return std::ranges::any_of(proven[stake.account],
                                          [&](model::Cause cause) { return follows_from(cause, claim.finding.cause); });
             });
    };
    std::vector<std::tuple<int, size_t, Evidence, model::Cause, double, AccountId, size_t>> order;
    for (const Claim& claim : claims) {
      const model::Finding& finding = claim.finding;
      double time = 0;
      for (const Stake& stake : claim.own) time += opening_[stake.account] * stake.part;
      const int rank = claim.last_resort                      ? 4
                       : finding.voids_comparison()           ? 0
                       : is_root_of_a_proof(claim)            ? 1
                       : finding.evidence == Evidence::proven ? 2
                                                              : 3;
      order.emplace_back(rank, depth_of(finding.cause), finding.evidence, finding.cause, -std::abs(time),
                         claim.own.empty() ? 0 : claim.own[0].account, order.size());
    }
    std::ranges::sort(order);
    Claims sorted;
    sorted.reserve(claims.size());
    for (const auto& key : order) sorted.push_back(std::move(claims[std::get<6>(key)]));
    return sorted;
  }

  double take(const Stake& stake, double own_time, Award& award) {
    double wanted = opening_[stake.account] * stake.part;
    if (stake.most) wanted = agreed(wanted, *stake.most);
    if (stake.way != Stake::Way::any && !same_sign(wanted, stake.way == Stake::Way::along ? own_time : -own_time))
      return 0;
    const double taken = ledger_.take(stake.account, wanted);
    if (taken != 0) award.accounts.push_back(stake.account);
    return taken;
  }

  void take_effects(Award& award) {
    const double own_time = award.finding().time;
    for (const Stake& stake : award.claim.effects) {
      award.finding().time += take(stake, own_time, award);
      if (!stake.most && stake.way == Stake::Way::any) spoken_for_[stake.account] = true;
    }
  }

  std::optional<Award> award(Claim claim) {
    Award won{std::move(claim)};
    model::Finding& finding = won.finding();
    for (const Stake& stake : won.claim.own) {
      if (spoken_for_[stake.account]) continue;
      // An account with no time is still its own: where the host sets the pace, the kernels that came hold none.
      won.own.push_back({stake.account, take(stake, 0, won)});
      finding.time += won.own.back().time;
    }
    // What a proof leaves of an account is rounding.
    constexpr double kLeastTime = 0.5;
    if (std::abs(finding.time) < kLeastTime && (!finding.voids_comparison() || won.claim.last_resort)) return {};
    for (const Stake& stake : won.claim.own)
      spoken_for_[stake.account] = spoken_for_[stake.account] || (!stake.most && stake.part == 1);
    take_effects(won);
    if (won.claim.open_group) won.open_groups = {{*won.claim.open_group, finding.time}};
    if (won.claim.describe) won.claim.describe(ranked_entries(comparison_, ledger_, won.own, finding.time), finding);
    return won;
  }

  // One cause in one direction is one finding, however many kernels, layers and threads it touches.
  std::vector<Award> merged(std::vector<Award> awards) const {
    std::map<std::tuple<model::Cause, bool, size_t>, std::vector<Award>> by_root;
    for (size_t index = 0; index < awards.size(); ++index) {
      const model::Finding& finding = awards[index].finding();
      // Faults are mended one by one.
      by_root[{finding.cause, finding.time > 0, finding.voids_comparison() ? index : 0}].push_back(
          std::move(awards[index]));
    }
    std::vector<Award> roots;
    roots.reserve(by_root.size());
    for (auto& [root, parts] : by_root) roots.push_back(joined(std::move(parts)));
    return roots;
  }

  Award joined(std::vector<Award> parts) const {
    std::array<double, 3> by_evidence{};
    for (const Award& part : parts) by_evidence.at(static_cast<size_t>(part.finding().evidence)) += part.finding().time;
    const double total = std::accumulate(by_evidence.begin(), by_evidence.end(), 0.0);
    const Evidence evidence = parts.size() == 1                          ? parts[0].finding().evidence
                              : by_evidence[0] / total >= kMostOfTheTime ? Evidence::proven
                              : (by_evidence[0] + by_evidence[1]) / total >= kMostOfTheTime ? Evidence::measured
                                                                                            : Evidence::suspected;
    std::ranges::stable_sort(parts, std::greater(), [&](const Award& part) {
      return std::pair(part.finding().evidence <= evidence, std::abs(part.finding().time));
    });
    Award lead = std::move(parts[0]);
    model::Finding& finding = lead.finding();
    // Its headline is about the leading part's kernel.
    if (parts.size() > 1 && finding.kernels.empty()) {
      model::Finding alone{.time = finding.time};
      add_subjects(comparison_, ledger_, lead.own, alone);
      finding.kernels.assign(alone.kernels.begin(), alone.kernels.begin() + std::min<size_t>(alone.kernels.size(), 1));
    }
    finding.time = total;
    finding.evidence = evidence;
    for (Award& part : std::span(parts).subspan(1)) {
      std::ranges::copy(part.own, std::back_inserter(lead.own));
      std::ranges::copy(part.accounts, std::back_inserter(lead.accounts));
      std::ranges::copy(part.open_groups, std::back_inserter(lead.open_groups));
      const std::vector<model::Location>& own = part.finding().locations;
      if (!finding.locations.empty() && finding.locations.size() < kMostKernelLines && !own.empty() &&
          std::ranges::count(finding.locations, own[0].frame, &model::Location::frame) == 0)
        finding.locations.push_back(own[0]);
    }
    if (parts.size() > 1) add_totals(lead, evidence == Evidence::proven ? by_evidence[0] / total : 1);
    return lead;
  }

  void add_totals(Award& award, double proven_part) const {
    std::array<double, 2> times{};
    std::set<size_t> groups;
    for (const size_t index : ranked_entries(comparison_, ledger_, award.own, 1)) {
      const Entry& entry = comparison_.entries[index];
      if (entry.group == kNoGroup) continue;
      groups.insert(entry.group);
      for (const size_t side : kSides) times[side] += entry.cost[side].time;
    }
    if (groups.size() < 2) return;
    constexpr double kNearlyAll = 0.99;
    award.finding().facts.push_back(state(
        model::Detail::all_together, model::kCount(groups.size()), model::kTotalTime(times[kBefore], times[kAfter]),
        proven_part < kNearlyAll ? std::optional(model::kPercent(100 * proven_part)) : std::nullopt));
  }

  // Of several roots that could have brought the same findings about, the one that accounts for most gets them.
  void absorb(Claims roots, std::vector<Award>& awards) {
    const auto is_effect = [](const Claim& root, const Award& award) {
      return std::ranges::count(root.absorbs, award.finding().cause) > 0;
    };
    const auto absorbable = [&](const Claim& root) {
      double time = 0;
      for (const Award& award : awards) time += is_effect(root, award) ? award.finding().time : 0;
      return std::abs(time);
    };
    while (!roots.empty()) {
      const auto best = std::ranges::max_element(roots, {}, absorbable);
      Award root{std::move(*best)};
      roots.erase(best);
      const auto effects =
          std::ranges::stable_partition(awards, [&](const Award& award) { return !is_effect(root.claim, award); });
      model::Finding& finding = root.finding();
      if (effects.empty()) {
        take_effects(root);
        if (finding.time != 0) awards.push_back(std::move(root));
        continue;
      }
      const model::Finding lead = std::ranges::max_element(effects, {}, [](const Award& award) {
                                    return std::abs(award.finding().time);
                                  })->finding();
      for (const Award& effect : effects) {
        finding.time += effect.finding().time;
        finding.effects.push_back({effect.finding().cause, effect.finding().time});
        std::ranges::copy(effect.accounts, std::back_inserter(root.accounts));
      }
      awards.erase(effects.begin(), effects.end());
      take_effects(root);
      // Any host code may have slowed, or any input changed, whatever the setting.
      const bool unspecific = lead.cause == model::Cause::cpu || lead.cause == model::Cause::other_data;
      finding.evidence = unspecific ? Evidence::suspected : std::max(lead.evidence, Evidence::measured);
      finding.facts = {state(model::Detail::effect, lead.headline)};
      std::ranges::copy(lead.facts, std::back_inserter(finding.facts));
      finding.kernels = lead.kernels;
      finding.locations = lead.locations;
      awards.push_back(std::move(root));
    }
  }

  const Comparison& comparison_;
  const Ledger opening_;
  Ledger& ledger_;
  std::vector<bool> spoken_for_;  // an earlier claim has all of it
};

}  // namespace

std::vector<Resolved> resolve(const Comparison& comparison, Claims claims, Ledger& ledger) {
  return Resolver(comparison, ledger).resolve(std::move(claims));
}

}  // namespace cuwhy::explain
