#include "replay/arrays.h"

#include <algorithm>
#include <iostream>
#include <string>

#include "base/error.h"
#include "replay/difference.h"

namespace cuwhy::replay {

void compare_arrays() {
  constexpr size_t kPieceBytes = 1 << 20;  // each goes to a thread
  std::string reference, other;
  std::string role, type;
  for (size_t size = 0; std::cin >> role >> type >> size && std::cin.get() == '\n';) {
    std::string& bytes = role == "reference" ? reference : other;
    bytes.resize(size);
    if (!std::cin.read(bytes.data(), static_cast<std::streamsize>(size))) fail("an array was cut short");
    if (&bytes == &reference) continue;
    if (size != reference.size()) fail("an array has {} bytes, and its reference {}", size, reference.size());
    std::vector<Piece> pieces;
    for (size_t at = 0; at < size; at += kPieceBytes) {
      pieces.push_back({.reference = std::string_view(reference).substr(at, kPieceBytes),
                        .other = std::string_view(other).substr(at, kPieceBytes),
                        .offset = static_cast<int64_t>(at)});
    }
    const auto known = std::find(kFloatNames.begin(), kFloatNames.end() - 1, type) - kFloatNames.begin();
    std::cout << difference_of(pieces, {.types = {static_cast<Float>(known)}}).dump() << '\n' << std::flush;
  }
}

}  // namespace cuwhy::replay
