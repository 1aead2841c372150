// Aligns the launches of each side's median step. Whether a launch changed is judged on all the steady steps, so the
// noise of the one that is drawn lights nothing.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/align.h"
#include "investigate/charts/parts.h"
#include "model/api.h"
#include "model/names.h"

namespace cuwhy::investigate {
namespace {

constexpr size_t kMostLaunchesInAStep = 50'000;
// Of the step's change. A launch's time must move by a tenth, unless it holds much of the change.
constexpr double kLeastLitPart = 0.02, kLargeLitPart = 0.25;
// Tracing widens gaps, so they must hold more of it.
constexpr double kLeastIdlePart = 0.15;

struct IssuedOp {
  model::Ns issued = 0;
  model::Op op;
  std::string name;  // of a kernel
  uint32_t site = model::kNone, entry = model::kNone;
};

// One side's step. Its last item stands for the step's end, so that the gap before that has an item too.
struct DrawnStep {
  struct Item {
    uint32_t entry = model::kNone;  // of Comparison::entries
    model::Window gap;              // in which the GPU was idle before it
  };
  model::Window window;
  std::vector<Item> items;
  std::vector<model::Call> calls;  // that are no launches
};

class StepAligner {
 public:
  StepAligner(const explain::Comparison& steady, const explain::FoundSteps& found, double change)
      : steady_(steady), found_(found), change_(change) {}

  std::optional<model::TypicalStep> aligned() {
    std::array<std::vector<uint32_t>, 2> tokens;
    for (const size_t side : explain::kSides) {
      if (!read_step(side)) return std::nullopt;
      for (const DrawnStep::Item& item : steps_[side].items) tokens[side].push_back(item.entry);
      tokens[side].pop_back();
    }
    const std::vector<Aligned> rows = align(tokens[0], tokens[1]);
    light_launches(rows);
    light_gaps(rows);
    return result_.stretches.empty() ? std::nullopt : std::optional(std::move(result_));
  }

 private:
  using Launch = model::TypicalStep::Launch;

  const model::Run& run_of(size_t side) const { return steady_.side(side).side.runs[found_.sides[side].main_run]; }

  bool has_sites(size_t side) const { return &run_of(side) == steady_.side(side).detail; }

  uint32_t label_of(size_t side, model::OpKind kind, const std::string& name, uint32_t site) {
    const auto [entry, added] = labels_.try_emplace({side, kind, name, site}, result_.labels.size());
    if (!added) return entry->second;
    const explain::CallPaths& paths = steady_.side(side).paths;
    const std::vector<model::Location> places = paths.locate(paths.of_site(site), side);
    result_.labels.push_back({kind, name, places.empty() ? std::nullopt : std::optional(places.back())});
    return entry->second;
  }

  // Those that were issued in the step, or that ran in it where the calls were not traced. Empty if they are too many.
  std::vector<IssuedOp> ops_of(size_t side, size_t number) const {
    const explain::Steps& steps = found_.sides[side].main();
    const model::Run& run = run_of(side);
    const model::Window issued = steps.on_host[number], window = steps.on_gpu[number];
    std::map<std::tuple<model::OpKind, std::string_view, uint32_t>, uint32_t> entries;
    for (uint32_t index = 0; index < steady_.entries.size(); ++index) {
      for (const explain::Use* use : steady_.entries[index].uses[side])
        entries[{use->kind, use->kernel != nullptr ? std::string_view(use->kernel->name) : "", use->site}] = index;
    }
    std::map<uint32_t, std::string> names;
    std::vector<IssuedOp> ops;
    model::Events<model::Call>::Reader calls(run.calls);
    for (const model::Op& op : run.ops) {
      if (op.start < issued.start) continue;
      if (op.start > window.end + (window.end - window.start)) break;
      const model::Call call = op.call != model::kNone ? calls[op.call] : model::Call{op.start, 0, model::kNone};
      const model::Window& bounds = op.call != model::kNone ? issued : window;
      if (call.start < bounds.start || call.start >= bounds.end) continue;
      if (ops.size() == kMostLaunchesInAStep) return {};
      const model::OpType& type = run.op_types[op.type];
      const auto [name, added] = names.try_emplace(op.type);
      if (added && type.kind == model::OpKind::kernel) name->second = model::demangle(type.symbol);
      uint32_t site = type.captured_at != model::kNone ? type.captured_at : call.site;
      if (!has_sites(side) || !entries.contains({type.kind, name->second, site})) site = model::kNone;
      const auto entry = entries.find({type.kind, name->second, site});
      ops.push_back({call.start, op, name->second, site, entry != entries.end() ? entry->second : model::kNone});
    }
    std::ranges::stable_sort(ops, {}, &IssuedOp::issued);
    return ops;
  }

  // The sides' loops may have been cut at different launches. The after side's step then begins where the other does.
  void begin_alike(std::vector<IssuedOp>& ops) {
    const size_t side = explain::kAfter, next = result_.number[side] + 1;
    const uint32_t lead = steps_[explain::kBefore].items[0].entry;
    const auto first = std::ranges::find(ops, lead, &IssuedOp::entry);
    if (first == ops.begin() || first == ops.end() || next == found_.sides[side].main().on_gpu.size()) return;
    if (found_.sides[side].main().source != explain::Steps::Source::loop) return;
    const std::vector<IssuedOp> later = ops_of(side, next);
    const auto last = std::ranges::find(later, lead, &IssuedOp::entry);
    if (last == later.begin() || last == later.end()) return;
    const auto begins = [](auto op) { return std::min(op->op.start, std::max(op->issued, (op - 1)->op.end)); };
    steps_[side].window = {begins(first), begins(last)};
    ops.erase(ops.begin(), first);
    ops.insert(ops.end(), later.begin(), last);
  }

  bool read_step(size_t side) {
    const explain::Steps& steps = found_.sides[side].main();
    std::vector<size_t> steady(steps.on_gpu.size() - steps.warm_up);
    std::iota(steady.begin(), steady.end(), steps.warm_up);
    std::ranges::stable_sort(steady, {},
                             [&](size_t step) { return steps.on_gpu[step].end - steps.on_gpu[step].start; });
    const size_t number = result_.number[side] = steady[(steady.size() - 1) / 2];
    steps_[side].window = steps.on_gpu[number];
    std::vector<IssuedOp> ops = ops_of(side, number);
    if (ops.empty()) return false;
    if (side == explain::kAfter) begin_alike(ops);
    add_launches(side, ops);
    if (has_sites(side)) add_calls(side);
    return true;
  }

  void add_launches(size_t side, const std::vector<IssuedOp>& ops) {
    DrawnStep& step = steps_[side];
    std::vector<Launch>& launches = result_.launches[side];
    const auto since_start = [&](model::Ns time) { return std::max<model::Ns>(time - step.window.start, 0); };
    model::Ns length = since_start(step.window.end);
    for (const IssuedOp& each : ops) {
      step.items.push_back({each.entry});
      launches.push_back({since_start(each.op.start), since_start(each.op.end),
                          label_of(side, run_of(side).op_types[each.op.type].kind, each.name, each.site),
                          each.op.stream});
      length = std::max(length, launches.back().end);
    }
    std::vector<size_t> by_start(launches.size());
    std::iota(by_start.begin(), by_start.end(), 0);
    std::ranges::stable_sort(by_start, {}, [&](size_t index) { return launches[index].start; });
    model::Ns busy_until = 0;
    for (const size_t index : by_start) {
      step.items[index].gap = {std::min(busy_until, launches[index].start), launches[index].start};
      busy_until = std::max(busy_until, launches[index].end);
    }
    step.items.push_back({.gap = {busy_until, length}});
    result_.length[side] = length;
  }

  void add_calls(size_t side) {
    const model::Run& run = run_of(side);
    DrawnStep& step = steps_[side];
    for (const model::Call& call : run.calls) {
      if (call.start >= step.window.end) break;
      if (call.end <= step.window.start) continue;
      const model::CallKind kind = model::kind_of_call(run.sites[call.site].api);
      if (kind != model::CallKind::launch && kind != model::CallKind::part_of_launch &&
          found_.sides[side].main().issuer.has(run, call.thread))
        step.calls.push_back({call.start - step.window.start, call.end - step.window.start, call.site});
    }
  }

  bool is_lit(uint32_t index, bool matched) const {
    if (index == model::kNone) return false;
    const auto& [before, after] = steady_.entries[index].cost;
    if (!matched) return explain::spread(before.count, after.count) > explain::kSameCount;
    if (before.count == 0 || after.count == 0) return false;
    const double first = before.time / before.count, second = after.time / after.count;
    const double part = std::abs((second - first) * std::min(before.count, after.count) / steady_.steps / change_);
    const double spread = explain::spread(first, second);
    return spread > explain::kOtherCount ? part > kLeastLitPart
                                         : spread > 1 + steady_.recording.threshold && part > kLargeLitPart;
  }

  // A stretch is a run of launches without counterparts, or of matched ones from one entry.
  void light_launches(const std::vector<Aligned>& rows) {
    std::optional<uint32_t> open;        // the entry of the last stretch, while it may grow; kNone if it is unmatched
    std::array<model::Ns, 2> reached{};  // the end of each side's latest launch
    std::array<bool, 2> holds{};
    for (const Aligned& row : rows) {
      const std::array indexes{row.before, row.after};
      const bool matched = row.before >= 0 && row.after >= 0;
      const uint32_t entry = row.after >= 0 ? steps_[1].items[row.after].entry : steps_[0].items[row.before].entry;
      const bool lit = is_lit(entry, matched);
      const std::optional<uint32_t> key = lit ? std::optional(matched ? entry : model::kNone) : std::nullopt;
      if (lit && key != open) {
        result_.stretches.push_back({.windows = {{{reached[0], reached[0]}, {reached[1], reached[1]}}}});
        holds = {};
      }
      open = key;
      for (const size_t side : explain::kSides) {
        if (indexes[side] < 0) continue;
        Launch& launch = result_.launches[side][indexes[side]];
        launch.partner = indexes[1 - side];
        reached[side] = launch.end;
        if (!lit) continue;
        launch.stretch = static_cast<int32_t>(result_.stretches.size()) - 1;
        model::Window& window = result_.stretches.back().windows[side];
        window = std::exchange(holds[side], true)
                     ? model::Window{std::min(window.start, launch.start), std::max(window.end, launch.end)}
                     : model::Window{launch.start, launch.end};
        result_.stretches.back().time[side] += launch.end - launch.start;
      }
    }
  }

  // The call that fills much of the gap, or a wait that ends in it.
  uint32_t call_in(size_t side, const model::Window& gap) {
    constexpr model::Ns kLeastFilledPart = 3;
    const model::Call* chosen = nullptr;
    model::Ns most = 0;
    const std::vector<model::Call>& calls = steps_[side].calls;
    const auto next = std::ranges::lower_bound(calls, gap.start, {}, &model::Call::start);
    for (const model::Call& call : std::span(next == calls.begin() ? next : next - 1, calls.end())) {
      if (call.start >= gap.end) break;
      const model::Ns overlap = std::min(call.end, gap.end) - std::max(call.start, gap.start);
      if (overlap > most && (overlap * kLeastFilledPart >= gap.end - gap.start ||
                             model::waits_for_gpu(run_of(side).sites[call.site].api)))
        std::tie(chosen, most) = std::pair(&call, overlap);
    }
    if (chosen == nullptr) return model::kNone;
    return label_of(side, model::OpKind::kernel, run_of(side).sites[chosen->site].api, chosen->site);
  }

  // Gaps are lit only as far as the untraced steps have more idle time too.
  void light_gaps(std::vector<Aligned> rows) {
    const double busier = (steady_.after.gpu.shared - steady_.before.gpu.shared) / steady_.steps;
    if ((change_ - busier) / change_ < kLeastIdlePart) return;
    std::erase_if(rows, [](const Aligned& row) { return row.before < 0 || row.after < 0; });
    rows.push_back(
        {static_cast<int32_t>(result_.launches[0].size()), static_cast<int32_t>(result_.launches[1].size())});
    const size_t dearer = explain::dearer_side(change_);
    // By the call that fills them, or else by the launch that ends them.
    std::map<std::pair<uint32_t, uint32_t>, std::vector<model::TypicalStep::Stretch>> alike;
    for (const Aligned& row : rows) {
      const std::array gaps{steps_[0].items[row.before].gap, steps_[1].items[row.after].gap};
      const std::array times{gaps[0].end - gaps[0].start, gaps[1].end - gaps[1].start};
      if (!explain::same_sign(times[1] - times[0], change_) || explain::spread(times[0], times[1]) <= 2) continue;
      const uint32_t call = call_in(dearer, gaps[dearer]);
      alike[{call, call == model::kNone ? steps_[1].items[row.after].entry : 0}].push_back({gaps, times, true, call});
    }
    for (const auto& [key, gaps] : alike) {
      double growth = 0;
      for (const model::TypicalStep::Stretch& gap : gaps) growth += gap.time[1] - gap.time[0];
      if (growth / change_ >= kLeastIdlePart)
        result_.stretches.insert(result_.stretches.end(), gaps.begin(), gaps.end());
    }
  }

  const explain::Comparison& steady_;
  const explain::FoundSteps& found_;
  double change_;
  std::array<DrawnStep, 2> steps_;
  std::map<std::tuple<size_t, model::OpKind, std::string, uint32_t>, uint32_t> labels_;
  model::TypicalStep result_;
};

}  // namespace

std::optional<model::TypicalStep> typical_step_of(const explain::Comparison& steady, const explain::FoundSteps& found,
                                                  double change) {
  return StepAligner(steady, found, change).aligned();
}

}  // namespace cuwhy::investigate
