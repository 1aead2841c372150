#include "explain/advice/situation.h"

#include <algorithm>
#include <ranges>

#include "explain/symptoms/libraries.h"
#include "model/names.h"

namespace cuwhy::explain::advice {
namespace {

// With tracing on, a framework takes tens of microseconds from one launch to the next, and plain C++ under ten. In a
// longer gap the host did something else.
constexpr double kLongGap = 30e3, kLongGapInAFramework = 200e3;
// The GPU's own pause between two operations that are both queued: the fluid solver's on an H200, without tracing.
constexpr double kPause = 700;

std::optional<model::StepSummary> timed_step(const model::Side& side, const FoundSteps& found) {
  // What repeats inside one graph is no step of the host's.
  if (!found || found.sides.back().main().busy == 0) return {};
  const SideSteps& steps = found.sides.back();
  const SidePaces paces = paces_of(side, steps);
  if (paces.paces.empty()) return {};
  return summary_of_steps(side, steps, paces, common_steps({paces.steady, paces.steady}, steps.main().cycle)[0]);
}

StepRange traced_steps(const Steps& main) { return common_steps({main.steady(), main.steady()}, main.cycle)[0]; }

PortionOf portion_of_steps(const model::Side& side, const SideSteps& steps, const StepRange& range) {
  return [&side, &steps, range](const model::Run& run) {
    const std::optional<Steps>& found = steps.by_run.at(&run - side.runs.data());
    return found && found->on_gpu.size() >= range.last()
               ? found->portion(static_cast<size_t>(range.first), static_cast<size_t>(range.last()))
               : Portion{.usable = false};
  };
}

// A trace that was closed early is all that is known of a program without steps.
std::optional<double> untraced_time(const model::Side& side) {
  const model::Run* trace = side.traced_runs().at(0);
  return side.profile || trace->trace_closed || trace->stopped ? std::optional<double>(trace->span) : std::nullopt;
}

bool launches_through_a_framework(const SideView& view) {
  const auto is_python = [](const model::Frame& frame) { return frame.file.ends_with(".py"); };
  return !view.detail->operators.empty() || std::ranges::any_of(view.detail->frames, is_python) ||
         std::ranges::any_of(view.kernels,
                             [](const auto& kernel) { return model::is_framework(kernel.second.library); }) ||
         (view.side.profile && view.detail->frames.empty());
}

Gaps gaps_in(const SideView& view, const Portion& portion) {
  const model::Run& run = *view.detail;
  const double long_gap = launches_through_a_framework(view) ? kLongGapInAFramework : kLongGap;
  Gaps gaps;
  model::Events<model::Call>::Reader calls(run.calls);
  model::Windows::Cursor inside(portion.on_gpu);
  model::Ns busy_until = INT64_MIN;
  for (const model::Op& op : run.ops) {
    const model::Ns from = std::exchange(busy_until, std::max(busy_until, op.end));
    if (from == INT64_MIN || op.call == model::kNone || inside.overlap(op.start, op.start + 1) == 0) continue;
    const model::Call call = calls[op.call];
    const model::OpType& type = run.op_types[op.type];
    const bool is_kernel = type.kind == model::OpKind::kernel;
    const double gap = inside.overlap(from, op.start);
    const double for_host = inside.overlap(from, std::min(call.end, op.start));
    gaps.unavoidable += std::min(gap, kPause);
    if (!type.in_graph) ++(is_kernel ? gaps.kernels : gaps.copies);
    if (for_host == 0) {
      gaps.while_queued += gap;
    } else if (gap >= long_gap) {
      gaps.long_waits += for_host;
    } else if (!type.in_graph) {
      (is_kernel ? gaps.before_kernels : gaps.before_copies)[call.site] += gap;
    }
  }
  return gaps;
}

}  // namespace

double sum_of(const BySite& sites) {
  double sum = 0;
  for (const auto& [site, time] : sites) sum += time;
  return sum;
}

Situation::Situation(const model::Recording& evidence)
    : recording(evidence),
      side(evidence.sides.size() - 1),
      found(find_steps(evidence)),
      step(timed_step(evidence.sides[side], found)),
      traced(step ? traced_steps(found.sides[side].main()) : StepRange()),
      steps(std::max(traced.length, 1.0)),
      portion_of(step ? portion_of_steps(evidence.sides[side], found.sides[side], traced) : PortionOf(whole_span)),
      view(evidence.sides[side], portion_of, step ? step->time * steps : untraced_time(evidence.sides[side])),
      card(view.side),
      has_timeline(!view.side.profile || view.side.profile->depth >= model::Depth::gpu_timeline),
      time(view.span + (view.side.profile && !step ? view.side.profile->not_shown : 0)),
      idle(has_timeline ? std::max(time - view.gpu.shared, 0.0) : 0),
      fit(view.gpu.shared > time ? time / view.gpu.shared : 1),
      gaps(view.detail != nullptr ? gaps_in(view, portion_of(*view.detail)) : Gaps()) {}

model::Amount Situation::each_step(model::Quantity quantity, double total) const {
  return {quantity.unit, total / steps, std::nullopt,
          step ? model::Amount::Basis::per_step : model::Amount::Basis::fixed};
}

std::vector<model::Location> Situation::locate(const BySite& sites) const {
  constexpr size_t kMostPlaces = 3;
  constexpr double kLeastPart = 0.05;
  struct Place {
    std::vector<model::Location> locations;
    std::set<std::string> layers;
    double time = 0;
  };
  std::map<std::tuple<model::Frame, std::string, model::Direction>, Place> by_line;
  for (const auto& [site, cost] : sites) {
    std::vector<model::Location> locations = view.paths.locate(view.paths.of_site(site), side);
    if (locations.empty()) continue;
    Place& place = by_line[{locations.back().frame, locations[0].operation, locations[0].direction}];
    if (!locations[0].layer.empty()) place.layers.insert(locations[0].layer);
    place.time += cost;
    if (place.locations.empty()) place.locations = std::move(locations);
  }
  std::multimap<double, Place*, std::greater<>> ranked;
  for (auto& [line, place] : by_line) ranked.emplace(place.time, &place);
  std::vector<model::Location> all;
  for (Place* place : ranked | std::views::values | std::views::take(kMostPlaces)) {
    if (place->time < kLeastPart * ranked.begin()->first) break;
    for (model::Location& location : place->locations) {
      const bool only_a_caller = &location != &place->locations.back();
      if (only_a_caller && std::ranges::count(all, location.frame, &model::Location::frame) > 0) continue;
      location.layers = place->layers.size();
      all.push_back(location);
    }
  }
  return all;
}

BySite Situation::sites_of(const KernelView& kernel) const {
  BySite sites;
  for (const Use& use : view.uses) {
    if (use.kernel == &kernel) sites[use.site] += use.cost.time;
  }
  return sites;
}

std::vector<const KernelView*> Situation::costliest_kernels() const {
  std::vector<const KernelView*> kernels;
  for (const auto& [name, kernel] : view.kernels) {
    if (kernel.cost.count > 0) kernels.push_back(&kernel);
  }
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelView* kernel) { return kernel->cost.time; });
  return kernels;
}

bool Situation::uses_pytorch() const { return uses_framework(view, "PyTorch"); }

}  // namespace cuwhy::explain::advice
