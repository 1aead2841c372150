// Splits each side's time among its call paths. The parts add up to the side's untraced time, unless the GPU was busy
// for longer than that in the trace.
#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "investigate/charts/parts.h"
#include "model/names.h"

namespace cuwhy::investigate {
namespace {

using explain::kAfter;
using explain::kBefore;
using explain::kSides;
using SideViews = std::array<const explain::SideView*, 2>;

// The cheaper ones become one. A page cannot show a path narrower than a pixel, until the reader has zoomed in.
constexpr size_t kMostPathCosts = 5000;
constexpr size_t kMostCallers = 24;

// The user's own line, then that in a package. Either may be null.
std::array<const model::Frame*, 2> quoted_frames(const explain::CallPath& path) {
  const auto with_line = [](const model::Frame* frame) {
    return frame != nullptr && frame->line != 0 ? frame : nullptr;
  };
  return {with_line(path.own.empty() ? nullptr : path.own[path.shown]), with_line(path.package)};
}

std::string function_label(const model::Frame& frame) {
  if (frame.function.empty()) return std::string(file_name(frame.module));
  if (frame.function == "<module>") return std::string(file_name(frame.file));
  return frame.module.empty() ? frame.function : model::short_name(frame.function);
}

// Gives corresponding lines one entry: those that matched places hold, and then those of the same function and text.
class LinePairs {
 public:
  LinePairs(const SideViews& sides, const explain::Places& places, std::vector<model::PairedLine>& lines)
      : sides_(sides), lines_(lines) {
    if (sides[kBefore] == nullptr) return;
    std::map<uint32_t, std::array<const explain::CallPath*, 2>> by_place;
    std::map<std::pair<std::string, std::string_view>, std::array<std::set<Key>, 2>> by_text;
    for (const size_t side : kSides) {
      for (uint32_t site = 0; site < sides[side]->paths.sites(); ++site) {
        const explain::CallPath& path = sides[side]->paths.of_site(site);
        if (places.of(side, site) != model::kNone) by_place[places.of(side, site)][side] = &path;
        for (const model::Frame* frame : quoted_frames(path)) {
          const std::string_view text = frame != nullptr ? sides[side]->side.source_of(*frame) : "";
          if (!text.empty()) by_text[{function_label(*frame), text}][side].insert(key_of(*frame));
        }
      }
    }
    for (const auto& [before, after] : by_text | std::views::values) {
      if (before.size() == 1 && after.size() == 1) join(*before.begin(), *after.begin());
    }
    for (const auto& [before, after] : by_place | std::views::values) {
      if (before == nullptr || after == nullptr) continue;
      const std::array frames{quoted_frames(*before), quoted_frames(*after)};
      for (size_t kind = 0; kind < frames[kBefore].size(); ++kind) {
        if (frames[kBefore][kind] != nullptr && frames[kAfter][kind] != nullptr)
          join(key_of(*frames[kBefore][kind]), key_of(*frames[kAfter][kind]));
      }
    }
  }

  size_t index_of(size_t side, const model::Frame& frame) {
    const Key key = key_of(frame);
    const bool joined = side == kBefore && successors_.contains(key);
    const auto [entry, added] =
        indexes_.try_emplace({joined ? kAfter : side, joined ? successors_.at(key) : key}, lines_.size());
    if (added) lines_.emplace_back();
    model::PairedLine& line = lines_[entry->second];
    if (line.number[side] != 0) return entry->second;
    line.number[side] = frame.line;
    line.text[side] = sides_[side]->side.source_of(frame);
    if (side == kAfter || added) std::tie(line.file, line.function) = std::pair(frame.file, function_label(frame));
    return entry->second;
  }

 private:
  using Key = std::pair<std::string_view, uint32_t>;

  static Key key_of(const model::Frame& frame) { return {frame.file, frame.line}; }

  void join(const Key& before, const Key& after) {
    if (!successors_.contains(before) && joined_.insert(after).second) successors_[before] = after;
  }

  SideViews sides_;
  std::vector<model::PairedLine>& lines_;
  std::map<Key, Key> successors_;
  std::set<Key> joined_;
  std::map<std::pair<size_t, Key>, size_t> indexes_;
};

class PathTally {
 public:
  PathTally(const SideViews& sides, const explain::Places& places, double steps, model::Charts& charts)
      : sides_(sides), lines_(sides, places, charts.lines), steps_(steps), charts_(charts) {}

  void add_operations(size_t side) {
    for (const explain::Use& use : sides_[side]->uses) {
      add(side, use.site, {.op_kind = use.kind}, use.kernel != nullptr ? use.kernel->name : "", use.cost.shared,
          use.cost.count);
    }
  }

  // Tracing slows launches and host code, so those get only what the other calls leave of the untraced idle time.
  void add_idle_time(size_t side, bool waits_blamed) {
    const explain::SideView& view = *sides_[side];
    const double idle = view.span - view.gpu.shared;
    // What a trace does not hold would pass for idle time.
    const bool cut_short = !charts_.per_step && view.detail != nullptr && view.detail->trace_closed;
    if (idle <= 0 || cut_short || view.traced_in_part()) return;
    if (view.side.profile && view.side.profile->depth < model::Depth::gpu_timeline) return;
    std::map<uint32_t, explain::HostCost> calls;
    double in_calls = 0;
    for (const auto& [account, sites] : view.host.sites) {
      if (account.doing == explain::Doing::code || account.doing == explain::Doing::launch) continue;
      for (auto [site, cost] : sites) {
        if (waits_blamed) cost.exposed = std::max(cost.exposed, cost.drained);
        if (site == model::kNone || cost.exposed <= 0) continue;
        calls[site] += cost;
        in_calls += cost.exposed;
      }
    }
    for (const auto& [site, cost] : calls) {
      add(side, site, {.kind = model::PathCost::Kind::idle_in_call}, view.detail->sites[site].api,
          cost.exposed * std::min(idle / in_calls, 1.0), cost.calls);
    }
    if (idle > in_calls) add(side, model::kNone, {.kind = model::PathCost::Kind::other_idle}, "", idle - in_calls, 0);
  }

 private:
  void add(size_t side, uint32_t site, model::PathCost cost, const std::string& name, double time, double count) {
    const explain::CallPath& path = sides_[side]->paths.of_site(site);
    for (size_t depth = std::min(path.own.size(), path.shown + kMostCallers); depth-- > path.shown;)
      cost.functions.push_back(function_label(*path.own[depth]));
    for (const model::Frame* frame : quoted_frames(path)) {
      if (frame == nullptr) continue;
      model::PairedLine& line = charts_.lines[cost.lines.emplace_back(lines_.index_of(side, *frame))];
      line.time[side] += time / steps_;
      if (cost.kind != model::PathCost::Kind::operation) line.idle[side] += time / steps_;
    }
    if (path.scope != nullptr) cost.layer = path.scope->layer;
    cost.operation = path.operator_name();
    cost.direction = path.direction();
    const auto [label, unseen] = labels_.try_emplace(name);
    if (unseen) label->second = model::short_name(name);
    const auto [entry, added] = indexes_.try_emplace({cost.kind, cost.functions, cost.lines, cost.layer, cost.operation,
                                                      cost.direction, cost.op_kind, label->second},
                                                     charts_.costs.size());
    if (added) charts_.costs.push_back(std::move(cost));
    model::PathCost& total = charts_.costs[entry->second];
    total.name = name;
    total.time[side] += time / steps_;
    total.count[side] += count / steps_;
  }

  SideViews sides_;
  LinePairs lines_;
  double steps_;
  model::Charts& charts_;
  std::map<std::string, std::string> labels_;
  std::map<std::tuple<model::PathCost::Kind, std::vector<std::string>, std::vector<size_t>, std::string, std::string,
                      model::Direction, model::OpKind, std::string_view>,
           size_t>
      indexes_;
};

void keep_costliest_paths(std::vector<model::PathCost>& costs) {
  std::ranges::stable_sort(costs, std::greater(), [](const auto& cost) { return std::ranges::max(cost.time); });
  if (costs.size() <= kMostPathCosts) return;
  model::PathCost rest{.kind = model::PathCost::Kind::rest};
  for (const model::PathCost& cost : std::span(costs).subspan(kMostPathCosts)) {
    for (const size_t side : kSides) rest.time[side] += cost.time[side];
  }
  costs.resize(kMostPathCosts);
  costs.push_back(std::move(rest));
}

}  // namespace

void add_path_costs(const SideViews& sides, const explain::Places& places, double steps, bool waits_blamed,
                    model::Charts& charts) {
  PathTally tally(sides, places, steps, charts);
  for (const size_t side : kSides) {
    if (sides[side] == nullptr) continue;
    tally.add_operations(side);
    tally.add_idle_time(side, waits_blamed);
  }
  keep_costliest_paths(charts.costs);
}

}  // namespace cuwhy::investigate
