#include "explain/comparison.h"

#include <fmt/core.h>

#include "base/parallel.h"
#include "explain/amounts.h"
#include "model/names.h"

namespace cuwhy::explain {

namespace {

std::array<std::optional<SideView>, 2> views_of(const model::Recording& recording) {
  std::array<std::optional<SideView>, 2> views;
  parallel_for(views.size(), [&](size_t side) { views[side].emplace(recording.sides.at(side)); });
  return views;
}

}  // namespace

Comparison::Comparison(const model::Recording& recording) : Comparison(recording, views_of(recording)) {}

Comparison::Comparison(const model::Recording& recording, std::array<std::optional<SideView>, 2> views)
    : before(std::move(views[kBefore].value())),
      after(std::move(views[kAfter].value())),
      groups(pair_kernels(before, after, recording)),
      host_code(host_code_change(before, after)),
      studies(recording.studies),
      experiments(recording.experiments) {}

const model::Experiment* Comparison::experiment_on(const KernelGroup& group) const {
  if (!group.one_to_one()) return nullptr;
  const auto found = std::ranges::find(experiments, std::array{group.before().symbol, group.after().symbol},
                                       &model::Experiment::symbols);
  return found != experiments.end() ? &*found : nullptr;
}

const model::Listing* Comparison::listing_of(const KernelGroup& group, size_t index) const {
  const auto code = group.kernels[index].front()->total().code;
  return code ? find_listing(side(index).side.listings, code->identity) : nullptr;
}

bool Comparison::moved_to_host(const KernelGroup& group) const {
  if (!group.one_sided() || !host_code.clear || host_code.blocked) return false;
  const double kernel_change = group.cost[kAfter].time - group.cost[kBefore].time;
  if (!same_sign(host_code.excess, -kernel_change)) return false;
  // The host must get at the data, and hardly does the job faster than the GPU did.
  const auto traffic = [](const SideView& side) {
    const model::Paging& paging = side.detail->paging;
    return side.copy(model::OpKind::to_host).cost.bytes + side.copy(model::OpKind::to_device).cost.bytes +
           paging.bytes_to_host + paging.bytes_to_device;
  };
  const double excess = std::abs(host_code.excess);
  const bool more_traffic = traffic(dearer(host_code.excess)) > kOtherCount * traffic(cheaper(host_code.excess));
  constexpr double kBeyondChance = 5e6;
  return more_traffic ? excess > std::abs(kernel_change) / 4
                      : excess > std::max(std::abs(kernel_change), kBeyondChance);
}

std::string names_of(const std::vector<const KernelView*>& kernels, size_t most) {
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const KernelView* kernel : kernels) names.push_back(model::short_name(kernel->name));
  return listed(names, most);
}

KernelGroup speak_of_all(const std::vector<const KernelGroup*>& groups, model::Finding& finding) {
  KernelGroup all;
  for (const KernelGroup* group : groups) {
    if (group->costliest().name != finding.kernel) finding.other_kernels.push_back(group->costliest().name);
    for (const size_t side : {kBefore, kAfter}) {
      std::ranges::copy(group->kernels[side], std::back_inserter(all.kernels[side]));
      all.cost[side] += group->cost[side];
    }
  }
  return all;
}

void name_place(const std::string& lead, const std::vector<const model::Frame*>& frames, model::Finding& finding) {
  if (frames.empty()) return;
  const bool lacks_lines = frames[0]->line == 0 && !frames[0]->module.empty();
  finding.details.push_back(
      fmt::format("{} {}{}.", lead, describe(frames), lacks_lines ? "; build with -g for lines" : ""));
  if (!finding.caller) finding.caller = *frames[0];
}

void name_caller(const Comparison& comparison, const std::vector<Account>& accounts, model::Finding& finding) {
  struct Caller {
    HostCost cost;
    double most = -1;
    uint32_t stack = model::kNone;  // of its costliest site
  };
  const auto weight = [](const HostCost& cost) { return cost.exposed + cost.drained; };
  const auto callers_on = [&](const SideView& side) {
    std::map<std::pair<std::string, std::string>, Caller> found;
    for (const auto& [account, sites] : side.host.sites) {
      if (std::ranges::count(accounts, account) == 0) continue;
      for (const auto& [index, cost] : sites) {
        const model::Site& site = side.detail->sites[index];
        if (cost.calls == 0) continue;
        Caller& caller = found[{site.api, side.callers.function(site.stack)}];
        caller.cost += cost;
        if (weight(cost) > caller.most) std::tie(caller.most, caller.stack) = std::pair(weight(cost), site.stack);
      }
    }
    return found;
  };
  const SideView& dearer = comparison.dearer(finding.time);
  const auto callers = callers_on(dearer);
  auto others = callers_on(comparison.cheaper(finding.time));
  const auto top = std::ranges::max_element(
      callers, {}, [&](const auto& entry) { return weight(entry.second.cost) - weight(others[entry.first].cost); });
  if (top == callers.end()) return;
  const auto& [key, caller] = *top;
  const std::string_view library = dearer.callers.library(caller.stack);
  name_place(fmt::format("{}{}: {}{} in", finding.time > 0 ? "" : "Before, ", key.first,
                         counted(whole(caller.cost.calls), "call"),
                         library.empty() ? "" : fmt::format(" through {}", library)),
             dearer.callers.own_frames(caller.stack), finding);
}

}  // namespace cuwhy::explain
