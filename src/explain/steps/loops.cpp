#include "explain/steps/loops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>

#include "explain/amounts.h"

namespace cuwhy::explain {
namespace {

// A token is core if this part of the pieces hold it, and a piece is typical if it holds this part of the core kernels.
// Both leave room for start-up, and for a library that picks its kernels by the length of a request.
constexpr double kCorePieces = 0.7, kTypicalKernels = 0.8;
constexpr double kLeastCoverage = 0.5;  // of the launches and of the time within a loop, by its core

// Counts within this ratio are taken for one level of the nest.
constexpr double kOneLevel = 1.1;

bool within_one(size_t first, size_t second) { return std::max(first, second) - std::min(first, second) <= 1; }

// Where a token comes after a pause, as the first of a step's 20 sweeps does.
Cuts starts_of_bursts(const Cuts& positions) {
  std::vector<uint32_t> gaps(positions.size() - 1);
  for (size_t i = 0; i < gaps.size(); ++i) gaps[i] = positions[i + 1] - positions[i];
  std::ranges::nth_element(gaps, gaps.begin() + (gaps.size() - 1) / 2);
  const uint32_t usual = gaps[(gaps.size() - 1) / 2];
  Cuts starts{positions[0]};
  for (size_t i = 1; i < positions.size(); ++i) {
    if (positions[i] - positions[i - 1] >= 2 * usual) starts.push_back(positions[i]);
  }
  return starts;
}

// The longest gap, over the mean one.
double unevenness(const Cuts& cuts) {
  uint32_t longest = 0;
  for (size_t i = 1; i < cuts.size(); ++i) longest = std::max(longest, cuts[i] - cuts[i - 1]);
  return longest * (cuts.size() - 1.0) / (cuts.back() - cuts.front());
}

// Trying every token would take quadratic time. So of those that recur about as often, four are tried: the first of
// those with the commonest count, one that leads it although start-up has it too, the one that lasts longest, and the
// most regular.
std::vector<Cuts> candidate_cuts(const Sequence& sequence) {
  std::vector<Cuts> all(sequence.tokens.size());
  for (uint32_t index = 0; index < sequence.items.size(); ++index) all[sequence.items[index].token].push_back(index);
  std::erase_if(all, [](const Cuts& cuts) { return cuts.size() < kFewestSteps; });
  for (size_t index = 0, plain = all.size(); index < plain; ++index) {
    if (Cuts starts = starts_of_bursts(all[index]); starts.size() >= kFewestSteps) all.push_back(std::move(starts));
  }
  std::map<size_t, size_t> tokens_with;  // by count
  std::map<int, std::vector<const Cuts*>> by_level;
  for (const Cuts& cuts : all) {
    ++tokens_with[cuts.size()];
    by_level[static_cast<int>(std::log(cuts.size()) / std::log(kOneLevel))].push_back(&cuts);
  }
  std::vector<Cuts> chosen;
  for (const auto& [level, rivals] : by_level) {
    const Cuts* usual = std::ranges::max(rivals, {}, [&](const Cuts* cuts) {
      return std::pair(tokens_with[cuts->size()], -static_cast<int64_t>(cuts->front()));
    });
    const Cuts* longest = std::ranges::max(rivals, {}, [](const Cuts* cuts) { return cuts->back() - cuts->front(); });
    const Cuts* leading = std::ranges::min(rivals, {}, [&](const Cuts* cuts) {
      const auto skipped = std::ssize(*cuts) - std::ssize(*usual);
      return skipped >= 0 ? (*cuts)[skipped] : model::kNone;
    });
    const Cuts* regular = std::ranges::min(rivals, {}, [](const Cuts* cuts) { return unevenness(*cuts); });
    const std::array tried{usual, leading, longest, regular};
    for (const auto* each = tried.begin(); each != tried.end(); ++each) {
      if (std::find(tried.begin(), each, *each) == each) chosen.push_back(**each);
    }
  }
  return chosen;
}

class LoopTest {
 public:
  LoopTest(const Sequence& sequence, Cuts cuts)
      : sequence_(sequence), loop_{.cuts = std::move(cuts)}, seen_at_(sequence.tokens.size(), model::kNone) {}

  std::optional<Loop> run() {
    find_core();
    if (loop_.kernels == 0 || !keep_typical_pieces() || !covers_its_range()) return std::nullopt;
    find_singles();
    return std::move(loop_);
  }

  // After run(): of the kernels that an iteration holds about once, one with the median count, if that is not its own.
  std::optional<uint32_t> truer_cut() const { return truer_cut_; }

 private:
  template <class Visit>
  void for_distinct_tokens(uint32_t begin, size_t end, Visit visit) {
    ++piece_;
    for (size_t index = begin; index < end; ++index) {
      const uint32_t token = sequence_.items[index].token;
      if (std::exchange(seen_at_[token], piece_) != piece_) visit(token);
    }
  }

  void find_core() {
    const Cuts& cuts = loop_.cuts;
    std::vector<uint32_t> pieces_with(sequence_.tokens.size());
    for (size_t i = 0; i + 1 < cuts.size(); ++i)
      for_distinct_tokens(cuts[i], cuts[i + 1], [&](uint32_t token) { ++pieces_with[token]; });
    for (size_t token = 0; token < pieces_with.size(); ++token) {
      loop_.core.push_back(pieces_with[token] >= kCorePieces * (cuts.size() - 1));
      loop_.kernels += loop_.core.back() && sequence_.tokens[token].is_kernel ? 1 : 0;
    }
  }

  bool is_typical(uint32_t begin, size_t end) {
    size_t held = 0;
    for_distinct_tokens(
        begin, end, [&](uint32_t token) { held += loop_.core[token] && sequence_.tokens[token].is_kernel ? 1 : 0; });
    return held >= kTypicalKernels * loop_.kernels;
  }

  bool keep_typical_pieces() {
    Cuts& cuts = loop_.cuts;
    std::vector<size_t> typical;
    for (size_t i = 0; i < cuts.size(); ++i) {
      if (is_typical(cuts[i], i + 1 < cuts.size() ? cuts[i + 1] : sequence_.items.size())) typical.push_back(i);
    }
    if (typical.size() < kFewestSteps) return false;
    loop_.count = typical.back() - typical.front() + 1;
    // Whatever follows the loop lies in its last piece.
    cuts = Cuts(cuts.begin() + typical.front(), cuts.begin() + typical.back() + 1);
    return typical.size() >= kCorePieces * loop_.count;
  }

  bool covers_its_range() {
    double time = 0, launches = 0, core_launches = 0;
    for (const Sequence::Item& item : std::span(sequence_.items).subspan(loop_.cuts.front(), loop_.length())) {
      const bool core = loop_.core[item.token];
      time += item.time;
      loop_.time += core ? item.time : 0;
      launches += sequence_.tokens[item.token].is_kernel ? 1 : 0;
      core_launches += sequence_.tokens[item.token].is_kernel && core ? 1 : 0;
    }
    return loop_.time >= kLeastCoverage * time && core_launches >= kLeastCoverage * launches;
  }

  void find_singles() {
    std::vector<size_t> uses(sequence_.tokens.size());
    // The first iteration may hold an autotuner's launches.
    const size_t later = loop_.cuts.size() - 2;
    for (uint32_t index = loop_.cuts[1]; index < loop_.cuts.back(); ++index) ++uses[sequence_.items[index].token];
    constexpr double kAboutOnce = 1.25;
    std::vector<uint32_t> singles;
    for (size_t token = 0; token < uses.size(); ++token) {
      const auto& [name, is_kernel] = sequence_.tokens[token];
      if (!loop_.core[token] || spread(uses[token], later) >= kAboutOnce) continue;
      (is_kernel ? loop_.single_kernels : loop_.single_others).insert(name);
      if (is_kernel) singles.push_back(token);
    }
    std::ranges::stable_sort(singles, {}, [&](uint32_t token) { return uses[token]; });
    if (!singles.empty() && !within_one(uses[singles[singles.size() / 2]], later))
      truer_cut_ = singles[singles.size() / 2];
  }

  const Sequence& sequence_;
  Loop loop_;
  std::vector<uint32_t> seen_at_;
  uint32_t piece_ = 0;
  std::optional<uint32_t> truer_cut_;
};

// A server runs its model once for the prompt, and once for each of 24 tokens that it reads back. Whether that makes 24
// steps or 25 must not depend on where a trace happened to be cut.
std::optional<Loop> loop_at(const Sequence& sequence, Cuts cuts) {
  LoopTest test(sequence, std::move(cuts));
  std::optional<Loop> loop = test.run();
  const std::optional<uint32_t> token = test.truer_cut();
  if (!loop || !token) return loop;
  Cuts positions;
  for (uint32_t index = 0; index < sequence.items.size(); ++index) {
    if (sequence.items[index].token == *token) positions.push_back(index);
  }
  std::optional<Loop> truer = LoopTest(sequence, std::move(positions)).run();
  const bool better = truer && !within_one(truer->count, loop->count) && truer->kernels >= loop->kernels;
  return better ? truer : loop;
}

// Of two ways to cut one loop.
bool is_cut_better(const Sequence& sequence, const Loop& loop, const Loop& known) {
  if (!within_one(loop.count, known.count) && loop.single_kernels.size() != known.single_kernels.size())
    return loop.single_kernels.size() > known.single_kernels.size();
  if (loop.kernels != known.kernels) return loop.kernels > known.kernels;
  // A wait ends an iteration rather than begins it, so it ranks just behind the item that follows it.
  const auto beginning = [&](const Loop& each) {
    const uint32_t first = each.cuts.front();
    const bool waits = sequence.tokens[sequence.items[first].token].name == kHostWait;
    return std::pair(waits ? first + 1 : first, waits);
  };
  return beginning(loop) < beginning(known);
}

}  // namespace

double shared_part(const Loop& of, const Loop& other) {
  const double shared =
      1.0 * std::min(of.cuts.back(), other.cuts.back()) - std::max(of.cuts.front(), other.cuts.front());
  return std::max(shared, 0.0) / of.length();
}

std::vector<Loop> find_loops(const Sequence& sequence, bool unfinished) {
  // Each thread's records reach the log at their own pace, so the end of an unfinished trace is ragged.
  constexpr double kNearTheEnd = 0.6;
  std::vector<Loop> all;
  for (Cuts& cuts : candidate_cuts(sequence)) {
    std::optional<Loop> loop = loop_at(sequence, std::move(cuts));
    if (!loop || (unfinished && loop->cuts.back() < kNearTheEnd * sequence.items.size())) continue;
    const auto same = std::ranges::find_if(all, [&](const Loop& known) {
      return spread(known.count, loop->count) < kOneLevel * kOneLevel && shared_part(*loop, known) > kMostOfALoop &&
             shared_part(known, *loop) > kMostOfALoop;
    });
    if (same == all.end()) {
      all.push_back(std::move(*loop));
    } else if (is_cut_better(sequence, *loop, *same)) {
      *same = std::move(*loop);
    }
  }
  return all;
}

}  // namespace cuwhy::explain
