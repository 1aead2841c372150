#include "explain/comparison.h"

#include <algorithm>

#include "base/parallel.h"
#include "explain/symptoms/resources.h"

namespace cuwhy::explain {
namespace {

std::array<std::optional<SideView>, 2> views_of(const model::Recording& recording, const Portions& portions) {
  std::array<std::optional<SideView>, 2> views;
  parallel_for(views.size(),
               [&](size_t side) { views[side].emplace(recording.sides.at(side), portions.of, portions.times[side]); });
  return views;
}

}  // namespace

Comparison::Comparison(const model::Recording& evidence, const Portions& portions)
    : Comparison(evidence, portions.steps, views_of(evidence, portions)) {}

Comparison::Comparison(const model::Recording& evidence, double step_count,
                       std::array<std::optional<SideView>, 2> views)
    : recording(evidence),
      steps(step_count),
      before(std::move(views[kBefore].value())),
      after(std::move(views[kAfter].value())),
      places(before, after),
      groups(group_kernels({&before, &after}, places, recording)),
      host_code(host_code_change(before, after)) {
  Entries matched = match_entries({&before, &after}, places, groups);
  entries = std::move(matched.entries);
  slots = std::move(matched.slots);
}

std::vector<size_t> Comparison::copy_entries(model::OpKind kind) const {
  std::vector<size_t> found;
  for (size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].kind == kind) found.push_back(index);
  }
  return found;
}

const model::Experiment* Comparison::experiment_on(const KernelGroup& group) const {
  if (!group.one_to_one()) return nullptr;
  const auto found = std::ranges::find_if(recording.experiments, [&](const model::Experiment& experiment) {
    return !experiment.of_first_launches && experiment.symbols[kBefore] == group.before().symbol &&
           experiment.symbols[kAfter] == group.after().symbol;
  });
  return found != recording.experiments.end() ? &*found : nullptr;
}

const model::Listing* Comparison::listing_of(const KernelGroup& group, size_t index) const {
  const auto code = group.kernels[index].front()->total().code;
  return code ? find_listing(side(index).side.listings, code->identity) : nullptr;
}

const model::CodeStudy* Comparison::study_of(const KernelGroup& group) const {
  if (group.one_sided() || group.code != CodeChange::changed) return nullptr;
  return find_study(recording.studies, *group.before().total().code, *group.after().total().code);
}

bool Comparison::mattered(const KernelGroup& group, size_t index) const {
  constexpr double kPartOfSpan = 0.02, kPartOfGpuTime = 0.10;
  const double time = group.cost[index].time;
  return time >= kPartOfSpan * side(index).span || time >= kPartOfGpuTime * side(index).gpu.time;
}

bool Comparison::moved_to_host(const KernelGroup& group) const {
  if (!group.one_sided() || !host_code.clear || host_code.blocked) return false;
  const size_t on_gpu = group.kernels[kBefore].empty() ? kAfter : kBefore;
  const auto came_in_its_place = [&](size_t index) {
    return std::ranges::any_of(slots[entries[index].slot].entries, [&](size_t other) {
      return entries[other].group != kNoGroup && entries[other].uses[on_gpu].empty() &&
             mattered(groups[entries[other].group], 1 - on_gpu);
    });
  };
  if (std::ranges::any_of(group.entries, came_in_its_place)) return false;
  // The side that computes on the host launches no more than the other, or its host time may only be that of launching.
  const auto launches = [&](size_t index) { return side(index).host[{Doing::launch}].calls; };
  if (!mattered(group, on_gpu) || launches(1 - on_gpu) > kOtherCount * launches(on_gpu)) return false;
  const double kernel_change = group.change();
  if (!same_sign(host_code.excess, -kernel_change)) return false;
  // The host must get at the data, and hardly does the job faster than the GPU did.
  const auto traffic = [](const SideView& side) {
    const model::Paging& paging = side.detail->paging;
    return side.copy(model::OpKind::to_host).cost.bytes + side.copy(model::OpKind::to_device).cost.bytes +
           paging.bytes_to_host + paging.bytes_to_device;
  };
  const double excess = std::abs(host_code.excess);
  const bool more_traffic = traffic(dearer(host_code.excess)) > kOtherCount * traffic(cheaper(host_code.excess));
  constexpr double kBeyondChance = 5e6;
  return more_traffic ? excess > std::abs(kernel_change) / 4
                      : excess > std::max(std::abs(kernel_change), kBeyondChance);
}

model::KernelNames names_of(const std::vector<const KernelView*>& kernels) {
  model::KernelNames list;
  for (const KernelView* kernel : kernels) list.names.push_back(kernel->name);
  return list;
}

}  // namespace cuwhy::explain
