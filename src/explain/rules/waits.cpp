// host.sync: waits, copies that have become blocking, and small read-backs.

#include "explain/rules/rules.h"
#include "explain/symptoms/copies.h"

namespace cuwhy::explain {

void claim_waits(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  const Account waiting{Doing::wait};
  Claim& claim =
      claims.emplace_back(Claim{{.cause = model::Cause::sync, .facts = {state(model::Detail::waits_empty_the_gpu)}}});
  claim.own.all(ledger.host(waiting));
  std::array<double, 2> waits{comparison.before.host[waiting].waits, comparison.after.host[waiting].waits};
  double most_by_copies = 0;
  for (const auto& [account, id] : ledger.host_accounts()) {
    if (account.doing != Doing::copy) continue;
    const double before = comparison.before.host[account].waits;
    const double after = comparison.after.host[account].waits;
    const std::vector<size_t> entries = comparison.copy_entries(account.direction);
    const bool read_backs = copy_change(comparison, account.direction, ledger.of_entries(entries) + ledger[id]).kind ==
                            CopyChange::Kind::read_backs;
    if (read_backs) claim.effects.whole(entries);
    if (!read_backs && spread(before, after) < kOtherCount) continue;
    claim.own.all(id);
    // A copy and the wait that follows it are one stop.
    if (std::abs(after - before) > std::max(most_by_copies, 2 * std::abs(waits[kAfter] - waits[kBefore]))) {
      most_by_copies = std::abs(after - before);
      waits = {waits[kBefore] + before, waits[kAfter] + after};
    }
  }
  claim.describe = [waits](std::span<const size_t> /*entries*/, model::Finding& finding) {
    finding.headline = count_explains(waits[kBefore], waits[kAfter], finding.time)
                           ? state(model::Headline::more_waits, model::kTotalCount(waits[kBefore], waits[kAfter]))
                           : state(model::Headline::waits_idle_longer);
  };
}

}  // namespace cuwhy::explain
