#include "explain/advice/advice.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "explain/advice/demand.h"
#include "explain/analysis.h"
#include "explain/notes.h"
#include "explain/profiles/parts.h"
#include "explain/proof/interventions.h"
#include "explain/proof/swaps.h"
#include "explain/ranks.h"
#include "explain/symptoms/counters/contrast.h"
#include "model/names.h"
#include "model/topics/savings.h"

namespace cuwhy::explain {
namespace advice {
namespace {

using model::SavingFact;

// A replay takes a second or two, so only the kernels with a good part of the step get one.
constexpr size_t kMostReplays = 3;
constexpr double kWorthAReplay = 0.05;

std::vector<model::PlaceCost> place_costs(const Situation& at) {
  struct Row {
    model::PlaceCost cost;
    double most = 0;
    std::set<std::string> layers;
  };
  std::map<std::tuple<model::Frame, std::string, model::Direction, model::OpKind, const KernelView*>, Row> rows;
  for (const Use& use : at.view.uses) {
    const std::vector<model::Location> found = at.view.paths.locate(at.view.paths.of_site(use.site), at.side);
    const model::Location place = found.empty() ? model::Location() : found.back();
    const bool has_line = place.frame.line != 0 || !place.operation.empty();
    Row& row = rows[{place.frame, place.operation, place.direction,
                     place.operation.empty() ? use.kind : model::OpKind::kernel, has_line ? nullptr : use.kernel}];
    row.cost.launches += use.cost.count / at.steps;
    row.cost.time += at.fit * use.cost.shared / at.steps;
    if (!place.layer.empty()) row.layers.insert(place.layer);
    if (use.cost.shared < row.most) continue;
    row.most = use.cost.shared;
    row.cost.kernel = use.kernel != nullptr ? use.kernel->name : "";
    row.cost.kind = use.kind;
    if (!found.empty()) row.cost.location = place;
  }
  std::vector<model::PlaceCost> costs;
  for (auto& [key, row] : rows) {
    if (row.cost.location) row.cost.location->layers = row.layers.size();
    costs.push_back(std::move(row.cost));
  }
  std::ranges::stable_sort(costs, std::ranges::greater(),
                           [](const model::PlaceCost& cost) { return std::pair(cost.time, cost.kernel); });
  return costs;
}

// Every finding, however small, with its estimate.
model::AdviceReport estimate(const Situation& at, const IndirectAccesses& indirect) {
  model::AdviceReport report{.time = at.time / at.steps};
  if (at.has_timeline) report.idle = at.idle / at.steps;
  Findings& findings = report.findings;
  const double on_gpu = advise_on_host(at, findings);
  const size_t of_host = findings.size();
  advise_on_copies(at, findings);
  advise_on_operators(at, findings);
  report.kernels = advise_on_kernels(at, indirect, findings);
  bool hidden = false;
  for (size_t index = 0; index < findings.size(); ++index) {
    model::Finding& finding = findings[index];
    const double part = at.time > 0 ? std::min(at.fit * finding.time / at.time, 1.0) : 0;
    finding.saving = {index < of_host ? part : part * on_gpu};
    hidden = hidden || (part >= kLeastSaving && finding.saving->estimate < part / 2);
  }
  if (hidden) report.notes.push_back(state(SavingFact::host_sets_pace));
  return report;
}

// What was timed takes the place of the estimate.
void take_intervention(const Situation& at, model::Finding& finding, model::Statements& notes) {
  const std::optional<model::Change> change = change_for(finding.cause);
  const auto made = std::ranges::find_if(at.recording.interventions, [&](const model::Intervention& each) {
    return each.side == at.side && each.change == change;
  });
  if (finding.cause == model::Cause::sync && waits_read_back(at.view)) {
    finding.advice = state(SavingFact::check_less_often);
    if (made == at.recording.interventions.end()) finding.facts.push_back(needed_fact());
  }
  if (made == at.recording.interventions.end()) return;
  Trialled trialled = judge_intervention(at.recording, *made);
  std::ranges::move(trialled.facts, std::back_inserter(finding.facts));
  finding.experiments = std::move(trialled.rows);
  if (!trialled.ratio || !trialled.ratio->interval) return;
  const model::Saving timed{1 - trialled.ratio->estimate, 1 - trialled.ratio->interval->high,
                            1 - trialled.ratio->interval->low};
  if (timed.low > 0 && timed.estimate >= kLeastSaving) {
    finding.evidence = model::Evidence::proven;
    finding.saving = timed;
    std::erase_if(finding.facts, [](const model::Statement& fact) { return fact.is(SavingFact::idle); });
  } else if (std::ranges::all_of(made->needed, [](uint64_t calls) { return calls == 0; })) {
    // Blocks that are too noisy to prove the saving still bound it.
    const bool in_vain = timed.high < kLeastSaving || timed.low > 0;
    if (in_vain && finding.saving->estimate >= kLeastSaving)
      notes.push_back(state(SavingFact::tried_in_vain, finding.headline));
    finding.saving->estimate = in_vain ? 0 : std::min(finding.saving->estimate, *timed.high);
  }
}

std::vector<const KernelView*> kernels_worth_a_replay(const Situation& at) {
  std::vector<const KernelView*> kernels = at.costliest_kernels();
  std::erase_if(kernels, [&](const KernelView* kernel) {
    return kernel->cost.shared < kWorthAReplay * at.time || model::is_collective(kernel->name) ||
           kernel->name == model::kWholeGraph ||
           (!kernel->library.empty() && Demand(at, *kernel).main_arithmetic(at.card));
  });
  std::ranges::stable_partition(kernels, [](const KernelView* kernel) { return kernel->library.empty(); });
  kernels.resize(std::min(kernels.size(), kMostReplays));
  return kernels;
}

void note_kernels_unseen(const Situation& at, model::Statements& notes) {
  model::KernelNames unseen;
  for (const KernelView* kernel : kernels_worth_a_replay(at)) {
    const auto made = std::ranges::find_if(
        at.recording.experiments, [&](const model::Experiment& each) { return each.symbols[1] == kernel->symbol; });
    const Demand demand(at, *kernel);
    if (!kernel->counters.empty()) {
      std::ranges::copy(counter_remarks(demand.readings, kernel->name), std::back_inserter(notes));
    } else if (demand.experiment != nullptr) {
      continue;
    } else if (made != at.recording.experiments.end() && !made->refusal.empty()) {
      notes.push_back(state(SavingFact::not_replayed, model::kernel_named(kernel->name), made->refusal));
    } else if (made != at.recording.experiments.end() && !made->failures.empty()) {
      const model::Statement note = state(model::Note::no_counters, made->failures[0].reason);
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    } else if (kernel->library.empty()) {
      unseen.names.push_back(kernel->name);
    }
  }
  if (!unseen.names.empty()) notes.push_back(state(SavingFact::no_counters_taken, unseen));
}

model::AdviceReport report_on(const model::Recording& recording, const IndirectAccesses& indirect) {
  const Situation at(recording);
  // The time of a program that does only a part of its job would mislead.
  for (const LaunchFailure& failure : launch_failures(at.view, at.side)) {
    if (failure.fault)
      fail("a kernel of the program faults, so its time says nothing. `cuwhy record` or `cuwhy show` tells which");
  }
  if (at.view.gpu.count == 0)
    fail(
        "nothing ran on the GPU, so there is nothing to advise on. `cuwhy record` shows launches that fail, and "
        "--input gives the program its standard input");
  model::AdviceReport report = estimate(at, indirect);
  for (const LaunchFailure& failure : launch_failures(at.view, at.side)) {
    if (!failure.recovered) report.notes.insert(report.notes.begin(), failure.finding.headline);
  }
  for (model::Finding& finding : report.findings) {
    take_intervention(at, finding, report.notes);
    finding.time = finding.saving->estimate * report.time;
  }
  std::erase_if(report.findings, [](const model::Finding& finding) { return finding.saving->estimate < kLeastSaving; });
  std::ranges::stable_sort(report.findings, std::greater(), &model::Finding::time);
  report.places = place_costs(at);
  report.side = at.view.summary();
  if (at.view.side.profile) {
    report.side.span = at.view.traced[0]->span + at.view.side.profile->not_shown;
    report.side.spans = {report.side.span};
  }
  if (at.step) report.side.step = steps_of_side(recording, at.found, at.side, at.view, report.notes, at.step);
  if (!at.step && (at.found || at.found.why_none))
    report.notes.push_back(state(model::Note::no_step, at.found.why_none.value_or(model::NoStep::untimed), false));
  note_kernels_unseen(at, report.notes);
  const auto lacks_peak = [](const model::KernelStanding& kernel) {
    return (kernel.bytes && !kernel.bytes->peak) || (kernel.operations && !kernel.operations->peak);
  };
  if (std::ranges::any_of(report.kernels, lacks_peak))
    report.notes.push_back(state(SavingFact::unknown_card, at.card.name));
  std::ranges::copy(side_notes(at.view), std::back_inserter(report.notes));
  if (at.side == kAfter) report.notes.push_back(state(SavingFact::of_after_side));
  return report;
}

// The others wait for it, so advice on them would blame the wait.
std::optional<int32_t> longest_working(const std::vector<model::RankRow>& ranks) {
  if (ranks.size() < 2) return {};
  return std::ranges::max_element(
             ranks, {}, [](const model::RankRow& row) { return row.sides[kAfter] ? row.sides[kAfter]->work : 0; })
      ->rank;
}

}  // namespace
}  // namespace advice

model::AdviceReport advise(const model::Recording& recording, const IndirectAccesses& indirect) {
  if (recording.sides.back().traced_runs().empty()) fail("the recording holds no traced run. Record it again");
  model::Overview job;
  add_ranks(recording, job);
  const std::optional<int32_t> rank = advice::longest_working(job.ranks);
  if (!rank) return advice::report_on(recording, indirect);
  model::AdviceReport report = advice::report_on(only_rank(recording, *rank), indirect);
  report.notes.insert(report.notes.begin(), state(model::SavingFact::of_rank, std::to_string(*rank)));
  return report;
}

model::AdviceReport advise_on_profile(ProfileSet set, void (*add_occupancy)(model::Recording&), bool with_timeline) {
  model::Statements notes = reading_notes(set);
  auto chosen =
      std::ranges::find_if(set.runs, [](const model::ProfileRun& each) { return !tally_kernels(each.run).empty(); });
  if (chosen == set.runs.end() || !chosen->facts.timed || chosen->run.span <= 0)
    fail("{} holds no kernel's time, so there is nothing to advise on. `cuwhy show` lists what it holds", set.name);
  if (is_job(set)) {
    model::Overview job;
    describe_job(set, *chosen, job);
    const std::optional<int32_t> rank = advice::longest_working(job.ranks);
    const auto own =
        std::ranges::find_if(set.runs, [&](const model::ProfileRun& each) { return rank && each.facts.rank == rank; });
    if (own != set.runs.end()) {
      chosen = own;
      notes.push_back(state(model::SavingFact::of_rank, std::to_string(*rank)));
    }
  } else if (set.runs.size() > 1) {
    notes.push_back(
        state(model::SavingFact::of_run, model::kCount(chosen - set.runs.begin() + 1), model::kCount(set.runs.size())));
  }
  const model::ProfileFacts& facts = chosen->facts;
  model::Recording recording;
  model::Side& side = recording.sides.emplace_back(model::Side{
      .command = facts.command.empty() ? std::string(file_name(facts.file)) : facts.command, .profile = facts});
  model::Run& run = side.runs.emplace_back(std::move(chosen->run));
  run.named_steps = facts.steps;
  add_occupancy(recording);
  model::AdviceReport report = advise(recording);
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
  report.notes.push_back(state(model::SavingFact::profile_limits, facts.depth));
  if (with_timeline && facts.depth >= model::Depth::gpu_timeline)
    report.timelines = {{0, std::make_shared<const model::Run>(std::move(run)), facts.steps}};
  return report;
}

WantedForAdvice wanted_for_advice(const model::Recording& recording) {
  const advice::Situation at(recording);
  WantedForAdvice wanted;
  for (const model::Finding& finding : advice::estimate(at, {}).findings) {
    const std::optional<model::Change> change = change_for(finding.cause);
    if (at.step && change && finding.saving->estimate >= advice::kLeastSaving &&
        (change != model::Change::skip_waits || !waits_read_back(at.view)))
      wanted.changes.push_back(*change);
  }
  for (const KernelView* kernel : advice::kernels_worth_a_replay(at)) {
    if (std::optional<model::Experiment> launch = typical_launch(at.view, kernel->symbol))
      wanted.replays.push_back({std::move(*launch), kernel->library.empty()});
  }
  return wanted;
}

}  // namespace cuwhy::explain
