// transfer.*, and the small read-backs that are really waits.
#include <fmt/core.h>

#include "explain/causes.h"

namespace cuwhy::explain {
namespace {

using model::OpKind;

// Below this a copy costs its latency, whatever its size.
constexpr double kSmallCopyBytes = 16 << 10;

std::string copies_phrase(OpKind kind) {
  switch (kind) {
    case OpKind::to_device: return "Copies to the GPU";
    case OpKind::to_host: return "Copies from the GPU";
    case OpKind::on_host: return "Copies on the host";
    case OpKind::to_peer: return "Copies between GPUs";
    case OpKind::memset: return "Memsets";
    default: return "Copies within the GPU";
  }
}

class TransferRule {
 public:
  TransferRule(const Comparison& comparison, Shares& shares, OpKind kind)
      : comparison_(comparison),
        shares_(shares),
        kind_(kind),
        before_(comparison.before.copy(kind)),
        after_(comparison.after.copy(kind)) {}

  void apply(Findings& findings) {
    const double total = shares_.copies[kind_] + shares_.host[account_];
    const GpuCost& before = before_.cost;
    const GpuCost& after = after_.cost;
    const double more_bytes = after.bytes - before.bytes;
    const double more_copies = after.count - before.count;
    const bool recounted = spread(before.count, after.count) >= kOtherCount && same_sign(more_copies, total);
    const bool resized = spread(before.bytes, after.bytes) >= 1.02 && same_sign(more_bytes, total);
    const bool small = recounted && std::abs(more_bytes / more_copies) < kSmallCopyBytes;
    const bool in_pieces = recounted && spread(before.count, after.count) > 2 * spread(before.bytes, after.bytes);
    const auto unpinned = [](const CopyView& copies) { return copies.pageable.bytes / copies.cost.bytes; };
    const bool repinned = before.bytes > 0 && after.bytes > 0 &&
                          same_sign(unpinned(after_) - unpinned(before_), total) &&
                          std::abs(unpinned(after_) - unpinned(before_)) > 0.1;

    if (kind_ == OpKind::to_host && small && reads_values()) {
      shares_.host[{Doing::wait}] += take_all();
    } else if (in_pieces || small || (recounted && !repinned && !resized)) {
      findings.push_back(finding("transfer.count", take_all()));
    } else if (repinned) {
      // At the old rate, the change in volume would have cost this much.
      const double by_volume = resized ? agreed(more_bytes * before.time / before.bytes, total) : 0;
      findings.push_back(finding("transfer.pageable", take_all() - by_volume + take_if_along(shares_.overlap, total)));
      if (by_volume != 0) findings.push_back(finding("transfer.volume", by_volume));
    } else if (resized) {
      findings.push_back(finding("transfer.volume", take_all()));
    }
  }

 private:
  // The same bytes in more pieces are a matter of count. New small copies to the host are values that the program
  // stops to look at.
  bool reads_values() const {
    const GpuCost& more = after_.cost.count > before_.cost.count ? after_.cost : before_.cost;
    const GpuCost& fewer = after_.cost.count > before_.cost.count ? before_.cost : after_.cost;
    const auto waits = [&](const SideView& side) { return side.host[account_].waits + side.host[{Doing::wait}].waits; };
    return more.bytes > fewer.bytes &&
           std::abs(waits(comparison_.after) - waits(comparison_.before)) >= (more.count - fewer.count) / 8;
  }

  double take_all() { return take(shares_.copies[kind_]) + take(shares_.host[account_]); }

  model::Finding finding(const std::string& cause, double time) const {
    const GpuCost& before = before_.cost;
    const GpuCost& after = after_.cost;
    const std::string copies = copies_phrase(kind_);
    model::Finding found{.cause = cause, .time = time};
    if (cause == "transfer.pageable") {
      const auto rate = [](const GpuCost& cost) { return three_digits(cost.bytes / std::max(cost.time, 1.0)); };
      found.summary = fmt::format("{} use {} host memory", copies,
                                  time > 0 ? "pageable instead of pinned" : "pinned instead of pageable");
      found.details = {fmt::format("{} -> {} GB/s, for {} in {}.", rate(before), rate(after), byte_size(after.bytes),
                                   counted(whole(after.count), "copy"))};
      found.next = "allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.";
    } else if (cause == "transfer.volume") {
      found.summary = fmt::format("{} move {} bytes: {}", copies, time > 0 ? "more" : "fewer",
                                  size_change(before.bytes, after.bytes));
      found.details = {fmt::format("Their number: {}. Their time on the GPU: {}.",
                                   count_change(before.count, after.count), time_change(before.time, after.time))};
      found.next = "move only what changed, or keep the data on the GPU.";
    } else {
      found.summary = fmt::format("{} are {} in number: {}", copies, time > 0 ? "more" : "fewer",
                                  count_change(before.count, after.count));
      found.details = {fmt::format("In all they move {}.", size_change(before.bytes, after.bytes))};
      found.next = "gather the pieces into fewer, larger ones.";
    }
    name_caller(comparison_, {account_}, found);
    return found;
  }

  const Comparison& comparison_;
  Shares& shares_;
  OpKind kind_;
  Account account_{Doing::copy, kind_};
  CopyView before_, after_;
};

}  // namespace

void explain_transfers(const Comparison& comparison, Shares& shares, Findings& findings) {
  for (const auto& [kind, share] : shares.copies) TransferRule(comparison, shares, kind).apply(findings);
}

}  // namespace cuwhy::explain
