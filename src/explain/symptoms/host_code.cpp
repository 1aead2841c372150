#include "explain/symptoms/host_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/amounts.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// The host code that goes with one traced call: the probe's own work at least, a framework's dispatch at most.
constexpr double kLeastCodePerCall = 500, kMostCodePerCall = 3000;
// Host time differs by up to a quarter between runs of one program, and each side has one detail run.
constexpr double kBeyondHostNoise = 1.5;
// Samples come at the kernel's tick, of up to 10 ms: less time than this is a handful of them.
constexpr double kLeastSampledTime = 12e6;
// A function is named in place of its caller when it holds this much of the caller's change.
constexpr double kMostOfTheChange = 0.7;

struct FunctionCost : SampleCost {
  double depth = 0;  // weighted by time; 0 for the innermost own frame
};

std::map<std::string, FunctionCost> inclusive_costs(const SideView& side) {
  std::map<std::string, FunctionCost> costs;
  for (const auto& [stack, cost] : side.host.code_samples) {
    std::set<std::string> seen;  // a recursive function counts once
    for (const model::Frame* frame : side.paths.of_stack(stack).own) {
      if (frame->inlined || !seen.insert(frame->function).second) continue;
      FunctionCost& total = costs[frame->function];
      total.time += cost.time;
      total.exposed += cost.exposed;
      total.blocked += cost.blocked;
      total.depth += cost.time * (seen.size() - 1);
    }
  }
  return costs;
}

std::string outermost_foreign_function(const model::Run& run, uint32_t stack) {
  std::string name;
  if (stack == model::kNone) return name;
  for (const uint32_t index : run.stacks[stack]) {
    const model::Frame& frame = run.frames[index];
    if (frame.origin == model::Origin::program) break;
    if (frame.function.empty() || frame.function.starts_with("__libc_start")) continue;
    // Its wrappers are named for how they handle errors, and not for the operator.
    name = contains(frame.module, "libtorch_python") ? ""
           : frame.module.empty()                    ? frame.function
                                                     : model::base_name(frame.function);
    if (frame.module.empty() && !frame.file.empty()) name += fmt::format(" ({})", file_name(frame.file));
  }
  return name;
}

bool in_data_loader(const model::Run& run, uint32_t stack) {
  return stack != model::kNone && std::ranges::any_of(run.stacks[stack], [&](uint32_t index) {
           return contains(run.frames[index].function, "DataLoader") ||
                  contains(run.frames[index].file, "torch/utils/data/");
         });
}

// Fills in the place, among the samples that pass through `function` (any, if it is null), that most often came up.
void find_place(const SideView& side, const std::string* function, HostCodeChange& change) {
  std::map<std::vector<const model::Frame*>, double> places;
  std::map<std::string, double> insides;
  double total = 0;
  double blocked = 0, loading = 0;
  for (const auto& [stack, cost] : side.host.code_samples) {
    std::vector<const model::Frame*> frames = side.paths.of_stack(stack).own;
    const auto named = std::ranges::find_if(frames, [&](const model::Frame* frame) {
      return function != nullptr && !frame->inlined && frame->function == *function;
    });
    if (function != nullptr && named == frames.end()) continue;
    places[{named, frames.end()}] += cost.exposed;
    insides[outermost_foreign_function(*side.detail, stack)] += cost.exposed;
    total += cost.exposed;
    if (in_data_loader(*side.detail, stack)) loading += cost.exposed;
    blocked += cost.exposed * cost.blocked / std::max(cost.time, 1.0);
  }
  if (total <= 0) return;
  const auto by_time = [](const auto& entry) { return entry.second; };
  change.frames = std::ranges::max_element(places, {}, by_time)->first;
  if (const auto inside = std::ranges::max_element(insides, {}, by_time); inside->second > total / 2)
    change.inside = inside->first;
  change.blocked = blocked > total / 2;
  change.loads_data = loading > total / 2;
}

// The innermost function that has most of the largest gain, or null, and that gain.
template <class Gain>
std::pair<const std::string*, double> innermost_carrier(const std::map<std::string, FunctionCost>& costs, Gain gain) {
  double most = 0;
  for (const auto& [function, cost] : costs) most = std::max(most, gain(function, cost));
  const std::string* innermost = nullptr;
  double least_depth = HUGE_VAL;
  for (const auto& [function, cost] : costs) {
    if (most > 0 && gain(function, cost) >= kMostOfTheChange * most && cost.depth / cost.time < least_depth) {
      least_depth = cost.depth / cost.time;
      innermost = &function;
    }
  }
  return {innermost, most};
}

double calls_from(const SideView& side, const std::string& function) {
  double calls = 0;
  for (const auto& [account, sites] : side.host.sites) {
    for (const auto& [site, cost] : sites) {
      if (side.paths.of_site(site).function() == function) calls += cost.calls;
    }
  }
  return calls;
}

}  // namespace

HostCodeChange host_code_change(const SideView& before, const SideView& after) {
  if (before.detail == nullptr || after.detail == nullptr) return {};
  const double growth = after.host[{Doing::code}].time - before.host[{Doing::code}].time;
  const SideView& more = growth > 0 ? after : before;
  const SideView& less = growth > 0 ? before : after;
  const double base = less.host[{Doing::code}].time;
  const double per_call = std::clamp(base / std::max(less.host.calls, 1.0), kLeastCodePerCall, kMostCodePerCall);
  const double excess = std::max(std::abs(growth) - per_call * std::max(more.host.calls - less.host.calls, 0.0), 0.0);
  HostCodeChange change{.excess = std::copysign(excess, growth), .clear = excess > (kBeyondHostNoise - 1) * base};

  const auto costs = inclusive_costs(more);
  auto others = inclusive_costs(less);
  const auto gain = [&](const std::string& function, const FunctionCost& cost) {
    return std::min(cost.time - others[function].time, cost.exposed - others[function].exposed);
  };
  const auto [innermost, most] = innermost_carrier(costs, gain);
  find_place(more, innermost, change);
  if (innermost == nullptr) return change;
  const FunctionCost& cost = costs.at(*innermost);
  const double other = others[*innermost].time;
  std::tie(change.time_before, change.time_after) =
      growth > 0 ? std::pair(other, cost.time) : std::pair(cost.time, other);
  // A function that makes more CUDA calls than it did has more to do for that reason.
  change.clear = change.clear || (most >= std::max(kLeastSampledTime, excess / 2) && cost.time > 2 * other &&
                                  calls_from(more, *innermost) <= kOtherCount * calls_from(less, *innermost));
  return change;
}

HostCodeChange starving_host_code(const SideView& side) {
  HostCodeChange code;
  const std::map<std::string, FunctionCost> costs = inclusive_costs(side);
  const auto exposed = [](const std::string&, const FunctionCost& cost) { return cost.exposed; };
  find_place(side, innermost_carrier(costs, exposed).first, code);
  return code;
}

}  // namespace cuwhy::explain
