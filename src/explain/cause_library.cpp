// library.kernel-choice
#include <fmt/core.h>

#include "explain/causes.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

std::string library_files(const SideView& side, const std::string& library) {
  std::vector<std::string> files;
  if (side.detail == nullptr) return {};
  for (const model::Library& loaded : side.detail->libraries) {
    if (loaded.name == library) files.push_back(fmt::format("{} ({} bytes)", loaded.file, with_commas(loaded.bytes)));
  }
  std::ranges::sort(files);
  return listed(files, 1);
}

// Whether `library` runs kernels on `side`.
bool uses(const SideView& side, const std::string& library) {
  return std::ranges::any_of(side.kernels, [&](const auto& entry) { return entry.second.library == library; });
}

// CUB's kernels are compiled into the program, and are otherwise treated as its own. But which of them an algorithm
// runs is CUB's choice, as between a radix sort and a merge sort.
bool other_algorithm_of_cub(const KernelGroup& group) {
  std::array<std::set<std::string>, 2> algorithms;
  for (const size_t side : {kBefore, kAfter}) {
    for (const KernelView* kernel : group.kernels[side]) {
      const std::string name = model::base_name(kernel->name);
      if (!model::without_signature(kernel->name).starts_with("cub::") || !name.starts_with("Device")) return false;
      algorithms[side].insert(name);
    }
  }
  return !group.one_sided() && algorithms[kBefore] != algorithms[kAfter];
}

}  // namespace

void explain_library_choice(const Comparison& comparison, Shares& shares, Findings& findings) {
  model::Finding finding{.cause = "library.kernel-choice"};
  const auto groups = take_groups(comparison, shares, finding, [&](const KernelGroup& group) {
    const std::string library = group.library();
    if (library.empty()) return other_algorithm_of_cub(group);
    if (group.one_to_one() && group.before().name == group.after().name) return false;
    // A framework's extra kernel is an extra operation of the program's. A maths library's is its own decision.
    return !group.one_sided() ||
           (!model::is_framework(library) && uses(comparison.before, library) && uses(comparison.after, library));
  });
  if (groups.empty()) return;
  const KernelGroup& top = *groups[0];
  const std::string library = top.library().empty() ? "Thrust or CUB" : top.library();
  const KernelGroup all = speak_of_all(groups, finding);
  finding.summary = fmt::format("{} picks other kernels for the same operation: {}", library,
                                time_change(all.cost[kBefore].time, all.cost[kAfter].time));
  for (const size_t side : {kBefore, kAfter}) {
    if (!all.kernels[side].empty())
      finding.details.push_back((side == kBefore ? "Before: " : "After:  ") + names_of(all.kernels[side], 1));
  }
  // The number of kernels that it chose, and their loading, follow from the choice.
  const auto launches = [](const SideView& side) { return side.host[{Doing::launch}].calls; };
  const double more_launches = all.cost[kAfter].count - all.cost[kBefore].count;
  if (std::abs(more_launches) > std::abs(launches(comparison.after) - launches(comparison.before)) / 2)
    finding.time += take(shares.host[{Doing::launch}]);
  if (double& loading = shares.host[{Doing::module_load}]; std::abs(loading) < std::abs(finding.time))
    finding.time += take(loading);

  const std::string before = library_files(comparison.before, library);
  const std::string after = library_files(comparison.after, library);
  if (before != after && !before.empty() && !after.empty()) {
    finding.details.push_back(fmt::format("The library itself differs: {} -> {}.", before, after));
    finding.next = "try the other side's version of the library.";
  } else if (top.library().empty()) {
    finding.next = "compare the algorithm's arguments: the types of keys, comparators and iterators steer its choice.";
  } else {
    finding.next =
        "compare what steers its choice: precision (TF32, autocast), determinism, sizes, layout and workspace.";
  }
  findings.push_back(finding);
}

}  // namespace cuwhy::explain
