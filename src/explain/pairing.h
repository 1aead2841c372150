// Which kernels of one side do the job of which kernels of the other.
#pragma once

#include <array>
#include <vector>

#include "explain/side_view.h"
#include "stats/ratio.h"

namespace cuwhy::explain {

constexpr size_t kBefore = 0, kAfter = 1;

enum class CodeChange { identical, changed, unknown };

// Usually one kernel on each side. Several may replace several, and either side may be empty.
struct KernelGroup {
  std::array<std::vector<const KernelView*>, 2> kernels;  // costliest first
  std::array<GpuCost, 2> cost;
  std::array<double, 2> threads{};
  CodeChange code = CodeChange::unknown;
  stats::Ratio ratio;  // of its total time; the interval allows for the number of groups
  bool moved = false;  // its time changed by more than noise

  bool one_to_one() const { return kernels[kBefore].size() == 1 && kernels[kAfter].size() == 1; }
  bool one_sided() const { return kernels[kBefore].empty() || kernels[kAfter].empty(); }
  const KernelView& before() const { return *kernels[kBefore].front(); }
  const KernelView& after() const { return *kernels[kAfter].front(); }
  const KernelView& costliest() const;

  // The time of a launch, after over before.
  double launch_ratio() const {
    return cost[kAfter].time / cost[kAfter].count / (cost[kBefore].time / cost[kBefore].count);
  }
  bool same_shapes() const;  // whatever the registers
  // One kernel, launched as often and in the same shapes, whose code is not known to differ.
  bool unchanged() const;
  // The library of its costliest kernel, if every one of its kernels belongs to a library.
  std::string library() const;
};

// Every kernel of both sides is in exactly one group. The groups whose time changed most come first.
std::vector<KernelGroup> pair_kernels(const SideView& before, const SideView& after, const model::Recording& recording);

}  // namespace cuwhy::explain
