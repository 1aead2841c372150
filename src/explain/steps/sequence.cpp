#include "explain/steps/sequence.h"

#include <algorithm>
#include <array>
#include <map>

#include "model/api.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

int32_t rank_in(const std::vector<int32_t>& ranks, uint32_t index) {
  return index < ranks.size() ? ranks[index] : model::kNoRank;
}

class TokenTable {
 public:
  explicit TokenTable(std::vector<Sequence::Token>& tokens) : tokens_(tokens) {}

  uint32_t of(const model::OpType& type) {
    if (type.kind != model::OpKind::kernel) return named("copy " + std::to_string(static_cast<int>(type.kind)), false);
    const auto [entry, added] = by_symbol_.try_emplace(type.symbol);
    if (added) entry->second = named(model::without_signature(model::demangle(type.symbol)), true);
    return entry->second;
  }

  // Polling is left out: how often it happens says nothing.
  uint32_t of(const model::Site& site) {
    const model::CallKind kind = model::kind_of_call(site.api);
    if (kind == model::CallKind::graph_launch) return named("graph launch", false);
    return kind == model::CallKind::wait && site.api.ends_with("Synchronize") ? named(kHostWait, false) : model::kNone;
  }

 private:
  uint32_t named(const std::string& name, bool is_kernel) {
    const auto [entry, added] = by_name_.try_emplace(name, tokens_.size());
    if (added) tokens_.push_back({name, is_kernel});
    return entry->second;
  }

  std::vector<Sequence::Token>& tokens_;
  std::map<std::string, uint32_t> by_name_;
  std::map<std::string_view, uint32_t> by_symbol_;
};

}  // namespace

bool Issuer::has(const model::Run& run, uint32_t candidate) const {
  return thread != model::kNone ? candidate == thread : rank_in(run.thread_ranks, candidate) == rank;
}

Sequence sequence_of(const model::Run& run, const Issuer& issuer) {
  Sequence sequence;
  TokenTable table(sequence.tokens);
  std::vector<uint32_t> of_type, of_site;
  for (const model::OpType& type : run.op_types) of_type.push_back(table.of(type));
  for (const model::Site& site : run.sites) of_site.push_back(table.of(site));

  // By the call, which stands before its operations. Until the end, `done` is the item's own end.
  std::vector<std::pair<uint32_t, Sequence::Item>> ordered;
  for (uint32_t index = 0; const model::Call& call : run.calls) {
    if (of_site[call.site] != model::kNone && issuer.has(run, call.thread))
      ordered.emplace_back(index, Sequence::Item{.token = of_site[call.site], .site = call.site, .issued = call.start});
    ++index;
  }
  model::Events<model::Call>::Reader calls(run.calls);
  uint32_t latest = 0;
  for (const model::Op& op : run.ops) {
    Sequence::Item item{of_type[op.type], op.type, model::kNone, op.stream, op.start, op.end - op.start, op.end};
    if (op.call != model::kNone) {
      const model::Call call = calls[op.call];
      if (!issuer.has(run, call.thread)) continue;
      std::tie(latest, item.site, item.issued, item.thread) = std::tuple(op.call, call.site, call.start, call.thread);
    } else if (rank_in(run.stream_ranks, op.stream) != issuer.rank) {
      continue;
    } else if (!run.calls.empty()) {
      item.issued = std::min(op.start, calls[latest].start);
    }
    ordered.emplace_back(latest, item);
  }
  std::ranges::stable_sort(ordered, {}, [](const auto& entry) { return entry.first; });

  sequence.items.reserve(ordered.size());
  for (auto [call, item] : ordered) {
    const model::Ns end = std::exchange(item.done, sequence.done);
    sequence.done = std::max(sequence.done, end);
    sequence.items.push_back(item);
  }
  return sequence;
}

Issuer busiest_issuer(const model::Run& run) {
  model::Events<model::Call>::Reader calls(run.calls);
  std::map<int32_t, std::map<uint32_t, model::Ns>> times;  // by rank and thread
  for (const model::Op& op : run.ops)
    times[rank_in(run.stream_ranks, op.stream)][op.call != model::kNone ? calls[op.call].thread : model::kNone] +=
        op.end - op.start;
  if (times.empty()) return {};
  const auto& [rank, threads] = *times.begin();
  return {rank, std::ranges::max_element(threads, {}, [](const auto& entry) { return entry.second; })->first};
}

}  // namespace cuwhy::explain
