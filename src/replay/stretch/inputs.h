#pragma once

// What two stretches both enter with. Fusing changes the arguments, so arrays are matched by their contents.

#include <array>

#include "replay/floats.h"
#include "replay/stretch/playback.h"

namespace cuwhy::replay {

// An array that a side's stretch is given, or that the launch after it reads as it is.
struct GivenArray {
  Span span;
  const wire::Capsule* reader = nullptr;
};

class SharedInputs {
 public:
  SharedInputs(const std::array<const Series*, 2>& sides, const std::array<std::vector<GivenArray>, 2>& given);

  struct Match {
    std::array<uint64_t, 2> addresses;
    uint64_t size;
    bool varied;  // it is not one value throughout
  };
  const std::vector<Match>& matches() const { return matches_; }

  // Whether each array that a stretch only reads has a counterpart, and the variables of one name agree.
  bool alike() const { return alike_; }
  bool variables_agree() const { return variables_agree_; }

  // Gives the second side the first's values, where they have drifted apart by rounding. Null if they have not.
  Edit equaliser() const;

  // Spoils all that the other side does not have, but for zeros and pointers.
  Edit poison(size_t side, const Playback& playback) const;

  // Moves the floating-point arrays by one last place.
  Edit nudger(size_t side, Float level) const;
  // The narrowest level that moves them as this one does.
  Float effective(size_t side, Float level) const;
  std::vector<Float> types() const;

 private:
  std::string read(size_t side, const GivenArray& array, uint64_t offset, uint64_t size) const;
  void match(const GivenArray& ours, const GivenArray& theirs);

  std::array<const Series*, 2> sides_;
  std::vector<Match> matches_;
  std::map<uint64_t, std::string> replacements_;  // for the second side, by address
  std::array<std::vector<std::pair<Span, Float>>, 2> typed_;
  bool alike_ = true, variables_agree_ = true;
};

}  // namespace cuwhy::replay
