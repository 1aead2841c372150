#include "explain/steps/steps.h"

#include <algorithm>
#include <numeric>

#include "model/names.h"

namespace cuwhy::explain {
namespace {

using Items = std::span<const Sequence::Item>;

Items items_issued_in(const Sequence& sequence, model::Ns start, model::Ns end) {
  const auto at = [&](model::Ns time) {
    return std::ranges::lower_bound(sequence.items, time, {}, &Sequence::Item::issued);
  };
  return {at(start), std::max(at(start), at(end))};
}

// When the GPU had finished what was issued before `time`, or else that time itself.
model::Ns caught_up_with(const Sequence& sequence, model::Ns time) {
  const auto next = std::ranges::lower_bound(sequence.items, time, {}, &Sequence::Item::issued);
  return std::max(time, next != sequence.items.end() ? next->done : sequence.done);
}

void add_contents(const model::Run& run, const Sequence& sequence, Steps& steps) {
  const double count = steps.steady().length;
  std::vector<double> by_type(run.op_types.size());
  model::Ns busy = 0;
  for (const model::Window& step : std::span(steps.on_host).subspan(steps.warm_up)) {
    for (const Sequence::Item& item : items_issued_in(sequence, step.start, step.end)) {
      busy += item.time;
      if (item.type != model::kNone) ++by_type[item.type];
    }
  }
  steps.busy = busy / count;
  for (size_t index = 0; index < by_type.size(); ++index) {
    const model::OpType& type = run.op_types[index];
    if (by_type[index] > 0 && type.kind == model::OpKind::kernel)
      steps.launches[{type.symbol, {type.shape.grid, type.shape.block}}] += by_type[index] / count;
  }
}

// For each token that is not in every iteration, the iterations that hold it.
std::map<uint32_t, std::vector<size_t>> iterations_of_extras(const Sequence& sequence, const Loop& loop) {
  std::map<uint32_t, std::vector<size_t>> found;
  for (size_t step = 0; step + 1 < loop.cuts.size(); ++step) {
    for (const Sequence::Item& item :
         Items(sequence.items).subspan(loop.cuts[step], loop.cuts[step + 1] - loop.cuts[step])) {
      if (loop.core[item.token]) continue;
      std::vector<size_t>& steps = found[item.token];
      if (steps.empty() || steps.back() != step) steps.push_back(step);
    }
  }
  return found;
}

// Of two or more iterations, if they lie evenly.
std::optional<size_t> period_of(const std::vector<size_t>& holders) {
  const size_t period = holders[1] - holders[0];
  const auto other_gap = [&](size_t first, size_t second) { return second - first != period; };
  return std::ranges::adjacent_find(holders, other_gap) == holders.end() ? std::optional(period) : std::nullopt;
}

// Launches that take turns on several streams end together, so only whole rounds have a time. Start-up may use a
// stream of its own.
size_t streams_taking_turns(const Sequence& sequence, const Loop& loop) {
  std::set<uint32_t> streams;
  for (const uint32_t cut : std::span(loop.cuts).subspan(loop.cuts.size() / 4))
    streams.insert(sequence.items[cut].stream);
  return streams.size();
}

}  // namespace

Portion Steps::portion(size_t first, size_t last) const {
  const auto part = [&](const std::vector<model::Window>& all) {
    return model::Windows({all.begin() + first, all.begin() + last});
  };
  Portion result{.on_gpu = part(on_gpu), .on_host = part(on_host), .by_issue = source != Source::range};
  result.length = result.on_gpu.total();
  return result;
}

Portion Steps::beginning(const model::Run& run, size_t last) const {
  if (source != Source::loop) return portion(0, last);
  const auto until = [&](const std::vector<model::Window>& all) {
    return model::Windows({{run.windows.at(0).start, last > 0 ? all[last - 1].end : all[0].start}});
  };
  Portion result{until(on_gpu), until(on_host), run.early_compile, 0, true};
  result.length = result.on_gpu.total() + run.early_compile;
  return result;
}

Steps steps_of_loop(const model::Run& run, const Sequence& sequence, const Loop& loop) {
  const Sequence::Item& lead = sequence.items[loop.cuts[loop.cuts.size() / 2]];
  Steps steps{.count = loop.count, .site = lead.site};
  if (sequence.tokens[lead.token].is_kernel) steps.kernel = model::demangle(run.op_types[lead.type].symbol);
  for (size_t i = 0; i + 1 < loop.cuts.size(); ++i) {
    const Sequence::Item &first = sequence.items[loop.cuts[i]], &next = sequence.items[loop.cuts[i + 1]];
    steps.on_host.push_back({first.issued, next.issued});
    steps.on_gpu.push_back({std::max(first.issued, first.done), std::max(next.issued, next.done)});
  }

  // A kernel's first launch loads it, and perhaps compiles it.
  const size_t half = steps.on_gpu.size() / 2;
  size_t last_new_kernel = 0;
  std::set<size_t> periods{streams_taking_turns(sequence, loop)};
  const auto extras = iterations_of_extras(sequence, loop);
  // Among kernels that come at random, some that come two or three times will seem regular.
  const bool some_random = std::ranges::any_of(extras, [&](const auto& extra) {
    return sequence.tokens[extra.first].is_kernel && extra.second.size() > 2 && !period_of(extra.second);
  });
  for (const auto& [token, holders] : extras) {
    if (sequence.tokens[token].is_kernel && holders[0] < half) last_new_kernel = std::max(last_new_kernel, holders[0]);
    const std::optional<size_t> period = holders.size() > (some_random ? 3 : 1) ? period_of(holders) : std::nullopt;
    if (period && holders.back() + *period >= steps.on_gpu.size() && holders.front() <= *period)
      periods.insert(*period);
  }
  steps.warm_up = std::min(half, static_cast<size_t>(steps.pace().warm_up(last_new_kernel + 1)));
  for (const size_t period : periods) {
    if (std::lcm(steps.cycle, period) <= steps.steady().length) steps.cycle = std::lcm(steps.cycle, period);
  }
  add_contents(run, sequence, steps);
  return steps;
}

std::optional<Steps> marked_steps(const model::Run& run, const Sequence& sequence) {
  Steps steps{.source = Steps::Source::profiler};
  const auto is_op = [](const Sequence::Item& item) { return item.type != model::kNone; };
  double held = 0;
  for (const model::Window& mark : run.named_steps) {
    const auto ops = std::ranges::count_if(items_issued_in(sequence, mark.start, mark.end), is_op);
    if (ops == 0 || (!steps.on_host.empty() && mark.start < steps.on_host.back().end)) continue;
    held += ops;
    steps.on_host.push_back(mark);
    const model::Ns start = std::max(caught_up_with(sequence, mark.start), run.windows.at(0).start);
    steps.on_gpu.push_back({start, std::max(start, caught_up_with(sequence, mark.end))});
  }
  if (held <= std::ranges::count_if(sequence.items, is_op) / 2.0) return std::nullopt;
  steps.count = steps.on_gpu.size();
  // A profiler's schedule has its own warm-up, if the user gave it one.
  if (steps.count >= kFewestSteps) steps.warm_up = static_cast<size_t>(steps.pace().warm_up(0, true));
  add_contents(run, sequence, steps);
  return steps;
}

std::optional<Steps> steps_of_ranges(const model::Run& run, const Sequence& sequence) {
  if (run.windows.size() < kFewestSteps) return std::nullopt;
  Steps steps{
      .on_host = run.windows, .on_gpu = run.windows, .count = run.windows.size(), .source = Steps::Source::range};
  steps.warm_up = static_cast<size_t>(steps.pace().warm_up(0, true));
  add_contents(run, sequence, steps);
  return steps;
}

}  // namespace cuwhy::explain
