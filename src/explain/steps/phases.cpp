#include "explain/steps/phases.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

namespace cuwhy::explain {
namespace {

// Where one kernel is launched in one shape.
struct Presence {
  size_t first = 0, last = 0, iterations = 0;
  double time = 0;
};

// Requests of random lengths also bring shapes of their own, but many of them, each for a moment.
bool changes_shapes(const std::map<uint32_t, Presence>& by_type, size_t iterations) {
  constexpr double kMostPhases = 12, kLongestPhase = 0.6;
  double all = 0, in_phases = 0;
  for (const auto& [type, each] : by_type) {
    const double part = 1.0 * each.iterations / iterations;
    const bool unbroken = each.last - each.first + 1 == each.iterations;
    all += each.time;
    in_phases += unbroken && part * kMostPhases >= 1 && part <= kLongestPhase ? each.time : 0;
  }
  return in_phases > all / 2;
}

// A warm-up settles, and a single step of another length moves no median.
bool drifts(std::span<double> times) {
  constexpr double kClearChange = 1.5;
  std::array<double, 3> medians{};
  for (size_t third = 0; third < medians.size(); ++third) {
    const auto begin = times.begin() + third * times.size() / 3, end = times.begin() + (third + 1) * times.size() / 3;
    std::nth_element(begin, begin + (end - begin) / 2, end);
    medians.at(third) = begin[(end - begin) / 2];
  }
  const auto [least, most] = std::minmax(medians[0], medians[2]);
  return medians[1] > kClearChange * least && most > kClearChange * medians[1];
}

}  // namespace

bool is_sweep(const Sequence& sequence, const Loop& loop) {
  std::map<uint32_t, Presence> by_type;
  std::vector<double> times;
  // The first iteration may hold an autotuner's launches.
  for (size_t step = 1; step + 1 < loop.cuts.size(); ++step) {
    double& time = times.emplace_back();
    for (uint32_t index = loop.cuts[step]; index < loop.cuts[step + 1]; ++index) {
      const Sequence::Item& item = sequence.items[index];
      if (!sequence.tokens[item.token].is_kernel) continue;
      Presence& presence = by_type.try_emplace(item.type, Presence{.first = step}).first->second;
      presence.iterations += std::exchange(presence.last, step) != step ? 1 : 0;
      presence.time += item.time;
      time += item.time;
    }
  }
  return times.size() >= 3 && (changes_shapes(by_type, times.size()) || drifts(times));
}

bool has_backward_pass(const model::Run& run) {
  model::Events<model::Call>::Reader calls(run.calls);
  for (const model::Op& op : run.ops) {
    const uint32_t scope = op.call != model::kNone ? run.sites[calls[op.call].site].scope : model::kNone;
    if (scope != model::kNone && run.scopes[scope].direction == model::Direction::backward) return true;
  }
  return false;
}

// Distances are in operators, since an autotuner makes any number of launches within one.
model::Ns start_of_training(const model::Run& run, const Sequence& sequence) {
  struct Entered {
    model::Ns issued;
    uint32_t scope;
    model::Direction direction;
  };
  std::vector<Entered> operators;
  for (const Sequence::Item& item : sequence.items) {
    const uint32_t scope = item.site != model::kNone ? run.sites[item.site].scope : model::kNone;
    if (scope != model::kNone && (operators.empty() || operators.back().scope != scope))
      operators.push_back({item.issued, scope, run.scopes[scope].direction});
  }
  const auto find = [&](auto from, model::Direction direction) {
    return std::ranges::find(from, operators.end(), direction, &Entered::direction);
  };
  const auto first = find(operators.begin(), model::Direction::backward);
  if (first == operators.end()) return INT64_MIN;
  // The forward pass that belongs to it began less than a step earlier.
  const auto second = find(find(first, model::Direction::forward), model::Direction::backward);
  const ptrdiff_t step = second != operators.end() ? second - first : 0;
  return first - operators.begin() > static_cast<ptrdiff_t>(kFewestSteps) * step ? (first - step)->issued : INT64_MIN;
}

}  // namespace cuwhy::explain
