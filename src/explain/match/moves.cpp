#include "explain/match/moves.h"

#include <algorithm>
#include <set>

namespace cuwhy::explain {
namespace {

// By launch, how many more the second side has. Those with as many are left out.
using Surplus = std::map<size_t, int>;

void add_surplus(const GapContents& gap, Surplus& surplus) {
  for (const size_t side : {0, 1}) {
    for (const size_t launch : gap[side]) {
      surplus[launch] += side == 0 ? -1 : 1;
      if (surplus[launch] == 0) surplus.erase(launch);
    }
  }
}

}  // namespace

std::map<size_t, size_t> find_moves(const std::vector<GapContents>& gaps) {
  std::map<std::pair<size_t, bool>, std::set<size_t>> gaps_with;  // by launch, and whether the second side has more
  for (size_t index = 0; index < gaps.size(); ++index) {
    Surplus surplus;
    add_surplus(gaps[index], surplus);
    for (const auto& [launch, more] : surplus) gaps_with[{launch, more > 0}].insert(index);
  }
  std::map<size_t, size_t> moves;
  for (size_t first = 0, last = 0; first < gaps.size(); first = ++last) {
    Surplus surplus;
    for (size_t index = first; index <= last; ++index) {
      add_surplus(gaps[index], surplus);
      if (index < last) continue;
      for (const auto& [launch, more] : surplus) {
        const std::set<size_t>& opposite = gaps_with[{launch, more < 0}];
        if (const auto next = opposite.upper_bound(index); next != opposite.end()) last = std::max(last, *next);
      }
    }
    if (last > first || (surplus.empty() && gaps[first][0] != gaps[first][1])) moves[first] = last;
  }
  return moves;
}

}  // namespace cuwhy::explain
