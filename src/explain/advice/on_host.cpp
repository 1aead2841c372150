// Why the GPU idles. The trace gives the reasons, and the timed run how much there is to share among them.

#include <algorithm>

#include "base/text.h"
#include "explain/advice/situation.h"
#include "explain/symptoms/host_code.h"
#include "model/topics/savings.h"

namespace cuwhy::explain::advice {
namespace {

using model::Cause;
using model::kCount;
using model::kTime;
using model::OpKind;
using model::SavingFact;

// Some of the host's calls, and the idle time during and right after them.
struct Calls {
  HostCost cost;
  BySite sites;
  double overlappable = 0;  // of the idle time after them, as much as they were blocked for

  double idle() const { return cost.exposed + cost.drained; }
  void add(const HostTime& host, const Account& account, double HostCost::* needed = &HostCost::calls) {
    const auto found = host.sites.find(account);
    if (found == host.sites.end()) return;
    for (const auto& [site, own] : found->second) {
      if (own.*needed == 0) continue;
      cost += own;
      overlappable += std::min(own.drained, own.time);
      sites[site] += own.exposed + own.drained + 1;
    }
  }
};

bool moves_much_pageable(const CopyView& copies) { return copies.pageable.bytes > kSmallCopy * copies.pageable.count; }

// Each reason takes its part of what is left, those first that tracing distorts least.
class IdleTime {
 public:
  IdleTime(const Situation& situation, Findings& findings)
      : at_(situation), host_(situation.view.host), findings_(findings) {
    left_ = std::max(std::min(at_.idle - at_.gaps.unavoidable, host_.idle - at_.gaps.while_queued), 0.0);
  }

  double share_out() {
    add_blocking_launches();
    add_slow_calls();
    add_graph_building();
    add_compiling();
    add_host_code();
    add_allocation();
    add_pageable();
    add_waits();
    add_launches();
    add_rest();
    // With the host this far behind, the GPU never has a queue, and its speed no longer matters.
    constexpr double kBehindWhenHostBound = 0.25;
    return std::clamp(std::max(1 - behind_ / at_.time / kBehindWhenHostBound, awaited_part()), 0.0, 1.0);
  }

 private:
  // Of the GPU's work. What the host waits for counts in full, however long it computes before or after.
  double awaited_part() const {
    double awaited = 0;
    for (const auto& [account, cost] : host_.accounts) {
      if (account.doing == Doing::wait || account.doing == Doing::queued || account.doing == Doing::copy)
        awaited += cost.time - cost.exposed;
    }
    return awaited / std::max(at_.view.gpu.shared, 1.0);
  }

  double take(double wanted) {
    const double taken = std::clamp(wanted, 0.0, left_);
    left_ -= taken;
    taken_ += taken;
    return taken;
  }

  model::Finding& add(Cause cause, model::Statement headline, double idle, const BySite& sites) {
    return findings_.emplace_back(model::Finding{.cause = cause,
                                                 .headline = std::move(headline),
                                                 .facts = {state(SavingFact::idle, at_.each_step(kTime, idle))},
                                                 .locations = at_.locate(sites),
                                                 .time = idle});
  }

  void add_blocking_launches() {
    if (at_.view.detail == nullptr) return;
    const auto setting = at_.view.detail->settings.find("CUDA_LAUNCH_BLOCKING");
    if (setting == at_.view.detail->settings.end() || setting->second != "1") return;
    add(Cause::variable, state(SavingFact::blocking_launches), take(left_), {}).advice =
        state(SavingFact::unset_blocking);
  }

  // A framework makes quick calls with each launch. Those are part of launching.
  void add_slow_calls() {
    constexpr double kSlowCall = 20e3;
    for (const auto& [account, cost] : host_.accounts) {
      if (account.doing != Doing::other_call || cost.exposed <= kSlowCall * cost.calls) continue;
      Calls calls;
      calls.add(host_, account);
      add(Cause::api, state(SavingFact::slow_call, account.api), take(cost.exposed), calls.sites);
    }
  }

  void add_graph_building() {
    constexpr double kFewestRebuilds = 5;
    const auto graphs = host_.sites.find({Doing::graph});
    if (graphs == host_.sites.end()) return;
    BySite sites;
    double built = 0;
    for (const auto& [site, cost] : graphs->second) {
      const std::string& api = at_.view.detail->sites[site].api;
      if (contains(api, "GraphInstantiate")) built += cost.calls;
      if (!contains(api, "GraphLaunch")) sites[site] = cost.exposed;
    }
    if (built < kFewestRebuilds) return;
    // The launches that a graph captures leave the GPU idle too.
    const double idle = take(host_[{Doing::graph}].exposed + host_[{Doing::launch}].exposed);
    add(Cause::graph, state(SavingFact::rebuilds_graphs, at_.each_step(kCount, built)), idle, sites).advice =
        state(model::Advice::instantiate_once);
  }

  void add_compiling() {
    for (const Doing doing : {Doing::compile, Doing::module_load}) {
      Calls calls;
      calls.add(host_, {Doing::module_load});
      add(doing == Doing::compile ? Cause::jit : Cause::module_load,
          state(SavingFact::compiles, doing == Doing::compile), take(host_[{doing}].exposed), calls.sites);
    }
  }

  void add_host_code() {
    double in_slow_calls = 0;
    for (const auto& [account, cost] : host_.accounts) {
      const bool quick = account.doing == Doing::code || account.doing == Doing::launch ||
                         account.doing == Doing::queued || account.doing == Doing::wait || account.doing == Doing::copy;
      if (!quick) in_slow_calls += cost.exposed;
    }
    const double in_code = host_[{Doing::code}].exposed;
    const double in_short_gaps = sum_of(at_.gaps.before_kernels) + sum_of(at_.gaps.before_copies);
    const double idle =
        take(std::clamp(at_.gaps.long_waits - in_slow_calls, std::min(in_code - in_short_gaps, in_code), in_code));
    if (idle == 0) return;
    in_host_code_ = idle;
    const HostCodeChange code = starving_host_code(at_.view);
    const std::string function =
        !code.frames.empty() && code.frames[0]->function != "<module>" ? code.frames[0]->function : "";
    model::Finding& finding = add(Cause::cpu,
                                  code.loads_data ? state(SavingFact::starved_loader)
                                                  : state(SavingFact::host_code, model::kernel_named(function)),
                                  idle, {});
    finding.locations = at_.view.paths.locate({.own = code.frames}, at_.side);
    if (code.frames.empty() && code.inside.empty()) finding.evidence = model::Evidence::suspected;
    if (!code.inside.empty()) finding.facts.push_back(state(model::Detail::mostly_inside, code.blocked, code.inside));
    finding.advice =
        code.loads_data ? state(model::Advice::more_workers) : state(model::Advice::overlap_host_code, code.blocked);
    if (host_[{Doing::wait}].drained < idle / 2) behind_ += idle;
  }

  void add_allocation() {
    Calls calls;
    calls.add(host_, {Doing::allocation});
    // Without steps, most of it is the start-up that any program has.
    constexpr double kFewestWithoutSteps = 100;
    if (!at_.step && calls.cost.calls < kFewestWithoutSteps) {
      take(calls.cost.exposed);
      return;
    }
    add(Cause::allocation, state(SavingFact::allocates, at_.each_step(kCount, calls.cost.calls)), take(calls.idle()),
        calls.sites);
  }

  void add_pageable() {
    Calls calls;
    GpuCost all;
    double slower = 0;
    for (const OpKind kind : {OpKind::to_device, OpKind::to_host}) {
      const CopyView copies = at_.view.copy(kind);
      if (!moves_much_pageable(copies)) continue;
      calls.add(host_, {Doing::copy, kind});
      all += copies.pageable;
      slower += lost_to_paging(copies);
    }
    // Pinning a buffer takes longer than a few copies of it.
    constexpr double kFewestCopies = 5;
    if (all.count < kFewestCopies) return;
    const double idle = take(calls.idle());
    findings_.push_back({.cause = Cause::pageable,
                         .headline = state(SavingFact::pageable, at_.each_step(model::kBytes, all.bytes)),
                         .facts = {state(model::Detail::copy_rate, model::kNumber(all.bytes / std::max(all.time, 1.0)),
                                         model::kBytes(all.bytes / all.count), at_.each_step(kCount, all.count))},
                         .locations = at_.locate(calls.sites),
                         .time = idle + slower});
  }

  // Without its waits the host gets ahead by as long as it was blocked, and no more than that is saved.
  void add_waits() {
    Calls calls;
    calls.add(host_, {Doing::wait}, &HostCost::waits);
    double waits = calls.cost.waits;
    for (const OpKind kind : {OpKind::to_device, OpKind::to_host}) {
      if (moves_much_pageable(at_.view.copy(kind))) continue;
      calls.add(host_, {Doing::copy, kind}, &HostCost::waits);
      waits = std::max(waits, host_[{Doing::copy, kind}].waits);  // a copy and the wait that follows it are one stop
    }
    // Any program waits for its results.
    constexpr double kFewestWithoutSteps = 5;
    if (waits < (at_.step ? 1 : kFewestWithoutSteps)) return;
    constexpr double kPiecesForAKernel = 4;
    if (at_.gaps.copies > kPiecesForAKernel * at_.gaps.kernels && waits > at_.gaps.copies / 2)
      return add_pieces(calls.sites);
    const GpuCost read = at_.view.copy(OpKind::to_host).cost;
    const bool reads_values = read.bytes <= kSmallCopy * read.count;
    for (const Use& use : at_.view.uses) {
      if (reads_values && use.kind == OpKind::to_host) calls.sites[use.site] += use.cost.time;
    }
    const double most = calls.cost.time + waits * kLaunchLatency;
    const double own = take(most);
    // Host code that follows a wait would then run beside the GPU's work.
    const double idle = std::min(own + std::min(in_host_code_, calls.overlappable), most);
    model::Finding& finding =
        add(Cause::sync, state(SavingFact::waits, at_.each_step(kCount, waits)), idle, calls.sites);
    if (reads_values) finding.time += read.shared;
  }

  // Each of them waits, but it is their number that costs the time.
  void add_pieces(const BySite& sites) {
    model::Finding& finding =
        add(Cause::transfer_count, state(SavingFact::small_copies, at_.each_step(kCount, at_.gaps.copies)), take(left_),
            sites);
    for (const auto& [kind, copies] : at_.view.copies) finding.time += lost_to_pieces(copies);
  }

  void add_launches() {
    const Gaps& gaps = at_.gaps;
    const bool by_copies = sum_of(gaps.before_copies) > sum_of(gaps.before_kernels);
    const double behind = take(sum_of(gaps.before_kernels) + sum_of(gaps.before_copies));
    behind_ += behind;
    // One graph, or one copy, also does without the pauses between the operations that it replaces.
    const double idle =
        behind > 0 ? std::min(behind + gaps.unavoidable * behind / (behind + at_.view.gpu.shared), at_.idle) : 0;
    if (by_copies) {
      add(Cause::transfer_count, state(SavingFact::small_copies, at_.each_step(kCount, gaps.copies)), idle,
          gaps.before_copies);
      return;
    }
    add(Cause::graph, state(SavingFact::launch_bound, at_.each_step(kCount, gaps.kernels)), idle, gaps.before_kernels)
        .advice = state(at_.uses_pytorch() ? SavingFact::compile_or_graph : SavingFact::use_a_graph);
  }

  // A program whose GPU mostly idles has something to gain, whether or not the trace shows what.
  void add_rest() {
    constexpr double kWorthSaying = 0.15;  // of the time; tracing and the pauses of slower GPUs account for less
    const double rest = at_.idle - at_.gaps.unavoidable - taken_;
    if (rest < kWorthSaying * at_.time) return;
    findings_.push_back({.cause = Cause::cpu,
                         .evidence = model::Evidence::suspected,
                         .headline = state(SavingFact::idles, at_.each_step(kTime, rest)),
                         .advice = state(SavingFact::find_the_reason, at_.view.side.profile.has_value()),
                         .time = rest});
  }

  // From a wait's return until the next kernel starts, in a program that launches it at once: 5 us on an H200.
  static constexpr double kLaunchLatency = 5000;

  const Situation& at_;
  const HostTime& host_;
  Findings& findings_;
  double left_ = 0, taken_ = 0, behind_ = 0, in_host_code_ = 0;
};

}  // namespace

double advise_on_host(const Situation& situation, Findings& findings) {
  return IdleTime(situation, findings).share_out();
}

}  // namespace cuwhy::explain::advice
