#include "explain/symptoms/kernel.h"

#include <numbers>

#include "explain/symptoms/code_causes.h"
#include "explain/symptoms/counters/contrast.h"
#include "explain/symptoms/culprit.h"
#include "explain/symptoms/geometry.h"
#include "explain/symptoms/resources.h"

namespace cuwhy::explain {
namespace {

using model::Cause;
using model::Detail;
using model::Headline;

// A cause whose estimated cost is a smaller part than this of the measured change does not account for it.
constexpr double kLeastAccountedFor = 0.1;
constexpr double kGoodPart = 0.3;
// Below this logarithm of a change, any estimate of the right sign will do.
constexpr double kSmallSlowdown = 0.2;

class Suspects {
 public:
  Suspects(const Comparison& comparison, const KernelGroup& group, bool only_code)
      : comparison_(comparison),
        group_(group),
        only_code_(only_code),
        before_(group.before().total()),
        after_(group.after().total()),
        study_(comparison.study_of(group)),
        slowdown_(slowdown_of(group)) {}

  Symptom likeliest() const {
    const bool same_blocks = before_.shape.block == after_.shape.block &&
                             (!only_code_ || before_.shape.dynamic_shared == after_.shape.dynamic_shared);
    const std::vector<Symptom> causes = ranked(same_blocks);
    const double accounted = causes.empty() ? 0 : causes[0].cost / slowdown_;
    const bool reshaped = !only_code_ && (!same_blocks || before_.shape.grid != after_.shape.grid ||
                                          before_.shape.cluster != after_.shape.cluster);
    // New code often comes with a new shape. The code is named if it accounts for a good part by itself.
    const bool by_shape =
        reshaped && accounted < kGoodPart && (causes.empty() || causes[0].cause != Cause::debug_build);
    const bool named = accounted >= kLeastAccountedFor || (accounted > 0 && std::abs(slowdown_) < kSmallSlowdown);
    Symptom symptom = by_shape ? shape_symptom(comparison_, group_) : named ? causes[0] : remainder();

    // What follows from a root, as more instructions do from spills, is no rival to it. Occupancy is.
    const auto rival = std::ranges::find_if(causes, [&](const Symptom& other) {
      return (other.cause == Cause::occupancy) != (symptom.cause == Cause::occupancy) &&
             other.cost / slowdown_ >= kGoodPart && !model::follows_from(other.cause, symptom.cause);
    });
    if (rival != causes.end()) symptom.facts.push_back(state(Detail::also_possible, rival->headline));
    if (!by_shape && reshaped) symptom.facts.push_back(state(Detail::launch_changed_too, shape_change(group_)));
    if (by_shape && group_.code == CodeChange::changed) symptom.facts.push_back(state(Detail::code_changed_too));
    if (const auto cleared = cleared_registers(before_, after_); cleared && symptom.cause != Cause::local_memory)
      symptom.facts.push_back(*cleared);
    if (before_.code && after_.code && family_of(symptom.cause) == "code") {
      if (const auto toolchain = toolchain_change(*before_.code, *after_.code)) symptom.facts.push_back(*toolchain);
    }
    return symptom;
  }

 private:
  std::vector<Symptom> ranked(bool same_blocks) const {
    std::vector<Symptom> causes;
    if (group_.code == CodeChange::changed)
      causes = code_causes(*before_.code, *after_.code, study_ != nullptr ? &study_->diff : nullptr);
    const double launched = std::ceil(std::max(model::volume(before_.shape.grid), model::volume(after_.shape.grid)) /
                                      std::max(comparison_.after.multiprocessors(), 1.0));
    if (const auto occupancy = occupancy_cause(before_, after_, launched); occupancy && same_blocks)
      causes.push_back(*occupancy);
    std::erase_if(causes, [&](const Symptom& cause) { return !same_sign(cause.cost, slowdown_); });
    std::ranges::stable_sort(causes, std::greater(), [&](const Symptom& cause) { return fit(cause); });
    // A root that accounts for something goes before its own effects, however large their estimates.
    const auto root = std::ranges::find_if(causes, [&](const Symptom& cause) {
      return cause.cause == Cause::precision && model::follows_from(causes[0].cause, cause.cause) &&
             cause.cost / slowdown_ >= kLeastAccountedFor;
    });
    if (root != causes.end()) std::rotate(causes.begin(), root, root + 1);
    return causes;
  }

  // How well a cause matches the measured change. An estimate far above it counts against a cause whose
  // instructions may not be executed at all.
  double fit(const Symptom& cause) const {
    const double part = cause.cost / slowdown_;
    if (cause.cause == Cause::debug_build) return HUGE_VAL;
    if (cause.cause != Cause::occupancy && may_seldom_run()) return std::min(part, 1 / part) / 2;
    return cause.cause == Cause::instructions ? std::min(part, 1 / part) : part;
  }

  // Whether the slower side's extra code came with new branches, and lies in no loop that both sides have. The
  // registers that it needs cost occupancy even if it never runs.
  bool may_seldom_run() const {
    if (study_ == nullptr) return false;
    const model::CodeDiff& diff = study_->diff;
    const auto branches = [](const model::Mix& mix) {
      double count = 0;
      for (const auto& [mnemonic, times] : mix) count += mnemonic.starts_with("BRA") ? times : 0;
      return count;
    };
    return same_sign(branches(diff.executed_after) - branches(diff.executed_before), slowdown_) &&
           std::ranges::none_of(diff.regions, [](const model::RegionChange& region) {
             return region.loop && region.before && region.after && !region.summary.empty();
           });
  }

  Symptom remainder() const {
    const bool slower = slowdown_ > 0;
    if (comparison_.of_profiles() || (comparison_.recording.of_callables && group_.code == CodeChange::unknown))
      return unseen_code();
    const bool reordered = study_ != nullptr && study_->diff.likeness != model::Likeness::changed;
    // Scheduling and register allocation move a kernel by tens of percent, hardly by a factor.
    if (!only_code_ && (group_.code != CodeChange::changed || (reordered && std::abs(slowdown_) > std::numbers::ln2))) {
      return {.cause = Cause::other_data,
              .headline = state(Headline::same_code, slower,
                                group_.code == CodeChange::unknown ? 0
                                : reordered                        ? 1
                                                                   : 2),
              .facts = {state(Detail::input_or_memory)},
              .advice = state(model::Advice::capture_both)};
    }
    Symptom symptom{.headline = state(reordered ? Headline::rescheduled : Headline::changed_code, slower)};
    if (!only_code_) symptom.advice = state(model::Advice::capture_both);
    if (study_ != nullptr && !reordered && !only_code_) symptom.facts = {state(Detail::counts_do_not_explain)};
    return symptom;
  }

  // A recording would know whether the code changed. A profile has only these signs.
  Symptom unseen_code() const {
    constexpr double kCappedRegisters = 1.5;
    const model::Shape& before = before_.shape;
    const model::Shape& after = after_.shape;
    const bool slower = slowdown_ > 0;
    const model::Shape& slow = slower ? after : before;
    const model::Shape& fast = slower ? before : after;
    Symptom symptom{.advice = state(model::Advice::run_the_programs)};
    if (slow.local_bytes > fast.local_bytes ||
        (slow.registers > 0 && fast.registers > kCappedRegisters * slow.registers)) {
      symptom.cause = Cause::local_memory;
      symptom.headline = state(Headline::may_spill, slower);
    } else if (before.registers != after.registers || before.static_shared != after.static_shared ||
               before_.name != after_.name) {
      symptom.headline = state(Headline::seems_other_code, slower);
    } else {
      symptom.cause = Cause::other_data;
      symptom.headline = state(Headline::profiles_do_not_show, slower);
      symptom.facts.push_back(state(Detail::may_differ, before.threads() > 0));
    }
    if (before.registers != after.registers)
      symptom.facts.push_back(state(Detail::registers, model::kCount(before.registers, after.registers)));
    if (before.local_bytes != after.local_bytes)
      symptom.facts.push_back(state(Detail::local_bytes, model::kBytes(before.local_bytes, after.local_bytes)));
    return symptom;
  }

  const Comparison& comparison_;
  const KernelGroup& group_;
  bool only_code_;
  model::KernelTotal before_, after_;
  const model::CodeStudy* study_;
  double slowdown_;
};

Contrast replayed_contrast(const Comparison& comparison, const KernelGroup& group, Contrast::Factor factor) {
  const model::Experiment& experiment = *comparison.experiment_on(group);
  const auto [before, after] = experiment.program_times;
  return {.before = Readings(experiment, 0, comparison.listing_of(group, kBefore)),
          .after = Readings(experiment, experiment.all(), comparison.listing_of(group, kAfter)),
          .slowdown = std::log(after / before),
          .factor = factor,
          .time_change = after - before,
          .multiprocessors = comparison.after.multiprocessors(),
          .alignments = experiment.alignments,
          .has_atomics = experiment.traits[kAfter].atomics};
}

// Reading the code guesses how often each loop runs. The counts know.
bool is_refuted(const model::Statement& headline, const Contrast& contrast) {
  constexpr double kLeastPartOfInstructions = 0.001;
  if (headline.is(Headline::more_shared_accesses))
    return contrast.extra(&Readings::wavefronts) < kLeastPartOfInstructions * contrast.slow().instructions;
  return headline.is(Headline::more_instructions) && contrast.extra(&Readings::instructions) <= 0;
}

}  // namespace

bool instructions_account_for(const Comparison& comparison, const KernelGroup& group) {
  return replayed_contrast(comparison, group, Contrast::Factor::code).accounts_for(&Readings::instructions);
}

Symptom likeliest_symptom(const Comparison& comparison, const KernelGroup& group, bool only_code) {
  return Suspects(comparison, group, only_code).likeliest();
}

Symptom code_mechanism(const Comparison& comparison, const KernelGroup& group, Symptom suggested) {
  const Contrast contrast = replayed_contrast(comparison, group, Contrast::Factor::code);
  const std::vector<Symptom> counted = counter_symptoms(contrast);
  const bool confirmed = std::ranges::count(counted, suggested.cause, &Symptom::cause) > 0;
  if (!contrast.exact() || suggested.cause == Cause::debug_build ||
      (suggested.cause == Cause::local_memory && confirmed))
    return suggested;
  if (const auto sure = std::ranges::find(counted, true, &Symptom::specific); sure != counted.end()) return *sure;
  if (suggested.cause != Cause::instructions) return suggested;
  const auto accesses =
      std::ranges::find_if(counted, [](const Symptom& each) { return each.headline.is(Headline::more_accesses); });
  if (accesses != counted.end()) return *accesses;
  if (is_refuted(suggested.headline, contrast))
    suggested = {.headline = state(Headline::changed_code, contrast.slower())};
  suggested.facts.push_back(state(Detail::instructions, contrast.change(model::kCount, &Readings::instructions)));
  return suggested;
}

Symptom data_mechanism(const Comparison& comparison, const KernelGroup& group, bool scalars) {
  const Contrast contrast =
      replayed_contrast(comparison, group, scalars ? Contrast::Factor::scalars : Contrast::Factor::data);
  const std::vector<Symptom> counted = counter_symptoms(contrast);
  if (!counted.empty()) return counted[0];
  return {.cause = Cause::other_data,
          .headline = state(Headline::other_input, contrast.slower(), scalars),
          .facts = {state(Detail::no_known_mechanism, contrast.exact())}};
}

std::optional<Symptom> profiled_mechanism(const KernelGroup& group) {
  constexpr double kByThreads = 0.6;  // of the slowdown's logarithm
  if (!group.one_to_one() || group.before().counters.empty() || group.after().counters.empty()) return {};
  const double slowdown = slowdown_of(group);
  // More threads do more of everything, so the size is the better cause wherever it accounts for the time.
  if (!std::isfinite(slowdown) || std::log(group.threads_ratio()) / slowdown > kByThreads) return {};
  const Contrast contrast{Readings(group.before().counters), Readings(group.after().counters), slowdown};
  const model::Shape& before = group.before().shape();
  const model::Shape& after = group.after().shape();
  const bool reshaped = before.grid != after.grid || before.block != after.block;
  std::vector<Symptom> found = counter_symptoms(contrast);
  if (reshaped) std::erase_if(found, [](const Symptom& symptom) { return !symptom.specific; });
  if (const auto skipped = skipped_work(contrast); skipped && group.unchanged()) found = {*skipped};
  if (found.empty()) return {};
  if (const auto stall = main_stall(contrast.slow()))
    found[0].facts.push_back(state(Detail::slower_side_waits, *stall));
  if (reshaped) found[0].facts.push_back(state(Detail::launch_changed_too, shape_change(group)));
  return found[0];
}

void locate_in_kernel(const Comparison& comparison, const KernelGroup& group, const Carriers& carriers,
                      model::Finding& finding) {
  const size_t side = dearer_side(slowdown_of(group));
  const model::Listing* listing = comparison.listing_of(group, side);
  if (listing == nullptr) return;
  const model::Experiment* experiment = comparison.experiment_on(group);
  const model::InstructionCounts* counts =
      experiment != nullptr ? entry_for(experiment->counts, side == kAfter ? experiment->all() : 0) : nullptr;
  const model::Instruction* culprit = find_culprit(*listing, carriers, counts);
  if (culprit == nullptr) return;
  if (std::optional<model::Location> location = locate(*listing, *culprit, group.kernels[side][0]->name, side)) {
    location->text = comparison.side(side).side.source_of(location->frame);
    finding.locations.push_back(std::move(*location));
  } else {
    finding.facts.push_back(state(Detail::worst_instruction, instruction_statement(*listing, *culprit)));
  }
}

}  // namespace cuwhy::explain
