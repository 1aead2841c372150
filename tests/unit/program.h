// Writes the recording that a program would leave, from a description of what it does. A host thread issues work,
// streams run it in order, and waits block the host: so idle time and overlap come about as they do on a GPU.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "explain/explain.h"
#include "model/interner.h"

namespace cuwhy::test {

constexpr model::Ns kUs = 1000;

struct Launch {
  std::string name;
  model::Ns time = 50 * kUs;
  uint32_t stream = 0;
  uint32_t blocks = 1000;
  uint64_t code = 0;  // 0: told by the name
  int32_t result = 0;
  uint32_t threads = 256, registers = 32, shared = 0;
  bool debug = false;
};

class Program {
 public:
  model::Run run{.pass = model::Pass::detail, .processes = 1};
  std::vector<model::KernelCode> code;
  // Where the next calls come from.
  std::string function = "main";
  uint32_t line = 7;
  uint32_t scope = model::kNone;

  Program() {
    run.devices.push_back({.name = "GPU A",
                           .uuid = "a",
                           .major = 9,
                           .multiprocessors = 100,
                           .threads_per_multiprocessor = 2048,
                           .registers_per_multiprocessor = 65536,
                           .shared_per_multiprocessor = 233472,
                           .threads_per_block = 1024,
                           .registers_per_block = 65536,
                           .shared_per_block = 49152,
                           .shared_per_block_optin = 232448,
                           .shared_reserved_per_block = 1024});
  }

  void call(const std::string& api, model::Ns time, int32_t result = 0, const std::string& kernel = "") {
    run.calls.push_back({now_, now_ + time, site_({api, stack_of(function), result, 0, kernel, scope}), 0});
    now_ += time;
  }

  void enter(const model::Operator& operation, const std::string& layer = "",
             model::Direction direction = model::Direction::forward) {
    scope = scope_({.operators = {operator_(operation)}, .layer = layer, .direction = direction});
  }

  void launch(const Launch& launch) {
    call("cudaLaunchKernel", 3 * kUs, launch.result, launch.name);
    if (launch.result == 0) enqueue_kernel(launch, false);
  }

  void launch_graph(const std::vector<Launch>& nodes) {
    call("cudaGraphLaunch", 5 * kUs);
    for (const Launch& node : nodes) enqueue_kernel(node, true);
  }

  void copy(model::OpKind kind, uint64_t bytes, model::Memory host = model::Memory::pinned) {
    call("cudaMemcpy", 3 * kUs);
    const auto time = static_cast<model::Ns>(kUs + bytes / (host == model::Memory::pinned ? 50 : 10));
    const bool up = kind == model::OpKind::to_device;
    enqueue({.kind = kind, .source = up ? host : model::Memory::device, .target = up ? model::Memory::device : host},
            time, 0, bytes);
    run.calls.edit().back().end = now_ = drained() + 2 * kUs;
  }

  void copy_within_device(uint64_t bytes) {
    call("cudaMemcpyAsync", 3 * kUs);
    enqueue({.kind = model::OpKind::on_device, .source = model::Memory::device, .target = model::Memory::device}, kUs,
            0, bytes);
  }

  void wait(const std::string& api = "cudaDeviceSynchronize", model::Ns extra = 2 * kUs) {
    call(api, drained() - now_ + extra);
  }

  void compute(const std::string& function, model::Ns time) {
    constexpr model::Ns kPeriod = 997 * kUs;
    for (model::Ns tick = now_ / kPeriod + 1; tick * kPeriod <= now_ + time; ++tick) {
      run.samples.push_back({tick * kPeriod, kPeriod, 0, stack_of(function)});
    }
    now_ += time;
  }

  // Five clock runs within 0.1% of each other, three timeline runs and the detail run.
  model::Side side() {
    wait();
    std::ranges::stable_sort(run.ops.edit(), {}, &model::Op::start);
    run.windows = {{0, now_}};
    run.span = run.process_time = now_;
    model::Side side{.command = "app", .runs = {run, run, run, run}, .code = code};
    for (size_t i = 1; i < side.runs.size(); ++i) side.runs[i].pass = model::Pass::timeline;
    for (int i = 0; i < 5; ++i)
      side.runs.push_back({.span = now_ + now_ * (i - 2) / 2000, .process_time = now_, .complete = run.complete});
    return side;
  }

 private:
  uint32_t stack_of(const std::string& function) {
    model::Stack frames{frame_({.function = function, .file = "/src/app.cu", .line = line, .module = "app"})};
    if (function != "main")
      frames.push_back(frame_({.function = "main", .file = "/src/app.cu", .line = 7, .module = "app"}));
    return stack_(frames);
  }

  model::Ns drained() const {
    model::Ns end = now_;
    for (const auto& [stream, free] : free_at_) end = std::max(end, free);
    return end;
  }

  void enqueue(const model::OpType& type, model::Ns time, uint32_t stream, uint64_t bytes = 0) {
    const model::Ns start = std::max(now_ + kUs, free_at_[stream]);
    run.ops.push_back({start, start + time, bytes, type_(type), stream, static_cast<uint32_t>(run.calls.size() - 1)});
    free_at_[stream] = start + time;
  }

  void enqueue_kernel(const Launch& launch, bool in_graph) {
    enqueue({.symbol = launch.name,
             .shape = {.grid = {launch.blocks, 1, 1},
                       .block = {launch.threads, 1, 1},
                       .registers = launch.registers,
                       .dynamic_shared = launch.shared},
             .in_graph = in_graph},
            launch.time, launch.stream);
    const model::KernelCode loaded{.symbol = launch.name,
                                   .identity = launch.code != 0 ? launch.code : std::hash<std::string>()(launch.name),
                                   .debug = launch.debug};
    if (std::ranges::count(code, loaded) == 0) code.push_back(loaded);
  }

  model::Ns now_ = 0;
  std::map<uint32_t, model::Ns> free_at_;
  model::Interner<model::Site> site_{run.sites};
  model::Interner<model::OpType> type_{run.op_types};
  model::Interner<model::Frame> frame_{run.frames};
  model::Interner<model::Stack> stack_{run.stacks};
  model::Interner<model::Operator> operator_{run.operators};
  model::Interner<model::Scope> scope_{run.scopes};
};

// Runs `step` 200 times for each side; its second argument says whether that is the after side.
inline model::Recording recording_of(const std::function<void(Program&, bool)>& step) {
  model::Recording recording{.paired = true};
  for (const bool after : {false, true}) {
    Program program;
    for (int i = 0; i < 200; ++i) step(program, after);
    recording.sides.push_back(program.side());
  }
  return recording;
}

}  // namespace cuwhy::test
