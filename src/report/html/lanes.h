// A run as rows of slices, which the page draws and the Perfetto trace lists.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/exhibits.h"

namespace cuwhy::report {

enum class SliceKind { kernel, copy, memset, call, wait, host_code, driver, step };
constexpr std::string_view name_of(SliceKind kind) {
  return std::array{"kernel", "copy", "memset", "call", "wait", "code", "driver", "step"}.at(static_cast<size_t>(kind));
}

// What many slices have in common.
struct SliceLabel {
  SliceKind kind = SliceKind::kernel;
  std::string title;   // short
  std::string name;    // a kernel's whole name
  std::string detail;  // its shape, the kinds of memory, or the caller
};

struct Slice {
  model::Ns start = 0, end = 0;  // from the start of the span, so negative before it
  uint32_t label = 0;
  uint32_t source = model::kNone;  // in Run::ops for what the GPU did, and in Run::calls for a call
};

// Its slices are in order and never overlap: what runs at once in one stream is spread over several lanes.
struct Lane {
  std::string name;  // "stream 7"
  bool on_gpu = false;
  std::vector<Slice> slices;
};

struct Lanes {
  std::vector<SliceLabel> labels;
  std::vector<Lane> lanes;
  std::vector<model::Window> windows;  // of the span, in the slices' time
};

std::string copy_title(model::OpKind kind);  // "copy to device", or "memset"

Lanes lanes_of(const model::Timeline& timeline);

}  // namespace cuwhy::report
