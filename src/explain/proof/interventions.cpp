#include "explain/proof/interventions.h"

#include <numeric>

#include "explain/symptoms/settings.h"
#include "explain/work/agreement.h"
#include "explain/work/kernel_work.h"
#include "model/api.h"
#include "model/topics/proof.h"

namespace cuwhy::explain {
namespace {

using model::ProofFact;

// A smaller finding is not worth a start, and would drown in the noise.
constexpr double kLeastShareToTry = 0.2;
// As for replays. Beyond the upper bound the change also took away what both sides have.
constexpr double kLeastGivenBack = 0.6, kMostGivenBack = 2;

model::Counter counter_of(const std::vector<double>& times) {
  const auto [low, high] = std::ranges::minmax(times);
  return {stats::typical(times), low, high, static_cast<unsigned>(times.size())};
}

model::Statement change_statement(const model::Intervention& intervention) {
  return state(ProofFact::change, intervention.change, intervention.subjects);
}

void add_needs(const model::Intervention& intervention, model::Statements& facts) {
  constexpr double kWorthSaying = 0.1;
  if (intervention.change > model::Change::pin_buffers) return;
  std::array needed = intervention.needed;
  const uint64_t narrowed =
      intervention.made > 0 ? std::exchange(needed[static_cast<size_t>(model::Need::pinned_source)], 0) : 0;
  const double left = std::accumulate(needed.begin(), needed.end(), 0.0);
  // Each free has its allocation, which is what was counted as made.
  const double calls = intervention.change == model::Change::keep_allocations
                           ? std::max<double>(intervention.made, left)
                           : intervention.made + left;
  const auto part = [&](double count) { return model::kPercent(std::min(100 * count / calls, 100.0)); };
  if (left > kWorthSaying * calls) {
    facts.push_back(state(ProofFact::needed, intervention.change,
                          state(ProofFact::need, std::ranges::max_element(needed) - needed.begin()),
                          left < (1 - kWorthSaying) * calls ? std::optional(part(left)) : std::nullopt));
  }
  if (narrowed > 0)
    facts.push_back(state(ProofFact::narrowed, part(narrowed), intervention.change == model::Change::keep_allocations));
  if (intervention.change == model::Change::pin_buffers && intervention.made > 0)
    facts.push_back(state(ProofFact::copies_awaited));
}

bool is_variable(const SettingChange& setting) {
  // The others are made through the API, or choose the GPU.
  return !setting.name.starts_with("cuda") && setting.name != "CUDA_VISIBLE_DEVICES" &&
         setting.name != "CUDA_DEVICE_ORDER";
}

std::vector<std::string> variables_to_try(const Comparison& comparison, std::span<const Resolved> findings) {
  std::vector<std::string> names;
  for (const SettingChange& setting : changed_settings(comparison)) {
    if (is_variable(setting)) names.push_back(setting.name);
  }
  const auto blamed =
      std::ranges::find(findings, model::Cause::variable, [](const Resolved& each) { return each.finding.cause; });
  if (blamed != findings.end()) {
    const std::string& suspect = blamed->finding.advice.value().text(0);
    std::ranges::stable_partition(names, [&](const std::string& name) { return name == suspect; });
    return names;
  }
  // A variable may act in a way that no rule knows, but hardly by editing the program's own kernels.
  const bool edited = std::ranges::any_of(comparison.groups, [](const KernelGroup& group) {
    return group.code == CodeChange::changed && group.library().empty();
  });
  return edited || (!findings.empty() && findings[0].finding.evidence == model::Evidence::proven)
             ? std::vector<std::string>()
             : names;
}

std::vector<std::string> kernels_to_swap(const Comparison& comparison, const model::Finding& finding) {
  std::vector<std::string> symbols;
  for (const KernelGroup& group : comparison.groups) {
    const model::Experiment* experiment = comparison.experiment_on(group);
    if (experiment == nullptr || !experiment->interchangeable ||
        std::ranges::count(finding.kernels, group.after().name) == 0 || !group.same_shapes() ||
        group.before().code.size() != 1 || group.after().code.size() != 1)
      continue;
    if (const KernelWork work = check_kernel(comparison, group); !work.fault && !work.doubt)
      symbols.push_back(group.after().symbol);
  }
  return symbols;
}

const model::Intervention* intervention_for(const Comparison& comparison, const model::Finding& finding) {
  const model::Recording& recording = comparison.recording;
  if (finding.cause == model::Cause::variable) return carrying_variables(recording);
  const auto found = std::ranges::find_if(recording.interventions, [&](const model::Intervention& made) {
    if (made.side != dearer_side(finding.time)) return false;
    if (made.change != model::Change::swap_kernels) return made.change == change_for(finding.cause);
    return family_of(finding.cause) == "code" && made.subjects == kernels_to_swap(comparison, finding);
  });
  return found != recording.interventions.end() ? &*found : nullptr;
}

void prove_variable(const Comparison& comparison, const model::Intervention& carrying, model::Finding& finding) {
  const model::Recording& recording = comparison.recording;
  finding.evidence = carrying.subjects.size() == 1 ? model::Evidence::proven : finding.evidence;
  finding.experiments.clear();
  for (const model::Intervention& made : recording.interventions) {
    const std::vector<model::ReplayRow> rows = judge_intervention(recording, made).rows;
    if (made.change == model::Change::set_variables && !rows.empty())
      finding.experiments.insert(finding.experiments.end(), finding.experiments.empty() ? rows.begin() : rows.end() - 1,
                                 rows.end());
  }
  std::vector<std::string> cleared;
  for (const SettingChange& setting : changed_settings(comparison)) {
    if (is_variable(setting) && is_cleared_variable(recording, setting.name)) cleared.push_back(setting.name);
  }
  if (!cleared.empty()) finding.facts.push_back(state(ProofFact::cleared_variables, cleared));
}

}  // namespace

std::optional<model::Change> change_for(model::Cause cause) {
  if (cause == model::Cause::sync) return model::Change::skip_waits;
  if (cause == model::Cause::allocation) return model::Change::keep_allocations;
  return cause == model::Cause::pageable ? std::optional(model::Change::pin_buffers) : std::nullopt;
}

bool waits_read_back(const SideView& side) {
  constexpr double kNearlyAll = 0.9;
  if (side.detail == nullptr) return false;
  const model::Run& run = *side.detail;
  std::vector<bool> reads_back(run.calls.size());
  for (const model::Op& op : run.ops) {
    if (op.call != model::kNone && run.op_types[op.type].kind == model::OpKind::to_host) reads_back[op.call] = true;
  }
  std::vector<model::CallKind> kinds;
  kinds.reserve(run.sites.size());
  for (const model::Site& site : run.sites) kinds.push_back(model::kind_of_call(site.api));
  std::map<uint32_t, bool> pending;  // by thread
  double waits = 0, needed = 0;
  for (size_t index = 0; const model::Call& call : run.calls) {
    const bool reads = reads_back[index++];
    if (kinds[call.site] != model::CallKind::wait && !reads) continue;
    pending[call.thread] |= reads;
    if (!model::waits_for_gpu(run.sites[call.site].api)) continue;
    ++waits;
    needed += std::exchange(pending[call.thread], false) ? 1 : 0;
  }
  return needed > 0 && needed >= kNearlyAll * waits;
}

model::Statement needed_fact() {
  return state(ProofFact::needed, model::Change::skip_waits, state(ProofFact::need, model::Need::read_back),
               std::optional<model::Amount>());
}

Trialled judge_intervention(const model::Recording& recording, const model::Intervention& intervention) {
  using Output = model::ReplayRow::Output;
  Trialled trialled;
  const bool of_calls = intervention.change <= model::Change::pin_buffers;
  if (!intervention.refusal.empty()) return {.facts = {state(ProofFact::not_made, intervention.refusal)}};
  if (of_calls && intervention.results_differ)
    return {.facts = {state(ProofFact::not_made, state(ProofFact::changed_results))}};
  add_needs(intervention, trialled.facts);
  if (intervention.plain.empty() || intervention.changed.empty() ||
      (intervention.change != model::Change::set_variables && intervention.made == 0))
    return trialled;
  trialled.ratio =
      intervention.plain.size() == intervention.changed.size() && intervention.change != model::Change::set_variables
          ? stats::paired_ratio(intervention.plain, intervention.changed, stats::kRisk)
          : stats::unpaired_ratio(intervention.plain, intervention.changed, stats::kRisk);
  trialled.gain = stats::typical(intervention.plain) * (1 - trialled.ratio->estimate);
  const size_t who = recording.sides.size() == 1 ? 2 : intervention.side;
  const Output output = !intervention.results_compared ? Output::not_compared
                        : intervention.results_differ  ? Output::different
                                                       : Output::identical;
  trialled.rows = {{.time = counter_of(intervention.plain),
                    .output = Output::not_compared,
                    .decisive = true,
                    .label = state(ProofFact::as_it_is, who)},
                   {.time = counter_of(intervention.changed),
                    .output = output,
                    .decisive = true,
                    .label = state(ProofFact::with_change, who, change_statement(intervention))}};
  if (intervention.other_side > 0) {
    trialled.rows.insert(trialled.rows.begin(), {.time = counter_of({intervention.other_side}),
                                                 .output = Output::not_compared,
                                                 .decisive = true,
                                                 .label = state(ProofFact::as_it_is, 1 - intervention.side)});
  }
  return trialled;
}

std::optional<double> part_recovered(const model::Intervention& intervention) {
  if (intervention.change != model::Change::set_variables || intervention.plain.empty() || intervention.changed.empty())
    return {};
  const double own = stats::typical(intervention.plain);
  // One start is one sample, so the change must dwarf what the side's own starts vary by.
  constexpr double kBeyondSpread = 3;
  const auto [low, high] = std::ranges::minmax(intervention.plain);
  if (!(own - intervention.other_side > kBeyondSpread * (high - low))) return {};
  return (own - stats::typical(intervention.changed)) / (own - intervention.other_side);
}

const model::Intervention* carrying_variables(const model::Recording& recording) {
  const model::Intervention* fewest = nullptr;
  for (const model::Intervention& made : recording.interventions) {
    if (part_recovered(made).value_or(0) >= kVariablesCarry &&
        (fewest == nullptr || made.subjects.size() < fewest->subjects.size()))
      fewest = &made;
  }
  return fewest;
}

// The time came back although it still differed, or stayed although it did not.
bool is_cleared_variable(const model::Recording& recording, const std::string& name) {
  const model::Intervention* carrying = carrying_variables(recording);
  if (carrying != nullptr && std::ranges::count(carrying->subjects, name) > 0) return false;
  return std::ranges::any_of(recording.interventions, [&](const model::Intervention& made) {
    const std::optional<double> part = part_recovered(made);
    return part && (std::ranges::count(made.subjects, name) > 0 ? std::abs(*part) <= kVariablesCleared / 2
                                                                : *part >= 1 - kVariablesCleared);
  });
}

std::vector<model::Intervention> wanted_interventions(const model::Recording& recording) {
  const Analysis analysis(recording);
  const Timing& timing = analysis.timing;
  std::vector<model::Intervention> wanted;
  if (!timing.moved()) return wanted;
  const std::vector<Resolved> findings = explain_verdict(analysis, timing, true, {}).findings;
  const size_t slower = dearer_side(timing.ratio.estimate - 1);
  if (auto names = variables_to_try(analysis.whole, findings); !names.empty() && recording.interventions.empty())
    return {{.change = model::Change::set_variables, .side = slower, .subjects = std::move(names)}};
  for (const Resolved& each : timing.step&& recording.range.empty() ? findings : std::vector<Resolved>()) {
    const model::Finding& finding = each.finding;
    if (finding.share.value_or(0) < kLeastShareToTry || finding.evidence == model::Evidence::proven ||
        finding.at_start_up || intervention_for(analysis.whole, finding) != nullptr)
      continue;
    if (const std::optional<model::Change> change = change_for(finding.cause)) {
      if (*change != model::Change::skip_waits || !waits_read_back(analysis.whole.side(slower)))
        wanted.push_back({*change, slower});
    } else if (family_of(finding.cause) == "code" &&
               std::ranges::count(wanted, model::Change::swap_kernels, &model::Intervention::change) == 0) {
      if (auto symbols = kernels_to_swap(analysis.whole, finding); !symbols.empty())
        wanted.push_back({model::Change::swap_kernels, slower, std::move(symbols)});
    }
  }
  return wanted;
}

void prove_in_program(const Analysis& analysis, const Timing& timing, std::span<model::Finding> findings) {
  const Comparison& comparison = analysis.whole;
  for (model::Finding& finding : findings) {
    if (!finding.share || finding.evidence == model::Evidence::proven) continue;
    const size_t side = dearer_side(finding.time);
    const model::Intervention* made = intervention_for(comparison, finding);
    if (made == nullptr) {
      if (finding.cause == model::Cause::sync && finding.time > 0 && waits_read_back(comparison.side(side)))
        finding.facts.push_back(needed_fact());
      continue;
    }
    if (made->change == model::Change::set_variables) {
      prove_variable(comparison, *made, finding);
      continue;
    }
    const Trialled trialled = judge_intervention(comparison.recording, *made);
    std::ranges::copy(trialled.facts, std::back_inserter(finding.facts));
    if (!trialled.ratio || !timing.steps[side]) continue;
    const double claimed = std::abs(finding.time) / (timing.of_step ? 1 : std::max(timing.steps[side]->count, 1.0));
    const bool follows = trialled.ratio->interval && trialled.ratio->interval->high < 1 &&
                         trialled.gain >= kLeastGivenBack * claimed && trialled.gain <= kMostGivenBack * claimed;
    if (follows || finding.experiments.empty()) finding.experiments = trialled.rows;
    if (follows) {
      finding.evidence = model::Evidence::proven;
      std::erase_if(finding.facts, [](const model::Statement& fact) { return fact.is(model::Detail::not_proven); });
    } else {
      finding.facts.push_back(
          state(model::Detail::not_proven, state(ProofFact::gives_back, change_statement(*made),
                                                 model::kTime(std::max(trialled.gain, 0.0)), model::kTime(claimed))));
    }
  }
}

}  // namespace cuwhy::explain
