#pragma once

// An alignment shows a launch that moved as one that went from one gap between anchors, and came in another.

#include <array>
#include <cstddef>
#include <map>
#include <vector>

namespace cuwhy::explain {

// Each side's launches in one gap. Equal numbers stand for the same launch.
using GapContents = std::array<std::vector<size_t>, 2>;

// The shortest runs of gaps that no launch moves out of: the last gap of each, by its first. A single gap counts if it
// holds the same launches in another order.
std::map<size_t, size_t> find_moves(const std::vector<GapContents>& gaps);

}  // namespace cuwhy::explain
