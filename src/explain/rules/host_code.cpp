// host.cpu and host.fallback: the GPU waits for the program's own code.

#include "base/text.h"
#include "explain/rules/rules.h"

namespace cuwhy::explain {
namespace {

void add_sampled_place(const Comparison& comparison, model::Finding& finding) {
  const HostCodeChange& code = comparison.host_code;
  const size_t side = dearer_side(code.excess);
  if (!code.frames.empty()) {
    finding.locations = comparison.side(side).paths.locate({.own = code.frames}, side);
    finding.facts.push_back(state(model::Detail::samples, model::kTotalTime(code.time_before, code.time_after)));
  }
  if (!code.inside.empty()) finding.facts.push_back(state(model::Detail::mostly_inside, code.blocked, code.inside));
}

void claim_fallback(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  Claim claim{{.cause = model::Cause::fallback}};
  std::vector<const KernelView*> kernels;
  for (const KernelGroup& group : comparison.groups) {
    if (!comparison.moved_to_host(group)) continue;
    kernels.push_back(&group.costliest());
    claim.own.whole(group.entries);
  }
  if (kernels.empty()) return;
  claim.own.all(ledger.host({Doing::code}));
  claim.own.all(ledger.idle());
  const double direction = std::copysign(HUGE_VAL, comparison.host_code.excess);
  claim.finding.headline = state(model::Headline::moved_to_cpu, direction > 0, names_of(kernels));
  add_sampled_place(comparison, claim.finding);

  std::array<double, 2> bytes{};
  for (const model::OpKind kind : {model::OpKind::to_host, model::OpKind::to_device}) {
    for (const size_t entry : comparison.copy_entries(kind)) {
      for (const AccountId id : {Ledger::launches(entry), Ledger::each_launch(entry)})
        claim.effects.up_to(id, direction);
    }
    claim.effects.up_to(ledger.host({Doing::copy, kind}), direction);
    for (const size_t side : kSides) bytes[side] += comparison.side(side).copy(kind).cost.bytes;
  }
  claim.effects.up_to(ledger.host({Doing::wait}), direction);
  claim.effects.up_to(ledger.host({Doing::launch}), -direction);
  if (spread(bytes[kBefore], bytes[kAfter]) >= kOtherCount) {
    claim.finding.facts.push_back(
        state(model::Detail::copied_between, model::kTotalBytes(bytes[kBefore], bytes[kAfter])));
  } else {
    claim.finding.evidence =
        model::Evidence::suspected;  // a kernel went and host time came, but no data is seen to follow
  }
  claims.push_back(std::move(claim));
}

model::Statement host_code_advice(const Comparison& comparison, const std::string& function) {
  const HostCodeChange& code = comparison.host_code;
  if (code.loads_data) return state(model::Advice::more_workers);
  if (function.empty() && comparison.of_profiles() && comparison.before.side.profile->tool == "PyTorch")
    return state(model::Advice::profile_with_stack);
  return !code.clear ? state(model::Advice::cpu_profiler) : state(model::Advice::overlap_host_code, code.blocked);
}

}  // namespace

void claim_host_code(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  claim_fallback(comparison, ledger, claims);
  const HostCodeChange& code = comparison.host_code;
  const Account account{Doing::code};
  const std::string function =
      code.clear && !code.frames.empty() && code.frames[0]->function != "<module>" ? code.frames[0]->function : "";
  Claim& claim =
      claims.emplace_back(Claim{{.cause = model::Cause::cpu,
                                 .evidence = code.clear ? model::Evidence::measured : model::Evidence::suspected,
                                 .headline = state(model::Headline::slower_host_code, model::kernel_named(function)),
                                 .facts = {state(model::Detail::between_calls,
                                                 host_change(comparison, account, model::kTotalTime, &HostCost::time))},
                                 .advice = host_code_advice(comparison, function)}});
  if (code.clear) add_sampled_place(comparison, claim.finding);
  claim.own.all(ledger.host(account));
  // A change within one run's noise is still the best lead for idle time that nothing else claims.
  const double exposed = comparison.after.host[account].exposed - comparison.before.host[account].exposed;
  claim.own.up_to(ledger.idle(), 2 * agreed(code.excess, exposed));
  claim.last_resort = true;
}

}  // namespace cuwhy::explain
