#include "explain/symptoms/code_causes.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "explain/amounts.h"
#include "explain/symptoms/code_lines.h"
#include "explain/symptoms/code_signs.h"

namespace cuwhy::explain {
namespace {

using model::Cause;
using model::Detail;
using model::Headline;
using OpClasses = std::initializer_list<model::OpClass>;

// A named cause that is estimated below this could not be told from the rest of the change.
constexpr double kLeastNamedCost = 0.01;
// With more loads in flight than this, a warp hides most of the latency that it can.
constexpr uint32_t kFewLoadsInFlight = 4;
// Other warps hide latency too, so time follows the loads in flight less than in proportion.
constexpr double kLatencySensitivity = 0.3;
// Unrolling further than this saves little of a loop's own counting and branching.
constexpr double kFewCopies = 4;
// A named cause may itself change how the compiler unrolls. Below this it is too small to be the root.
constexpr double kLeastRootCost = 0.1;

model::Statement size_change(const model::KernelCode& before, const model::KernelCode& after) {
  return state(Detail::code_size, model::kBytes(before.code_bytes, after.code_bytes));
}

double growth_of(double before, double after) { return std::log(std::max(after, 1.0) / std::max(before, 1.0)); }

std::vector<Symptom> causes_from_resources(const model::KernelCode& before, const model::KernelCode& after) {
  // Size says little of time, since unrolling and cold paths make most of it.
  const double by_size = std::clamp(growth_of(before.code_bytes, after.code_bytes) / 4, -0.1, 0.1);
  const model::Statement advice = state(model::Advice::read_instructions);
  std::vector<Symptom> causes{
      {Cause::instructions, state(Headline::other_code), {size_change(before, after)}, advice, by_size}};
  if (before.stack_bytes != after.stack_bytes) {
    const double cost = growth_of(128.0 + before.stack_bytes, 128.0 + after.stack_bytes);
    causes.push_back({Cause::local_memory,
                      state(Headline::larger_stack, cost > 0),
                      {stack_change(before, after), state(Detail::stack_may_be_cold)},
                      advice,
                      cost});
  }
  return causes;
}

// Shares out the estimated change in cost. Each named cause claims classes of instructions; the rest is left to
// code.instructions. The costs add up to the log ratio of the whole.
class CodeLedger {
 public:
  CodeLedger(const model::KernelCode& before, const model::KernelCode& after, const model::CodeDiff& diff)
      : old_code_(before), new_code_(after), diff_(diff), before_(diff.executed_before), after_(diff.executed_after) {
    if (!precision_sign(before_, after_)) scale_ = same_data_factor(before_, after_);
    after_ = model::scaled(after_, scale_);
    was_ = std::max(model::cost_of(before_, before.arch), 1.0);
    now_ = std::max(model::cost_of(after_, after.arch), 1.0);
    rest_ = std::log(now_ / was_);
    unit_ = std::abs(rest_) < 1e-6 ? was_ : (now_ - was_) / rest_;
  }

  std::vector<Symptom> causes() {
    using enum model::OpClass;
    if (Sign sign = tensor_sign(before_, after_)) {
      // The work is divided among threads anew, so what one thread executes does not compare.
      const double slower = model::only(after_, {tensor}).empty() ? 1 : -1;
      causes_.push_back({.cause = Cause::tensor, .headline = *sign, .cost = slower * std::max(slower * rest_, 1.0)});
      add_place(causes_.back(), weight_of({tensor}));
      rest_ = 0;
    } else {
      claim_arithmetic_and_memory();
    }
    const double least_root = std::max(kLeastRootCost, std::abs(rest_));
    if (std::ranges::all_of(causes_, [&](const Symptom& cause) { return std::abs(cause.cost) < least_root; }))
      claim_latency();
    if (!causes_.empty() && std::abs(rest_) < kLeastNamedCost) return std::move(causes_);
    Symptom rest{.headline = instructions_headline(), .cost = rest_};
    if (!diff_.regions.empty()) add_region(rest, diff_.regions[0]);
    // Instructions move between lines with every edit, so only a class that has a headline of its own gets a line.
    if (const auto kind = leading_class()) rest.line = offending_line(diff_, weight_of({kind->first}));
    if (rest.facts.empty()) rest.facts.push_back(size_change(old_code_, new_code_));
    causes_.push_back(std::move(rest));
    return std::move(causes_);
  }

 private:
  void claim_arithmetic_and_memory() {
    using enum model::OpClass;
    const Sign option = math_option_sign(before_, after_);
    const Sign precision = precision_sign(before_, after_);
    const OpClasses arithmetic = {fp64, fp32, fp16, float_conversion, conversion, special};
    const bool with_accesses = accesses_follow_precision(before_, after_);
    const bool fast_math = option && option->is(Headline::fast_math);
    bool precise = false;
    if (fast_math) {
      precise = claim(Cause::precision, precision, {fp64, float_conversion}, 1);
    } else if (with_accesses) {
      precise = claim(Cause::precision, precision,
                      {fp64, fp32, fp16, float_conversion, conversion, special, global_load, global_store}, 1);
    } else {
      precise = claim(Cause::precision, precision, arithmetic, 1);
    }
    if (precise) {
      const bool halves = precision->is(Headline::single_for_half);
      causes_.back().carriers.classes = {halves ? fp32 : fp64, float_conversion};
      const bool converts = precision->is(Headline::conversions);
      causes_.back().line = offending_line(diff_, weight_of({converts ? float_conversion : halves ? fp32 : fp64}));
    }
    if (!precise) {
      claim(Cause::math, option ? option : math_function_sign(before_, after_), arithmetic, 3);
    } else if (fast_math) {
      claim(Cause::math, option, {fp32, conversion, special}, 3);
    }
    // A thread with wider accesses spreads the cost of finding its place, divisions too, over more data.
    const bool amortised =
        scale_ != 1 && spread(1 + division_cost(before_), 1 + division_cost(diff_.executed_after)) < kOtherCount;
    if (!amortised) claim_divisions();
    if (claim(Cause::local_memory, local_memory_sign(before_, after_), {local_load, local_store}, 1))
      causes_.back().facts.push_back(stack_change(old_code_, new_code_));
    if (!precise || !with_accesses)
      claim(Cause::global_access, global_access_sign(before_, after_), {global_load, global_store},
            amortised ? HUGE_VAL : 1);
    // Atomics must be most of what is left: a loop that merely runs longer makes more of them too.
    if (const double cost = change_in(before_, after_, {atomic}) / unit_; cost * rest_ > rest_ * rest_ / 2)
      claim(Cause::atomics, state(Headline::more_atomics, cost > 0), {atomic}, 1);
    // A cause brings other instructions with it: addresses for accesses, tests and constants for exact functions.
    for (size_t i = 0; i < causes_.size(); ++i) {
      const double taken = std::clamp(rest_ / causes_[i].cost, 0.0, followers_[i]) * causes_[i].cost;
      causes_[i].cost += taken;
      rest_ -= taken;
    }
  }

  // A division is made of ordinary instructions, so it cannot cost more than they have changed.
  void claim_divisions() {
    const Sign sign = division_sign(before_, after_);
    double cost = (division_cost(after_) - division_cost(before_)) / unit_;
    if (cost * rest_ > 0 && std::abs(cost) > std::abs(rest_)) cost = rest_;
    if (!sign || std::abs(cost) < kLeastNamedCost) return;
    causes_.push_back({.cause = Cause::math,
                       .headline = *sign,
                       .advice = state(model::Advice::avoid_division, sign->is(Headline::wide_divisions)),
                       .cost = cost,
                       .carriers = {Carriers::By::executions, {model::OpClass::special}}});
    followers_.push_back(2);
    rest_ -= cost;
    add_place(causes_.back(), division_cost);
    // A 64-bit division often has no line, where the 32-bit one in its place has.
    if (!causes_.back().line && sign->is(Headline::wide_divisions))
      causes_.back().line = changed_line(diff_, division_cost, cost > 0 ? 0 : 1);
  }

  void claim_latency() {
    std::optional<Symptom> best;
    for (const model::RegionChange& region : diff_.regions) {
      if (!region.loop || !region.before || !region.after) continue;
      std::optional<Symptom> found = latency_in(region);
      if (found && (!best || std::abs(found->cost) > std::abs(best->cost))) best = std::move(found);
    }
    if (!best || std::abs(best->cost) < kLeastNamedCost) return;
    // The loop's own counting, guards and branching come and go with its unrolling, whichever way they move.
    if (best->headline.is(Headline::unrolling) || best->cost * rest_ > 0) rest_ = 0;
    causes_.push_back(std::move(*best));
  }

  std::optional<Symptom> latency_in(const model::RegionChange& loop) const {
    const double was = model::cost_of(*loop.before, old_code_.arch) * loop.times_before;
    const double now = model::cost_of(*loop.after, new_code_.arch) * loop.times_after * scale_;
    const double share = std::min(std::max(was / was_, now / now_), 1.0);
    const auto [fewer, more] = std::minmax(loop.loads_in_flight[0], loop.loads_in_flight[1]);
    // A loop that does much more is unrolled less for that reason, and has its own work to hide latency with.
    const bool comparable = std::abs(growth_of(work_of(*loop.before), work_of(*loop.after))) < std::numbers::ln2 - 1e-6;
    const bool waits = comparable && fewer > 0 && fewer <= kFewLoadsInFlight && more >= 2 * fewer;
    const double waiting =
        waits ? kLatencySensitivity * share * growth_of(loop.loads_in_flight[1], loop.loads_in_flight[0]) : 0;

    const auto [least, most] = std::minmax(loop.unrolled[0], loop.unrolled[1]);
    const double rolled = loop.unrolled[1] < loop.unrolled[0] ? 1 : -1;
    const bool unrolls = least > 0 && least <= kFewCopies && most >= 2 * least && rolled * waiting >= 0 &&
                         differs_by_overhead(*loop.before, *loop.after);
    const bool explains_rest = rolled * rest_ > 0 && rolled * (now - was) / unit_ >= rolled * rest_ / 2;
    if (!waits && !(unrolls && explains_rest)) return std::nullopt;

    const model::Amount loads = model::kCount(loop.loads_in_flight[0], loop.loads_in_flight[1]);
    Symptom symptom{.cause = Cause::latency,
                    .headline = unrolls ? state(Headline::unrolling, rolled > 0, least == 1)
                                        : state(Headline::loads_in_flight, waiting > 0, loads),
                    .cost = waiting + ((waits ? waiting : rolled) * rest_ > 0 ? rest_ : 0),
                    .carriers = {Carriers::By::executions, {model::OpClass::global_load}}};
    if (unrolls && waits) symptom.facts.push_back(state(Detail::loads_in_flight, loads));
    add_region(symptom, loop);
    // The heaviest load is sure to lie in this loop only if most of the kernel does.
    if (waits && share > 0.5) symptom.line = heaviest_line(diff_, weight_of({model::OpClass::global_load}));
    return symptom;
  }

  // Counting, branching and addresses.
  static double overhead_of(const model::Mix& mix) {
    return model::total(model::only(mix, {model::OpClass::integer, model::OpClass::move, model::OpClass::control}));
  }
  static double work_of(const model::Mix& mix) { return model::total(mix) - overhead_of(mix); }

  static bool differs_by_overhead(const model::Mix& before, const model::Mix& after) {
    using enum model::OpClass;
    constexpr double kLoopOverhead = 5, kAccessOverhead = 5, kSameWork = 0.2;
    const double accesses = model::total(model::only(after, {global_load, global_store, shared}));
    return std::abs(work_of(after) - work_of(before)) <= kSameWork * std::max(work_of(before), work_of(after)) + 1e-6 &&
           std::abs(overhead_of(after) - overhead_of(before)) <= kLoopOverhead + kAccessOverhead * accesses;
  }

  Weight weight_of(OpClasses classes) const {
    return [classes = std::vector(classes), this](const model::Mix& mix) {
      return model::cost_of(model::only(mix, classes), new_code_.arch);
    };
  }

  double change_in(const model::Mix& before, const model::Mix& after, OpClasses classes) const {
    return model::cost_of(model::only(after, classes), new_code_.arch) -
           model::cost_of(model::only(before, classes), old_code_.arch);
  }

  // `followers`: how many times its own cost the cause may take from the rest.
  bool claim(Cause cause, const Sign& sign, OpClasses classes, double followers) {
    const double cost = change_in(before_, after_, classes) / unit_;
    if (!sign || std::abs(cost) < kLeastNamedCost) return false;
    causes_.push_back(
        {.cause = cause, .headline = *sign, .cost = cost, .carriers = {Carriers::By::executions, classes}});
    followers_.push_back(followers);
    rest_ -= cost;
    add_place(causes_.back(), weight_of(classes));
    return true;
  }

  static void add_region(Symptom& cause, const model::RegionChange& region) {
    if (!region.summary.empty()) cause.facts.push_back(state(Detail::region, region.place, region.summary));
  }

  // Quotes the region where the weight changed most.
  void add_place(Symptom& cause, const Weight& weight) const {
    cause.line = offending_line(diff_, weight);
    const model::RegionChange* worst = nullptr;
    double most = 0;
    for (const model::RegionChange& region : diff_.regions) {
      const double change = weight(region.after.value_or(model::Mix())) * region.times_after -
                            weight(region.before.value_or(model::Mix())) * region.times_before;
      if (std::abs(change) <= most || region.summary.empty()) continue;
      most = std::abs(change);
      worst = &region;
    }
    if (worst != nullptr) add_region(cause, *worst);
    if (cause.facts.empty()) cause.facts.push_back(size_change(old_code_, new_code_));
  }

  // The class that makes up much of the rest, with its headline.
  std::optional<std::pair<model::OpClass, model::Statement>> leading_class() const {
    using enum model::OpClass;
    for (const auto& [kind, headline] : {std::pair{barrier, Headline::more_barriers},
                                         {shared, Headline::more_shared_accesses},
                                         {call, Headline::more_calls}}) {
      const double cost = change_in(before_, after_, {kind}) / unit_;
      const double needed = kind == call ? 0.25 : 0.5;  // a call brings moves and a return
      if (std::abs(cost) > kLeastNamedCost && cost * rest_ > needed * rest_ * rest_)
        return std::pair(kind, state(headline, cost > 0));
    }
    return std::nullopt;
  }

  model::Statement instructions_headline() const {
    if (diff_.likeness == model::Likeness::reordered) return state(Headline::rearranged);
    if (const auto kind = leading_class()) return kind->second;
    const double growth = growth_of(model::total(before_), model::total(after_));
    if (std::abs(growth) < 0.005 || growth * rest_ < 0) return state(Headline::other_instructions);
    return state(Headline::more_instructions, growth > 0);
  }

  const model::KernelCode& old_code_;
  const model::KernelCode& new_code_;
  const model::CodeDiff& diff_;
  model::Mix before_, after_;
  double scale_ = 1;
  double was_ = 1, now_ = 1;  // the cost of each side
  double unit_ = 1;           // the change in cost that makes 1 in the log ratio
  double rest_ = 0;
  std::vector<Symptom> causes_;
  std::vector<double> followers_;
};

Symptom debug_build_cause(const model::KernelCode& before, const model::KernelCode& after,
                          const model::CodeDiff* diff) {
  const double slower = after.debug ? 1 : -1;
  const double estimate = diff != nullptr ? growth_of(model::cost_of(diff->executed_before, before.arch),
                                                      model::cost_of(diff->executed_after, after.arch))
                                          : growth_of(before.code_bytes, after.code_bytes);
  return {.cause = Cause::debug_build,
          .headline = state(Headline::debug_build, after.debug),
          .facts = {size_change(before, after)},
          .cost = slower * std::max(slower * estimate, std::numbers::ln2)};
}

}  // namespace

model::Statement stack_change(const model::KernelCode& before, const model::KernelCode& after) {
  return state(Detail::stack, model::kCount(before.stack_bytes, after.stack_bytes),
               model::kCount(before.registers, after.registers));
}

std::vector<Symptom> code_causes(const model::KernelCode& before, const model::KernelCode& after,
                                 const model::CodeDiff* diff) {
  std::vector<Symptom> causes;
  if (before.debug != after.debug) {
    causes = {debug_build_cause(before, after, diff)};
  } else if (diff != nullptr) {
    if (diff->likeness != model::Likeness::identical) causes = CodeLedger(before, after, *diff).causes();
  } else if (before.identity != after.identity) {
    causes = causes_from_resources(before, after);
  }
  std::ranges::stable_sort(causes, std::greater(), [](const Symptom& cause) { return std::abs(cause.cost); });
  return causes;
}

}  // namespace cuwhy::explain
