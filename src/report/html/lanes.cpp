#include "report/html/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "model/api.h"
#include "model/names.h"

namespace cuwhy::report {
namespace {

SliceLabel op_label(const model::OpType& type) {
  const std::string_view graph = type.in_graph ? ", in a graph" : "";
  if (type.kind == model::OpKind::kernel) {
    const std::string name = model::demangle(type.symbol);
    const model::Shape& shape = type.shape;
    return {SliceKind::kernel, model::short_name(name), name,
            shape.threads() > 0
                ? fmt::format("grid {}, block {}{}", fmt::join(shape.grid, "x"), fmt::join(shape.block, "x"), graph)
                : ""};
  }
  if (type.kind == model::OpKind::memset) return {SliceKind::memset, copy_title(type.kind)};
  constexpr std::array kMemories{"unknown", "pageable", "pinned", "device", "managed"};
  const bool known = type.source != model::Memory::unknown || type.target != model::Memory::unknown;
  return {SliceKind::copy, copy_title(type.kind), "",
          known ? fmt::format("{} to {} memory{}", kMemories.at(static_cast<size_t>(type.source)),
                              kMemories.at(static_cast<size_t>(type.target)), graph)
                : ""};
}

// The innermost frame that the program's author wrote. Launch stubs and other helpers from CUDA's headers are not.
const model::Frame* own_frame(const model::Run& run, uint32_t stack) {
  if (stack == model::kNone) return nullptr;
  for (const uint32_t index : run.stacks[stack]) {
    const model::Frame& frame = run.frames[index];
    if (frame.origin == model::Origin::program && !frame.function.empty() &&
        !starts_with_any(model::base_name(frame.function), {"cuda", "__cuda", "__device_stub", "__wrapper__device"}))
      return &frame;
  }
  return nullptr;
}

std::string place_of(const model::Frame& frame) {
  return frame.file.empty() ? "" : fmt::format("{}:{}", file_name(frame.file), frame.line);
}

SliceLabel site_label(const model::Run& run, const model::Site& site) {
  SliceLabel label{model::waits_for_gpu(site.api) ? SliceKind::wait : SliceKind::call, site.api};
  std::vector<std::string> parts;
  if (!site.kernel.empty()) parts.push_back("of " + model::short_name(model::demangle(site.kernel)));
  if (const model::Frame* frame = own_frame(run, site.stack)) {
    const std::string place = place_of(*frame);
    parts.push_back(
        fmt::format("from {}{}", model::short_name(frame->function), place.empty() ? "" : " (" + place + ")"));
  }
  if (site.result != 0) parts.push_back("returned " + model::describe_error(site.result));
  label.detail = fmt::format("{}", fmt::join(parts, ", "));
  return label;
}

class LaneMaker {
 public:
  explicit LaneMaker(const model::Run& run) : run_(run), zero_(run.windows.empty() ? 0 : run.windows[0].start) {
    for (const model::Window& window : run.windows)
      result_.windows.push_back({window.start - zero_, window.end - zero_});
  }

  void add_steps(const std::vector<model::Window>& steps) {
    const uint32_t label = add_label({SliceKind::step, "step"});
    std::vector<Slice> slices;
    slices.reserve(steps.size());
    for (const model::Window& step : steps) slices.push_back({step.start, step.end, label});
    add_lanes("steps", false, std::move(slices));
  }

  void add_ops() {
    const auto first = static_cast<uint32_t>(result_.labels.size());
    std::set<uint32_t> devices;
    for (const model::OpType& type : run_.op_types) {
      add_label(op_label(type));
      if (type.device != model::kNone) devices.insert(type.device);
    }
    std::map<uint32_t, std::vector<Slice>> streams;
    for (uint32_t i = 0; const model::Op& op : run_.ops)
      streams[op.stream].push_back({op.start, op.end, first + op.type, i++});
    for (auto& [stream, slices] : streams) {
      const uint32_t device = run_.op_types[slices[0].label - first].device;
      const std::string gpu = devices.size() > 1 && device != model::kNone ? fmt::format("GPU {} ", device) : "";
      add_lanes(fmt::format("{}stream {}", gpu, stream), true, std::move(slices));
    }
  }

  void add_calls() {
    const auto first = static_cast<uint32_t>(result_.labels.size());
    for (const model::Site& site : run_.sites) add_label(site_label(run_, site));
    std::map<uint32_t, std::vector<Slice>> threads;
    for (uint32_t i = 0; const model::Call& call : run_.calls)
      threads[call.thread].push_back({call.start, call.end, first + call.site, i++});
    for (auto& [thread, slices] : threads) add_lanes(fmt::format("thread {} calls", thread), false, std::move(slices));
  }

  // Consecutive samples in one function make one slice.
  void add_samples() {
    std::map<std::pair<std::string, bool>, uint32_t> labels;
    std::map<uint32_t, std::vector<Slice>> threads;
    for (const model::Sample& sample : run_.samples) {
      const model::Frame* frame = own_frame(run_, sample.stack);
      if (frame == nullptr) continue;
      const auto [label, added] = labels.try_emplace({frame->function, sample.blocked});
      if (added) {
        label->second = add_label({SliceKind::host_code, model::short_name(frame->function), "",
                                   sample.blocked ? "sampled, blocked" : "sampled"});
      }
      std::vector<Slice>& slices = threads[sample.thread];
      const model::Ns start = std::max(sample.time - sample.weight, slices.empty() ? INT64_MIN : slices.back().end);
      if (!slices.empty() && slices.back().label == label->second && slices.back().end == start) {
        slices.back().end = sample.time;
      } else {
        slices.push_back({start, sample.time, label->second});
      }
    }
    for (auto& [thread, slices] : threads) add_lanes(fmt::format("thread {} code", thread), false, std::move(slices));
  }

  void add_phases() {
    const auto first = static_cast<uint32_t>(result_.labels.size());
    for (const char* title : {"compiling", "compile cache", "loading a module", "tracing", "GPU page faults"})
      add_label({SliceKind::driver, title});
    std::vector<Slice> slices;
    slices.reserve(run_.phases.size());
    for (const model::Phase& phase : run_.phases)
      slices.push_back({phase.start, phase.end, first + static_cast<uint32_t>(phase.kind)});
    add_lanes("driver", false, std::move(slices));
  }

  Lanes done() { return std::move(result_); }

 private:
  uint32_t add_label(SliceLabel label) {
    result_.labels.push_back(std::move(label));
    return result_.labels.size() - 1;
  }

  // Each slice goes to the first lane that is free.
  void add_lanes(const std::string& name, bool on_gpu, std::vector<Slice> slices) {
    if (!std::ranges::is_sorted(slices, {}, &Slice::start)) std::ranges::stable_sort(slices, {}, &Slice::start);
    const size_t first = result_.lanes.size();
    std::set<size_t> free;
    std::set<std::pair<model::Ns, size_t>> busy;  // until when, and which
    for (Slice slice : slices) {
      slice = {slice.start - zero_, std::max(slice.end, slice.start) - zero_, slice.label, slice.source};
      if (result_.lanes.size() == first + 1 && result_.lanes[first].slices.back().end <= slice.start) {
        result_.lanes[first].slices.push_back(slice);  // the usual case: nothing has overlapped yet
        continue;
      }
      if (result_.lanes.size() == first + 1) busy = {{result_.lanes[first].slices.back().end, first}};
      for (; !busy.empty() && busy.begin()->first <= slice.start; busy.erase(busy.begin()))
        free.insert(busy.begin()->second);
      if (free.empty()) {
        const size_t depth = result_.lanes.size() - first;
        free.insert(result_.lanes.size());
        result_.lanes.push_back({depth == 0 ? name : fmt::format("{} ({})", name, depth + 1), on_gpu});
        if (depth == 0) result_.lanes.back().slices.reserve(slices.size());
      }
      const size_t lane = free.extract(free.begin()).value();
      result_.lanes[lane].slices.push_back(slice);
      busy.emplace(slice.end, lane);
    }
  }

  const model::Run& run_;
  model::Ns zero_;
  Lanes result_;
};

}  // namespace

std::string copy_title(model::OpKind kind) {
  constexpr std::array kTitles{
      "", "copy to device", "copy to host", "copy on device", "copy on host", "copy to peer", "memset"};
  return kTitles.at(static_cast<size_t>(kind));
}

Lanes lanes_of(const model::Timeline& timeline) {
  LaneMaker maker(*timeline.run);
  maker.add_steps(timeline.steps);
  maker.add_samples();
  maker.add_calls();
  maker.add_phases();
  maker.add_ops();
  return maker.done();
}

}  // namespace cuwhy::report
