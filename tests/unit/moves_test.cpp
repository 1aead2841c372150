#include "explain/match/moves.h"

#include <gtest/gtest.h>

namespace cuwhy::test {
namespace {

using explain::find_moves;
using Moves = std::map<size_t, size_t>;

explain::GapContents gap_of(const std::vector<size_t>& before, const std::vector<size_t>& after) {
  return {before, after};
}

TEST(FindMoves, EachLayerHasItsOwn) {
  const auto went = gap_of({1}, {}), came = gap_of({}, {1}), empty = gap_of({}, {});
  EXPECT_EQ(find_moves({empty, went, empty, came, empty, went, came}), (Moves{{1, 3}, {5, 6}}));
}

TEST(FindMoves, ThoseThatOverlapAreJoined) {
  EXPECT_EQ(find_moves({gap_of({1}, {}), gap_of({}, {2}), gap_of({}, {1}), gap_of({2}, {})}), (Moves{{0, 3}}));
}

TEST(FindMoves, LaunchesThatOnlyGoOrAreReplacedDoNotMove) {
  EXPECT_EQ(find_moves({gap_of({1}, {}), gap_of({1, 2}, {3}), gap_of({4, 5}, {4, 5})}), Moves());
}

TEST(FindMoves, OneGapCanHoldAnotherOrder) { EXPECT_EQ(find_moves({gap_of({1, 2}, {2, 1})}), (Moves{{0, 0}})); }

}  // namespace
}  // namespace cuwhy::test
