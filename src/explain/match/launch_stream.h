#pragma once

// Each side's launches in their order, with tokens that are equal where launches are alike.

#include <array>
#include <span>
#include <vector>

#include "explain/comparison.h"

namespace cuwhy::explain {

struct StreamedLaunch {
  uint32_t token = 0;    // equal for launches that are alike, on either side
  uint32_t outline = 0;  // what the probe can tell of it
  const model::OpType* type = nullptr;
  const KernelView* kernel = nullptr;
  size_t group = kNoGroup;
  uint32_t site = model::kNone;
  model::Ns issued = 0;
  std::pair<uint32_t, uint32_t> queue;  // its thread and stream
};
using LaunchStream = std::vector<StreamedLaunch>;

struct LaunchRange {
  size_t begin = 0, end = 0;
  size_t size() const { return end - begin; }
  std::span<const StreamedLaunch> of(const LaunchStream& all) const { return std::span(all).subspan(begin, size()); }
};

using GapRanges = std::array<LaunchRange, 2>;

inline uint64_t blocks_of(const model::OpType& type) { return static_cast<uint64_t>(model::volume(type.shape.grid)); }

// The innermost operator says best what a kernel is given.
std::span<const model::Tensor> tensors_at(const model::Run& run, uint32_t site);

// Both sides must have a detail run.
std::array<LaunchStream, 2> launch_streams(const Comparison& comparison);

}  // namespace cuwhy::explain
