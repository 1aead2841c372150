#include "investigate/interventions.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "explain/proof/interventions.h"
#include "explain/work/printed.h"

namespace cuwhy::investigate {
namespace {

using model::Change;

// A block begins with one stride that is not timed, in which the GPU works off the block before.
struct Blocks {
  static constexpr uint64_t kFewestRounds = 3, kWantedRounds = 8, kMostStrides = 6;
  static constexpr double kWantedBlockTime = 30e6, kFewestSteps = 3;

  uint64_t first = 0, stride = 0, strides = 0, count = 0;  // the first two in launches of the marker
  double per_step = 0;

  Blocks(const model::Side& side, const explain::SideSteps& steps, size_t changes, bool endless)
      : per_step(steps.marker.per_step) {
    const explain::SidePaces paces = explain::paces_of(side, steps);
    if (paces.paces.empty() || per_step <= 0) fail("its steps are not timed by a kernel");
    const double step = paces.paces[0].step_time(paces.steady.first, paces.steady.last());
    const double warm_up = std::ceil(std::min(paces.steady.first, steps.main().warm_up + paces.count / 10));
    const double available = endless ? HUGE_VAL : paces.count - warm_up - 2;
    count = 2 * kWantedRounds * changes + 1;
    const double block =
        std::max(kFewestSteps, std::min(std::ceil(kWantedBlockTime / step), std::floor(available / count)));
    count = static_cast<uint64_t>(std::clamp(std::floor(available / block), 0.0, 1.0 * count));
    count -= count > 0 && count % 2 == 0 ? 1 : 0;
    if (count < 2 * kFewestRounds * changes + 1) fail("it has too few steps");
    const double stride_steps = std::ceil(block / kMostStrides);
    strides = static_cast<uint64_t>(block / stride_steps);
    stride = std::max<uint64_t>(std::llround(stride_steps * per_step), 1);
    first = std::llround(steps.marker.before_steps + warm_up * per_step) + 1;
  }

  uint64_t start_of(uint64_t block) const { return first + block * strides * stride; }

  std::optional<double> step_time(const model::Run& run, uint64_t block) const {
    const auto mark_at = [&](uint64_t launch) {
      return std::ranges::find(run.marks, launch, &model::StepMark::launch);
    };
    const auto begin = mark_at(start_of(block) + stride), end = mark_at(start_of(block + 1));
    if (begin == run.marks.end() || end == run.marks.end() || end->time <= begin->time) return {};
    return (end->time - begin->time) * per_step / (end->launch - begin->launch);
  }
};

void compare_results(const model::Side& own, const model::Run& altered, model::Intervention& intervention) {
  using enum model::PrintedComparison::Outcome;
  model::Recording both{.sides = {{own.command}, {own.command}}};
  for (const model::Run& run : own.runs)
    both.sides[0].runs.push_back(
        {.pass = run.pass, .span = run.span, .serialized = run.serialized, .printed = run.printed});
  // A value is a result only if it repeats, which the side's own runs decide.
  both.sides[1].runs.assign(2, {.span = altered.span, .printed = altered.printed});
  const auto outcome = explain::compare_printed(both).outcome;
  intervention.results_differ = outcome == differ || outcome == non_finite;
  intervention.results_compared = intervention.results_differ || outcome == agree;
}

// `cubins` are the lines for swap_kernels.
void intervene(model::Recording& recording, const run::Subject& subject, const explain::SideSteps& steps,
               std::vector<model::Intervention> made, const std::string& cubins) {
  const model::Side& side = recording.sides.at(made.at(0).side);
  bool altered = false;
  try {
    const Blocks blocks(side, steps, made.size(), subject.stops_early());
    std::string plan = fmt::format("{} {} {}", blocks.first, blocks.strides * blocks.stride, blocks.count);
    for (const model::Intervention& each : made) plan += fmt::format(" {}", static_cast<int>(each.change));
    const run::Marking marking{side.marker, blocks.stride, [&](const model::Run& so_far) {
                                 return !so_far.marks.empty() &&
                                        so_far.marks.back().launch >= blocks.start_of(blocks.count);
                               }};
    altered = true;
    const model::Run run = subject.run_altered({plan + "\n" + cubins, marking}, made);
    for (uint64_t block = 1; block < blocks.count; block += 2) {
      const auto earlier = blocks.step_time(run, block - 1), changed = blocks.step_time(run, block),
                 later = blocks.step_time(run, block + 1);
      if (!earlier || !changed || !later) continue;
      made[block / 2 % made.size()].plain.push_back((*earlier + *later) / 2);
      made[block / 2 % made.size()].changed.push_back(*changed);
    }
    for (model::Intervention& each : made) compare_results(side, run, each);
    altered = made[0].results_differ || !cubins.empty();
  } catch (const Error& error) {
    for (model::Intervention& each : made) each.refusal = error.what();
  }
  if (altered) subject.start_unaltered();
  std::ranges::move(made, std::back_inserter(recording.interventions));
}

std::string cubin_lines(const model::Side& giver, const run::Subject& subject,
                        const std::vector<std::string>& symbols) {
  std::string lines;
  for (const model::KernelCode& code : giver.code) {
    if (std::ranges::count(symbols, code.symbol) > 0)
      lines += fmt::format("{} {}\n", code.symbol, subject.cubin_of(code).string());
  }
  return lines;
}

// Gives the slower side the other's values: first of the likeliest variable, then of all, then of half as many each
// time.
class VariableSearch {
 public:
  VariableSearch(model::Recording& recording, size_t side, const run::Subject& subject)
      : recording_(recording),
        side_(side),
        subject_(subject),
        steps_(explain::find_steps(recording)),
        timing_(explain::time_sides(recording, steps_)) {}

  void search(std::vector<std::string> names, const std::function<bool(size_t)>& affords) {
    if (!carries({names[0]}) && names.size() > 1 && affords(2) && carries(names)) {
      names.erase(names.begin());
      while (affords(2)) {
        const auto middle = names.begin() + std::max<size_t>(names.size() / 2, 1);
        std::vector<std::string> half(names.begin(), middle);
        const bool in_half = carries(half);
        if (half.size() == (in_half ? 1 : names.size())) break;
        names = in_half ? std::move(half) : std::vector(middle, names.end());
      }
    }
    subject_.start_unaltered();
  }

 private:
  std::vector<double> times_of(size_t side) const {
    return timing_.of_step ? timing_.steps[side].value().times : explain::clock_spans(recording_.sides[side]);
  }

  double time_of(const model::Run& run) const {
    if (!timing_.of_step) return run.span;
    const explain::SideSteps& steps = steps_.sides[side_];
    const std::optional<explain::Pace> pace = explain::pace_of_run(run, steps);
    if (!pace) fail("the program then had no steps");
    const double first = pace->warm_up(steps.main().warm_up);
    return pace->step_time(first, pace->steps.back());
  }

  bool carries(std::vector<std::string> names) {
    model::Intervention made{.change = Change::set_variables,
                             .side = side_,
                             .subjects = std::move(names),
                             .plain = times_of(side_),
                             .other_side = stats::typical(times_of(1 - side_))};
    const auto value_in = [](const model::Run& run, const std::string& name) {
      return run.settings.contains(name) ? std::optional(run.settings.at(name)) : std::nullopt;
    };
    run::Alteration alteration;
    for (const std::string& name : made.subjects)
      alteration.settings[name] = value_in(*recording_.sides[1 - side_].detail(), name);
    try {
      const model::Run run = subject_.run_altered(alteration);
      for (const auto& [name, value] : alteration.settings) {
        if (value_in(run, name) != value) fail("{} kept its value", name);
      }
      made.changed = {std::max(time_of(run), 1.0)};
      compare_results(recording_.sides[side_], run, made);
    } catch (const Error& error) {
      made.refusal = error.what();
    }
    return explain::part_recovered(recording_.interventions.emplace_back(std::move(made))).value_or(0) >=
           explain::kVariablesCarry;
  }

  model::Recording& recording_;
  size_t side_;
  const run::Subject& subject_;
  explain::FoundSteps steps_;
  explain::Timing timing_;
};

}  // namespace

void intervene_in_calls(model::Recording& recording, size_t side, const run::Subject& subject,
                        const explain::SideSteps& steps, std::span<const Change> changes) {
  std::vector<model::Intervention> made;
  for (const Change change : changes) made.push_back({change, side});
  if (!made.empty()) intervene(recording, subject, steps, std::move(made), "");
}

void run_interventions(model::Recording& recording, const std::array<const run::Subject*, 2>& subjects,
                       const std::function<void(const std::string&)>& progress,
                       const std::function<bool(size_t)>& affords) {
  std::vector<model::Intervention> wanted = explain::wanted_interventions(recording);
  if (!wanted.empty() && wanted[0].change == Change::set_variables && affords(2)) {
    progress("trying the other side's variables");
    VariableSearch(recording, wanted[0].side, *subjects.at(wanted[0].side)).search(wanted[0].subjects, affords);
    wanted = explain::wanted_interventions(recording);
  }
  if (wanted.empty() || wanted[0].change == Change::set_variables || !affords(1)) return;
  progress("changing the running program");
  const size_t side = wanted[0].side;
  const auto swap = std::ranges::find(wanted, Change::swap_kernels, &model::Intervention::change);
  const std::string cubins =
      swap != wanted.end() ? cubin_lines(recording.sides[1 - side], *subjects.at(1 - side), swap->subjects) : "";
  intervene(recording, *subjects.at(side), explain::find_steps(recording).sides.at(side), std::move(wanted), cubins);
}

}  // namespace cuwhy::investigate
