#include "explain/symptoms/geometry.h"

#include "base/text.h"
#include "explain/symptoms/resources.h"

namespace cuwhy::explain {
namespace {

using model::Detail;
using model::kCount;

constexpr double kOtherSize = 1.02;

// Like imbalance(), for blocks that do not slow each other: they run in waves of as many as are resident.
double wave_imbalance(const KernelView& kernel, double multiprocessors) {
  if (!kernel.occupancy || kernel.occupancy->blocks == 0) return 1;
  return imbalance(kernel.shape(), multiprocessors * kernel.occupancy->blocks);
}

model::Statement blocks_of(const model::Shape& shape) {
  return state(Detail::blocks, extents_phrase(shape.grid), extents_phrase(shape.block),
               model::volume(shape.cluster) > 1 ? extents_phrase(shape.cluster) : "");
}

// Time follows size in a straight line for most kernels, more slowly for small grids, and up to its square for
// all-pairs work.
bool time_follows(double size_ratio, double time_ratio, bool memory_follows) {
  const double power = std::log(time_ratio) / std::log(size_ratio);
  const double most = memory_follows ? 3.2 : spread(1, size_ratio) > 1.3 ? 2.1 : 1.5;
  return power > (memory_follows ? 0.2 : 0.6) && power < most;
}

}  // namespace

double imbalance(const model::Shape& shape, double multiprocessors) {
  const double each = model::volume(shape.grid) / multiprocessors;
  return std::ceil(each) / each;
}

double slowdown_of(const KernelGroup& group) {
  return std::log(group.one_to_one() ? group.launch_ratio() : group.cost[kAfter].time / group.cost[kBefore].time);
}

model::Statement shape_change(const KernelGroup& group) {
  return state(Detail::launch_shape, blocks_of(group.before().shape()), blocks_of(group.after().shape()));
}

std::optional<Symptom> wave_symptom(const Comparison& comparison, const KernelGroup& group) {
  const double multiprocessors = comparison.after.multiprocessors();
  if (multiprocessors == 0 || !group.one_to_one()) return {};
  const model::Shape& before = group.before().shape();
  const model::Shape& after = group.after().shape();
  const double slowdown = slowdown_of(group);
  const KernelView& slower = slowdown > 0 ? group.after() : group.before();
  if (before.block != after.block || before.grid == after.grid || model::volume(slower.shape().grid) <= multiprocessors)
    return {};

  const double by_share = std::log(imbalance(after, multiprocessors) / imbalance(before, multiprocessors)) / slowdown;
  const double by_waves =
      std::log(wave_imbalance(group.after(), multiprocessors) / wave_imbalance(group.before(), multiprocessors)) /
      slowdown;
  // Where the code changed too, the imbalance must account for the time by itself.
  const auto fits = [&](double part) { return part > (group.code == CodeChange::changed ? 0.7 : 0.5); };
  if (!fits(by_share) && !(fits(by_waves) && slower.occupancy)) return {};
  const double slots = multiprocessors * (fits(by_share) ? 1 : slower.occupancy->blocks);
  const auto rounds = [&](const model::Shape& shape) { return std::ceil(model::volume(shape.grid) / slots); };
  return Symptom{.cause = model::Cause::waves,
                 .headline = state(model::Headline::uneven_waves, slowdown > 0, kCount(multiprocessors)),
                 .facts = {state(Detail::waves, kCount(model::volume(before.grid), model::volume(after.grid)),
                                 fits(by_share), kCount(rounds(before), rounds(after)))},
                 .advice = state(model::Advice::whole_waves, kCount(slots))};
}

std::optional<Symptom> size_symptom(const Comparison& comparison, const KernelGroup& group) {
  if (!group.one_to_one()) return {};
  const double before_bytes = comparison.before.allocated_bytes;
  const double after_bytes = comparison.after.allocated_bytes;
  const double time = group.launch_ratio();
  const bool other_buffers = spread(before_bytes, after_bytes) >= kOtherSize;
  const bool memory_follows = other_buffers && same_sign(after_bytes - before_bytes, time - 1);
  // New code may give each thread more to do, and then fewer threads are no smaller problem.
  if (group.code == CodeChange::changed && !memory_follows) return {};
  const bool other_threads = spread(1, group.threads_ratio()) >= kOtherSize;
  // A kernel that loops over its data keeps its shape.
  const bool follows = other_threads ? time_follows(group.threads_ratio(), time, memory_follows)
                                     : group.same_launches() && memory_follows && before_bytes > 0 && after_bytes > 0 &&
                                           spread(before_bytes, after_bytes) >= kOtherCount &&
                                           time_follows(after_bytes / before_bytes, time, false);
  if (!follows) return {};
  const auto threads = [&](size_t side) { return group.threads[side] / group.cost[side].count; };
  return Symptom{
      .cause = model::Cause::launch_size,
      .headline = state(model::Headline::larger_problem, time > 1),
      .facts = {state(Detail::problem_size, kCount(threads(kBefore), threads(kAfter)),
                      other_buffers ? std::optional(model::kBytes(before_bytes, after_bytes)) : std::nullopt)},
      .evidence = other_threads ? model::Evidence::measured : model::Evidence::suspected};
}

Symptom shape_symptom(const Comparison& comparison, const KernelGroup& group) {
  const KernelView& before = group.before();
  const KernelView& after = group.after();
  Symptom symptom{.cause = model::Cause::launch_shape,
                  .headline = state(model::Headline::other_shape, before.shape().block != after.shape().block),
                  .facts = {shape_change(group)}};
  if (before.occupancy && after.occupancy && before.occupancy->warps != after.occupancy->warps)
    symptom.facts.push_back(state(Detail::resident_warps, kCount(before.occupancy->warps, after.occupancy->warps)));
  const double blocks = model::volume((slowdown_of(group) > 0 ? after : before).shape().grid);
  if (const double multiprocessors = comparison.after.multiprocessors(); blocks < multiprocessors)
    symptom.facts.push_back(state(Detail::small_grid, kCount(blocks), kCount(multiprocessors)));
  return symptom;
}

std::optional<Symptom> starved_symptom(const Comparison& comparison, const KernelGroup& group) {
  constexpr double kWarp = 32, kFewWarps = 8, kFarFewer = 2;
  const double slowdown = slowdown_of(group), multiprocessors = comparison.after.multiprocessors();
  const std::array warps{group.before().shape().threads() / kWarp / multiprocessors,
                         group.after().shape().threads() / kWarp / multiprocessors};
  const size_t slow = dearer_side(slowdown);
  if (!(warps[slow] < kFewWarps) || warps[1 - slow] < kFarFewer * warps[slow]) return {};
  return Symptom{.cause = model::Cause::launch_shape,
                 .headline = state(model::Headline::few_threads, slowdown > 0),
                 .facts = {shape_change(group), state(Detail::warps_launched, model::kNumber(warps[0], warps[1]))},
                 .advice = state(model::Advice::spread_the_work)};
}

Symptom symptom_in_shape(const Comparison& comparison, const KernelGroup& group) {
  constexpr double kByThreads = 0.6;  // of the slowdown's logarithm
  if (std::optional<Symptom> waves = wave_symptom(comparison, group)) return *waves;
  const model::KernelTotal before = group.before().total();
  const model::KernelTotal after = group.after().total();
  const double slowdown = slowdown_of(group);
  if (std::log(after.shape.threads() / before.shape.threads()) / slowdown > kByThreads) {
    return {.cause = model::Cause::launch_size,
            .headline = state(model::Headline::more_threads, slowdown > 0),
            .facts = {shape_change(group)}};
  }
  if (std::optional<Symptom> starved = starved_symptom(comparison, group)) return *starved;
  const bool same_blocks = before.shape.block == after.shape.block && before.shape.grid == after.shape.grid;
  const auto occupancy = same_blocks ? occupancy_cause(before, after) : std::nullopt;
  return occupancy && same_sign(occupancy->cost, slowdown) ? *occupancy : shape_symptom(comparison, group);
}

}  // namespace cuwhy::explain
