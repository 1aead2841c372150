// host.allocation

#include "explain/rules/rules.h"

namespace cuwhy::explain {

void claim_allocation(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  const Account account{Doing::allocation};
  const model::Amount calls = host_change(comparison, account, model::kTotalCount, &HostCost::calls);
  Claim& claim = claims.emplace_back(
      Claim{{.cause = model::Cause::allocation,
             .facts = {state(model::Detail::idle_meanwhile,
                             host_change(comparison, account, model::kTotalTime, &HostCost::exposed))}}});
  claim.own.all(ledger.host(account));
  claim.describe = [calls](std::span<const size_t> /*entries*/, model::Finding& finding) {
    finding.headline = count_explains(calls.value, *calls.after, finding.time)
                           ? state(model::Headline::more_allocations, calls)
                           : state(model::Headline::slower_allocations);
  };
}

}  // namespace cuwhy::explain
