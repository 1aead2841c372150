#include "explain/host_time.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/text.h"
#include "model/api.h"
#include "model/windows.h"

namespace cuwhy::explain {
namespace {

using model::kNone;
using model::Ns;
using model::Window;
using model::Windows;

// Calls that take less than this on average (getters, mostly) are too short to time apart from the code around them.
constexpr double kShortestTimedCall = 1500;

// Compilers that run on the host, such as NVRTC and Triton, make no CUDA call: only samples show them.
std::optional<Doing> startup_work_of(const model::Run& run, uint32_t stack) {
  if (stack == kNone) return std::nullopt;
  std::optional<Doing> found;
  for (const uint32_t index : run.stacks[stack]) {
    const model::Frame& frame = run.frames[index];
    if (starts_with_any(frame.module, {"libnvrtc", "libnvJitLink", "libnvvm", "libnvidia-ptxjitcompiler"}) ||
        starts_with_any(frame.function, {"nvrtcCompile", "nvPTXCompilerCompile"}) ||
        contains_any(frame.file,
                     {"/triton/compiler/", "/triton/runtime/build.py", "/triton/backends/nvidia/compiler.py",
                      "/_dynamo/convert_frame.py", "/_dynamo/symbolic_convert.py", "/_dynamo/output_graph.py",
                      "/_inductor/graph.py", "/_inductor/codecache.py", "/_inductor/async_compile.py",
                      "/cupy/cuda/compiler.py", "/jax/_src/compiler.py", "/numba/core/compiler.py"})) {
      if (frame.function != "launch_metadata") return Doing::compile;  // Triton calls that one at each launch
    }
    if (frame.function == "dlopen") found = Doing::module_load;
  }
  return found;
}

Windows phases_of(const model::Run& run, std::initializer_list<model::PhaseKind> kinds) {
  std::vector<Window> found;
  for (const model::Phase& phase : run.phases) {
    if (std::ranges::count(kinds, phase.kind) > 0) found.push_back({phase.start, phase.end});
  }
  return Windows(std::move(found));
}

// An idle gap is charged to the thread whose call ends it: that is the thread that the GPU waits for.
class IdleGaps {
 public:
  IdleGaps(const model::Run& run, const Windows& span) {
    std::vector<Window> ops;
    ops.reserve(run.ops.size());
    for (const model::Op& op : run.ops) ops.push_back({op.start, op.end});
    all = span.without(Windows(std::move(ops)));

    std::map<uint32_t, std::vector<Window>> starved;
    std::vector<Window> waiting;
    uint32_t thread = run.calls.empty() ? 0 : run.calls.back().thread;
    for (const Window& gap : all.list()) {
      const auto next = std::ranges::lower_bound(run.ops, gap.end, {}, &model::Op::start);
      Ns submitted = gap.end;
      if (next != run.ops.end() && next->call != kNone) {
        thread = run.calls[next->call].thread;
        submitted = std::clamp(run.calls[next->call].end, gap.start, gap.end);
      }
      starved[thread].push_back({gap.start, submitted});
      waiting.push_back({submitted, gap.end});
    }
    for (auto& [number, windows] : starved) by_thread[number] = Windows(std::move(windows));
    queued = Windows(std::move(waiting));
  }

  Windows all, queued;
  std::map<uint32_t, Windows> by_thread;
};

class HostAccounting {
 public:
  explicit HostAccounting(const model::Run& run) : run_(run), span_(run.windows), gaps_(run, span_) {}

  HostTime settle() {
    result_.idle = gaps_.all.total() + run_.early_compile;
    const auto queued = static_cast<double>(gaps_.queued.total());
    result_.accounts[{Doing::queued}] = {.time = queued, .exposed = queued};
    result_.accounts[{Doing::compile}] = {.time = 1.0 * run_.early_compile, .exposed = 1.0 * run_.early_compile};
    // Phases lie inside calls, and name the cost better than the call does.
    take_phases(phases_of(run_, {model::PhaseKind::tracing}), std::nullopt);
    take_phases(phases_of(run_, {model::PhaseKind::compile, model::PhaseKind::compile_cache}), Doing::compile);
    take_phases(phases_of(run_, {model::PhaseKind::module_load}), Doing::module_load);
    charge_calls();
    charge_code();
    return std::move(result_);
  }

 private:
  void take_phases(const Windows& phases, std::optional<Doing> doing) {
    HostCost cost{.time = static_cast<double>(span_.within(phases).total())};
    span_ = span_.without(phases);
    for (auto& [thread, starved] : gaps_.by_thread) {
      cost.exposed += starved.within(phases).total();
      starved = starved.without(phases);
    }
    if (doing) result_.accounts[{*doing}] += cost;
  }

  // A copy's account is that of the operation that it issued, which is null for one between host buffers.
  static Account account_of(const model::Site& site, const model::OpType* op, double mean_time) {
    switch (model::kind_of_call(site.api)) {
      case model::CallKind::launch:
      case model::CallKind::part_of_launch: return {Doing::launch};
      case model::CallKind::graph_launch:
      case model::CallKind::graph_build: return {Doing::graph};
      case model::CallKind::wait: return {Doing::wait};
      case model::CallKind::copy: return {Doing::copy, op != nullptr ? op->kind : model::OpKind::on_host};
      case model::CallKind::allocation: return {Doing::allocation};
      case model::CallKind::module_load: return {Doing::module_load};
      case model::CallKind::other: break;
    }
    return mean_time < kShortestTimedCall ? Account{Doing::code} : Account{.doing = Doing::other_call, .api = site.api};
  }

  struct Payer {
    HostCost *account = nullptr, *site = nullptr;
    bool is_code = false, waits = false, counts = false;
  };

  Payer payer_of(uint32_t site_index, const model::OpType* op, double mean_time) {
    const model::Site& site = run_.sites[site_index];
    const Account account = account_of(site, op, mean_time);
    const bool reads_back =
        op != nullptr && op->kind == model::OpKind::to_host && op->target == model::Memory::pageable;
    return {.account = &result_.accounts[account],
            .site = &result_.sites[account][site_index],
            .is_code = account.doing == Doing::code,
            .waits = site.result == 0 && (reads_back || model::waits_for_gpu(site.api)),
            .counts = model::kind_of_call(site.api) != model::CallKind::part_of_launch && site.result == 0};
  }

  std::map<std::string_view, double> mean_call_times() const {
    std::vector<HostCost> by_site(run_.sites.size());
    for (const model::Call& call : run_.calls)
      by_site[call.site] += {.calls = 1, .time = 1.0 * (call.end - call.start)};
    std::map<std::string_view, HostCost> by_api;
    for (size_t site = 0; site < by_site.size(); ++site) by_api[run_.sites[site].api] += by_site[site];
    std::map<std::string_view, double> means;
    for (const auto& [api, total] : by_api) means[api] = total.time / std::max(total.calls, 1.0);
    return means;
  }

  void charge_calls() {
    std::vector<uint32_t> issued(run_.calls.size(), kNone);
    for (const model::Op& op : run_.ops) {
      if (op.call != kNone && run_.op_types[op.type].kind != model::OpKind::kernel) issued[op.call] = op.type;
    }
    const Windows whole_span(run_.windows);
    const auto means = mean_call_times();
    std::map<std::pair<uint32_t, uint32_t>, Payer> payers;
    std::vector<Window> in_calls;
    Ns drained_until = 0;
    for (size_t index = 0; index < run_.calls.size(); ++index) {
      const model::Call& call = run_.calls[index];
      if (whole_span.overlap(call.start, call.end + 1) == 0) continue;
      const auto [entry, added] = payers.try_emplace({call.site, issued[index]});
      if (added) {
        entry->second = payer_of(call.site, issued[index] != kNone ? &run_.op_types[issued[index]] : nullptr,
                                 means.at(run_.sites[call.site].api));
      }
      const Payer& payer = entry->second;
      ++result_.calls;
      if (payer.is_code) continue;
      HostCost cost{.calls = payer.counts ? 1.0 : 0.0, .time = 1.0 * span_.overlap(call.start, call.end)};
      if (const auto starved = gaps_.by_thread.find(call.thread); starved != gaps_.by_thread.end()) {
        cost.exposed = starved->second.overlap(call.start, call.end);
        exposed_in_calls_ += cost.exposed;
        in_calls.push_back({call.start, call.end});
      }
      if (payer.waits) {
        cost.waits = 1;
        const auto& gaps = gaps_.all.list();
        const auto gap = std::ranges::upper_bound(gaps, call.end, {}, &Window::end);
        if (gap != gaps.end() && gap->start <= call.end && call.end >= drained_until) {
          drained_until = gap->end;
          cost.drained = gap->end - call.end;
        }
      }
      *payer.account += cost;
      *payer.site += cost;
    }
    span_ = span_.without(Windows(std::move(in_calls)));
  }

  void charge_code() {
    HostCost code{.time = 1.0 * span_.total(), .exposed = -exposed_in_calls_};
    for (const auto& [thread, starved] : gaps_.by_thread) code.exposed += starved.total();
    const Windows whole_span(run_.windows);
    std::map<uint32_t, SampleCost> by_stack;
    for (const model::Sample& sample : run_.samples) {
      const auto starved = gaps_.by_thread.find(sample.thread);
      if (starved == gaps_.by_thread.end() || !whole_span.contains(sample.time)) continue;
      SampleCost& cost = by_stack[sample.stack];
      cost.time += sample.weight;
      if (starved->second.contains(sample.time)) cost.exposed += sample.weight;
      if (sample.blocked) cost.blocked += sample.weight;
    }
    for (const auto& [stack, cost] : by_stack) {
      const std::optional<Doing> startup = startup_work_of(run_, stack);
      if (!startup) {
        result_.code_samples[stack] = cost;
        continue;
      }
      const HostCost moved{.time = std::min(cost.time, code.time), .exposed = std::min(cost.exposed, code.exposed)};
      code += {.time = -moved.time, .exposed = -moved.exposed};
      result_.accounts[{*startup}] += moved;
      result_.startup_samples[*startup][stack] = cost.time;
    }
    result_.accounts[{Doing::code}] = code;
  }

  const model::Run& run_;
  Windows span_;  // shrinks as its time is charged
  IdleGaps gaps_;
  double exposed_in_calls_ = 0;
  HostTime result_;
};

}  // namespace

HostCost& HostCost::operator+=(const HostCost& other) {
  calls += other.calls;
  waits += other.waits;
  time += other.time;
  exposed += other.exposed;
  drained += other.drained;
  return *this;
}

HostCost HostTime::operator[](const Account& account) const {
  const auto found = accounts.find(account);
  return found != accounts.end() ? found->second : HostCost{};
}

HostTime host_time(const model::Run& run) { return HostAccounting(run).settle(); }

}  // namespace cuwhy::explain
