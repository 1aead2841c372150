#include "explain/proof/swaps.h"

#include <fmt/core.h>

#include <bit>
#include <set>

#include "base/text.h"
#include "explain/amounts.h"
#include "explain/work/agreement.h"

namespace cuwhy::explain {
namespace {

using model::Doubt;
using model::Swap;

// A plain replay must take about its time in the program, and the two must show most of the change there.
constexpr double kFaithfulTime = 1.3, kTimerSlack = 2000, kLeastReproduced = 0.6, kMostReproduced = 1.7;
constexpr double kBeyondNoise = 4;  // standard errors
// Parts of the change, on a logarithmic scale.
constexpr double kCarries = 0.2, kCleared = 0.15, kNeeded = 0.5, kMostOfIt = 0.7;

std::optional<model::Counter> time_of(const model::Experiment& experiment, Swap swap) {
  const model::Timing* timing = entry_for(experiment.timings, swap);
  if (timing == nullptr || timing->times.empty()) return {};
  std::vector<double> times = timing->times;
  std::ranges::sort(times);
  if (!(times[0] > 0)) return {};
  return model::Counter{times[times.size() / 2], times[0], times.back(), static_cast<unsigned>(times.size())};
}

// Of the median's logarithm, from the quartiles.
double standard_error(const model::Timing& timing) {
  std::vector<double> times = timing.times;
  std::ranges::sort(times);
  return std::log(times[times.size() * 3 / 4] / times[times.size() / 4]) / std::sqrt(times.size());
}

class Factorial {
 public:
  explicit Factorial(const model::Experiment& experiment) : experiment_(experiment), all_(experiment.all()) {}

  std::optional<model::Statement> doubt() const {
    const auto before = time_of(experiment_, 0);
    const auto after = time_of(experiment_, all_);
    if (!before || !after) {
      return experiment_.failures.empty() ? state(Doubt::not_timed)
                                          : state(Doubt::replay_failed, experiment_.failures[0].reason);
    }
    const auto& [first, second] = experiment_.program_times;
    const auto faithful = [](double replayed, double seen) {
      return spread(replayed, seen) < kFaithfulTime || std::abs(replayed - seen) < kTimerSlack;
    };
    const double change = std::log(after->value / before->value);
    const double reproduced = change / std::log(second / first);
    if (!faithful(before->value, first) || !faithful(after->value, second) || !(reproduced > kLeastReproduced) ||
        reproduced > kMostReproduced) {
      return state(Doubt::unfaithful_replay, model::kTime(before->value, after->value), model::kTime(first, second));
    }
    const double noise = std::hypot(standard_error(*entry_for(experiment_.timings, 0)),
                                    standard_error(*entry_for(experiment_.timings, all_)));
    return std::abs(change) < kBeyondNoise * noise ? std::optional(state(Doubt::noisy_replays)) : std::nullopt;
  }

  // How far the swap moves the time from the before side's to the after side's.
  std::optional<double> position(Swap swap, bool sound_only) const {
    const auto time = time_of(experiment_, swap);
    if (!time || (sound_only && !sound(swap))) return {};
    const double before = time_of(experiment_, 0)->value;
    return std::log(time->value / before) / std::log(time_of(experiment_, all_)->value / before);
  }

  // Swapped into the before side, and out of the after side. A replay that did other work proves nothing, but it is
  // enough to keep a factor from being cleared.
  std::vector<double> effects(Swap factors, bool sound_only = true) const {
    std::vector<double> found;
    if (const auto forward = position(factors, sound_only)) found.push_back(*forward);
    if (const auto backward = position(all_ ^ factors, sound_only)) found.push_back(1 - *backward);
    return found;
  }

  // A swap that runs one way only, and then gives another output, shows that the factor does not fit: as with code for
  // floats on an array of doubles. Its time says nothing.
  bool clears(Swap unit) const {
    const std::vector<double> found = effects(unit, false);
    const Swap ran = time_of(experiment_, unit) ? unit : all_ ^ unit;
    return (found.size() == 2 || output_holds(experiment_, ran)) &&
           std::ranges::all_of(found, [](double effect) { return std::abs(effect) <= kCleared; });
  }

  // Whether each side's code does the work only in its own launch.
  bool launch_is_whole() const {
    const Swap launch = experiment_.other_launch();
    if ((launch & model::kCode) == 0 || !launches_agree()) return false;
    const auto code = std::ranges::find_if(experiment_.units, [](Swap unit) { return (unit & model::kCode) != 0; });
    return *code != launch && effects(*code).empty();
  }

  // Whether the slower side's code leaves work undone in the other side's shape. That shape is then no choice of its
  // own, but follows from code that does more in each thread.
  bool shape_needs_the_code(Swap shape) const {
    const Swap slow = experiment_.program_times[kAfter] > experiment_.program_times[kBefore] ? all_ : 0;
    return (shape & (model::kShape | model::kCode)) == model::kShape &&
           (experiment_.other_launch() & model::kCode) != 0 && launches_agree() &&
           std::ranges::count(experiment_.short_swaps, slow ^ shape) > 0;
  }

 private:
  bool launches_agree() const {
    const auto whole = [](const model::Writes& writes) { return writes.missing == std::array<uint64_t, 2>{}; };
    return output_holds(experiment_, experiment_.other_launch()) && std::ranges::all_of(experiment_.writes, whole);
  }

  // Code in a launch that it was not written for may be quick because it does something else: a fault the other way
  // round shows that too. Other scalars may rightly give another output, unless the other side's whole launch does not.
  bool sound(Swap swap) const {
    const Swap launch = experiment_.other_launch();
    const Swap plain = (swap & model::kData) != 0 ? all_ : 0;
    const Swap foreign = (swap ^ plain) & launch;
    if (swap == plain || (foreign != 0 && foreign == launch)) return true;
    if ((foreign & model::kScalars) != 0 && !launches_agree()) return true;
    if ((launch & model::kCode) != 0 && experiment_.mixes_launches(swap)) {
      const auto unknown = [&](const model::FailedStep& failure) {
        return failure.step == fmt::format("try:{}", all_ ^ swap) ||
               (failure.step.starts_with("covers:") && failure.step.ends_with(fmt::format(",{}", swap)));
      };
      if (std::ranges::count(experiment_.short_swaps, swap) > 0 || std::ranges::any_of(experiment_.failures, unknown))
        return false;
    }
    return output_holds(experiment_, swap) || !output_holds(experiment_, plain);
  }

  const model::Experiment& experiment_;
  Swap all_;
};

// Code that computes in another type comes with arrays of that type. Whatever those carry, the code is the root.
void fold_retyped_data(const model::Experiment& experiment, Proof& proof) {
  const auto carrier_of = [&](Swap factor) {
    return std::ranges::find_if(proof.carriers,
                                [&](const Proof::Carrier& each) { return (each.factors & factor) != 0; });
  };
  const auto code = carrier_of(model::kCode), data = carrier_of(model::kData);
  if (code == proof.carriers.end() || data == proof.carriers.end() || code == data ||
      experiment.traits[kBefore].types == experiment.traits[kAfter].types || output_holds(experiment, code->factors) ||
      output_holds(experiment, experiment.all() ^ code->factors))
    return;
  code->part += data->part;
  proof.carriers.erase(data);
}

void find_pair(const model::Experiment& experiment, const Factorial& factorial, Proof& proof) {
  const auto matters = [&](Swap unit) {
    const std::vector<double> effects = factorial.effects(unit, false);
    return effects.size() < 2 || std::ranges::max(effects) >= kNeeded;
  };
  for (const Swap first : experiment.units) {
    for (const Swap second : experiment.units) {
      const std::vector<double> effects = first < second ? factorial.effects(first | second) : std::vector<double>();
      if (effects.empty() || std::ranges::min(effects) < kMostOfIt || !matters(first) || !matters(second)) continue;
      proof.carriers = {{first | second, 1, true}};
      return;
    }
  }
}

}  // namespace

double infidelity(const model::Experiment& experiment) {
  const auto before = time_of(experiment, 0), after = time_of(experiment, experiment.all());
  if (!before || !after) return HUGE_VAL;
  return spread(before->value, experiment.program_times[kBefore]) *
         spread(after->value, experiment.program_times[kAfter]);
}

bool may_be_cold(const model::Experiment& experiment) {
  const std::optional<model::Statement> doubt = Factorial(experiment).doubt();
  return doubt && doubt->is(Doubt::unfaithful_replay) &&
         (time_of(experiment, 0)->value * kOtherCount < experiment.program_times[kBefore] ||
          time_of(experiment, experiment.all())->value * kOtherCount < experiment.program_times[kAfter]);
}

Proof prove(const model::Experiment& experiment) {
  if (!experiment.refusal.empty()) return {.doubt = state(Doubt::refused, experiment.refusal), .was_refused = true};
  const Factorial factorial(experiment);
  Proof proof{.doubt = factorial.doubt()};
  if (proof.doubt) return proof;
  if (experiment.units.size() < 2 && std::popcount(experiment.all()) > 1) {
    proof.doubt = state(Doubt::all_changed_together);
    return proof;
  }
  double carried = 0;
  for (const Swap unit : experiment.units) {
    const std::vector<double> effects = factorial.effects(unit);
    if (effects.empty()) continue;
    const auto [least, most] = std::ranges::minmax(effects);
    if (least >= kCarries) carried += proof.carriers.emplace_back(Proof::Carrier{unit, (least + most) / 2}).part;
    if (factorial.clears(unit)) proof.cleared.push_back(unit);
  }
  fold_retyped_data(experiment, proof);
  const std::vector<double> by_launch = factorial.effects(experiment.other_launch());
  const bool whole = (carried < kMostOfIt && factorial.launch_is_whole()) ||
                     (proof.carriers.size() == 1 && factorial.shape_needs_the_code(proof.carriers[0].factors));
  if (whole && !by_launch.empty() && std::ranges::min(by_launch) >= kMostOfIt) {
    proof.carriers = {{.factors = experiment.other_launch(), .part = 1, .inseparable = true}};
  } else if (carried < kMostOfIt) {
    find_pair(experiment, factorial, proof);
  } else {  // what is left is the noise of the others
    for (Proof::Carrier& carrier : proof.carriers) carrier.part /= carried > 1 - kCleared ? carried : 1;
  }
  if (!proof.carriers.empty())
    std::erase_if(proof.cleared, [&](Swap unit) { return (unit & proof.carriers[0].factors) != 0; });
  std::ranges::stable_sort(proof.carriers, std::greater(), &Proof::Carrier::part);
  if (proof.carriers.empty()) proof.doubt = state(Doubt::no_carrier);
  return proof;
}

model::Statements factors_of(Swap swap) {
  model::Statements factors;
  for (; swap != 0; swap &= swap - 1) factors.push_back(state(model::Detail::factor, std::countr_zero(swap)));
  return factors;
}

std::string failure_of(const model::Experiment& experiment, std::string_view step) {
  const auto found = std::ranges::find_if(experiment.failures, [&](const model::FailedStep& failure) {
    return failure.step == step || failure.step.starts_with(fmt::format("{}:", step));
  });
  return found != experiment.failures.end() ? found->reason : "";
}

model::ReplayRow replay_row(const model::Experiment& experiment, Swap swap) {
  using enum model::ReplayRow::Output;
  model::ReplayRow row{.swap = swap, .taken = swap, .time = time_of(experiment, swap)};
  if (std::ranges::count(experiment.short_swaps, swap) > 0) {
    row.output = partly_unwritten;
  } else if (const model::Trial* trial = entry_for(experiment.trials, swap)) {
    row.output = std::array{identical, rounding, reordered, different, different}.at(
        static_cast<size_t>(agreement_of(experiment, *trial)));
  } else {
    row.failure = failure_of(experiment, fmt::format("try:{}", swap));
  }
  return row;
}

std::vector<model::ReplayRow> replay_rows(const model::Experiment& experiment, Swap focus) {
  const Swap all = experiment.all();
  std::vector<model::ReplayRow> rows;
  std::set<Swap> seen;
  const auto add = [&](Swap swap, bool from_after, bool decisive) {
    model::ReplayRow row = replay_row(experiment, swap);
    const bool left_out = row.output == model::ReplayRow::Output::failed && row.failure.empty();
    if (left_out || !seen.insert(swap).second) return;
    row.side = from_after ? kAfter : kBefore;
    row.taken = from_after ? all ^ swap : swap;
    row.decisive = decisive;
    rows.push_back(std::move(row));
  };
  add(0, false, true);
  if (focus != all) {
    add(focus, false, true);
    add(all ^ focus, true, true);
  }
  add(all, true, true);
  for (Swap swap = 0; swap < all && swap < 2 * model::kPlacement; ++swap)
    add(swap, 2 * std::popcount(swap) > std::popcount(all), false);
  return rows;
}

}  // namespace cuwhy::explain
