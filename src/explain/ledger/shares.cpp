#include "explain/ledger/ledger.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

// With the same number of calls, a time from the single detail run must change this much to count.
constexpr double kOtherCallTime = 1.5;
// It must also be this part of the change in idle time and, if it runs against that change, this many nanoseconds.
constexpr double kLeastTimedClaim = 0.1, kLeastOpposingClaim = 10e6;

// Cancels `amount` against the parts that point the other way, in proportion. Returns what is left of it.
double cancel(double amount, const std::vector<double*>& parts) {
  double opposite = 0;
  for (const double* part : parts) opposite += same_sign(*part, -amount) ? *part : 0;
  if (opposite == 0) return amount;
  const double cancelled = agreed(amount, -opposite);
  for (double* part : parts) *part += same_sign(*part, -amount) ? cancelled * *part / opposite : 0;
  return amount - cancelled;
}

// Whether the entry's change stands by itself, and not only as one of many small ones.
bool beyond_noise(const Comparison& comparison, const Entry& entry) {
  const auto& [before, after] = entry.cost;
  return entry.group == kNoGroup || comparison.groups[entry.group].moved ||
         spread(before.count, after.count) >= kSameCount ||
         (comparison.groups[entry.group].entries.size() > 1 && spread(before.time, after.time) >= kOtherCallTime);
}

// Fills in each entry's own part of the change in busy time, and returns what the overlap did.
double share_busy_time(const Comparison& comparison, double change, std::vector<double>& parts) {
  constexpr double kOverlapped = 1.01, kGoodPartOfChange = 0.3;
  double overlap = 0;
  double in_noise = 0;
  std::vector<double*> overlapping;
  std::vector<double*> noisy;
  for (size_t index = 0; index < parts.size(); ++index) {
    const Entry& entry = comparison.entries[index];
    const auto& [before, after] = entry.cost;
    parts[index] = agreed(entry.change(), after.shared - before.shared);
    overlap += after.shared - before.shared - parts[index];
    if (before.time + after.time > kOverlapped * (before.shared + after.shared)) overlapping.push_back(&parts[index]);
    if (beyond_noise(comparison, entry)) continue;
    noisy.push_back(&parts[index]);
    in_noise += parts[index];
  }
  // The whole is known to have changed, so small parts that add up to a good part of that are no accident of noise.
  // Those among them that point the other way are.
  double against = 0;
  for (double* part : noisy) {
    if (!(in_noise / change > kGoodPartOfChange) || !same_sign(*part, change)) against += std::exchange(*part, 0);
  }
  cancel(against, noisy);
  // An operation that grew while hidden behind another took share from that one, and cost nothing.
  return cancel(overlap, overlapping);
}

// The part of a collective's change that is waiting for a late rank. Its cause lies on that rank, so it stays
// unexplained.
double waiting_for_ranks(const Comparison& comparison, const Entry& entry) {
  if (entry.group == kNoGroup || !model::is_collective(comparison.groups[entry.group].costliest().name)) return 0;
  return comparison.after.communication.exposed_late * entry.cost[kAfter].time -
         comparison.before.communication.exposed_late * entry.cost[kBefore].time;
}

struct IdleShare {
  double own = 0;        // idle time that is the account's own
  double room = 0;       // further idle time that its change can have caused
  bool counted = false;  // it rests on a number of calls, which is exact, and not only on one run's times
};

IdleShare idle_share_of(const Comparison& comparison, const Account& account) {
  const HostCost before = comparison.before.host[account];
  const HostCost after = comparison.after.host[account];
  const double exposed = after.exposed - before.exposed;
  if (account.doing == Doing::code) {
    const HostCodeChange& code = comparison.host_code;
    const double own = code.clear ? agreed(code.excess, exposed) : 0;
    return {own, own / 2};  // one run's time is only so exact
  }
  if (account.doing == Doing::queued) return {};
  const bool recounted =
      spread(before.calls, after.calls) >= kOtherCount || spread(before.waits, after.waits) >= kOtherCount;
  const bool dearer =
      spread(before.time, after.time) >= kOtherCallTime && spread(before.exposed, after.exposed) >= kOtherCallTime;
  // The time inside a wait is mostly the GPU's useful work: only the idle part says anything.
  const bool waits = account.doing == Doing::wait;
  IdleShare claim{.own = !recounted && !dearer ? 0
                         : waits && recounted  ? exposed
                                               : agreed(after.time - before.time, exposed)};
  claim.counted = recounted;
  const double more_calls = after.calls - before.calls + after.waits - before.waits;
  // Waits that are no more in number may have been moved to where they empty the GPU.
  if (spread(before.waits, after.waits) >= kOtherCount ||
      (waits && spread(before.drained, after.drained) >= 2 * kOtherCallTime)) {
    // Without them the host would be ahead only by the time for which they blocked it.
    claim.room = std::clamp(after.drained - before.drained, -before.time, after.time);
  }
  if (recounted) {
    // Each call also brings the host code that makes it, and each operation a pause on the GPU.
    const auto around = [](const SideView& side) {
      return side.host[{Doing::code}].exposed + side.host[{Doing::queued}].exposed;
    };
    const double nearby = around(comparison.after) - around(comparison.before) + exposed - claim.own;
    constexpr double kMostAroundACall = 30'000;
    claim.room += agreed(nearby, more_calls * kMostAroundACall);
  }
  claim.room += claim.own / 2;
  return claim;
}

// Returns what is left of `idle`.
double share_idle_time(const Comparison& comparison, double idle, Ledger& ledger) {
  std::map<Account, IdleShare> claims;
  for (const SideView* side : {&comparison.before, &comparison.after}) {
    for (const auto& [account, cost] : side->host.accounts) claims[account] = idle_share_of(comparison, account);
  }
  double with = 0;
  double against = 0;
  double room = 0;
  for (auto& [account, claim] : claims) {
    // Calls are slower on a GPU that has been idle, and a single run has its accidents.
    const double least = same_sign(claim.own, idle) ? kLeastTimedClaim * std::abs(idle)
                                                    : std::max(kLeastTimedClaim * std::abs(idle), kLeastOpposingClaim);
    if (!claim.counted && std::abs(claim.own) < least && std::abs(claim.room) < least) claim = {};
    (same_sign(claim.own, idle) ? with : against) += claim.own;
    room += same_sign(claim.room, idle) ? claim.room : 0;
  }
  // Tracing inflates the claims, so they are scaled down to the idle time that the clock leaves. Opposite claims,
  // such as graph launches against the single ones that replace them, stay in proportion.
  const double claimed = with + against;
  const double scale = same_sign(claimed, idle) ? std::min(idle / claimed, 1.0) : 0;
  const double filled = agreed(idle - scale * claimed, room);
  for (const auto& [account, claim] : claims) {
    ledger.set(ledger.host(account),
               scale * claim.own + (same_sign(claim.room, idle) ? filled * claim.room / room : 0));
  }
  return idle - scale * claimed - filled;
}

}  // namespace

Ledger share_out(const Comparison& comparison, double change) {
  const SideView& before = comparison.before;
  const SideView& after = comparison.after;
  Ledger ledger(comparison);
  std::vector<double> busy(comparison.entries.size());
  ledger.set(ledger.overlap(), share_busy_time(comparison, change, busy));
  std::vector<double*> gpu_parts;
  gpu_parts.reserve(busy.size());
  for (double& part : busy) gpu_parts.push_back(&part);

  // The clock says how much the idle time changed. Only as much of that as a traced run also shows is shared out.
  double by_clock = change - (after.gpu.shared - before.gpu.shared);
  // No GPU is busy for longer than the span. What a trace shows beyond it, the tracing added.
  const auto added = [](const SideView& side) { return std::max(side.gpu.shared - side.span, 0.0); };
  const double inflation = agreed(-by_clock, added(after) - added(before));
  by_clock += inflation + cancel(-inflation, gpu_parts);
  const double by_timeline = agreed(by_clock, after.idle - before.idle);
  const double by_detail = agreed(by_clock, after.host.idle - before.host.idle);
  double idle = std::abs(by_timeline) > std::abs(by_detail) ? by_timeline : by_detail;
  if (before.detail != nullptr && after.detail != nullptr) idle = share_idle_time(comparison, idle, ledger);

  // Where the host sets the pace, the GPU's gain or loss only changes how long it idles.
  ledger.set(ledger.idle(), cancel(idle, gpu_parts));
  for (size_t index = 0; index < busy.size(); ++index) {
    ledger.book(comparison, index, busy[index] - waiting_for_ranks(comparison, comparison.entries[index]));
  }
  return ledger;
}

}  // namespace cuwhy::explain
