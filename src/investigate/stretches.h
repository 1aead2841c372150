#pragma once

// Captures the stretches that the explanation asks for, and compares what they leave.

#include <memory>

#include "base/temp_dir.h"
#include "explain/explain.h"
#include "run/stretches.h"

namespace cuwhy::investigate {

using CaptureFolders = std::array<TempDir, 2>;

class StretchChecks {
 public:
  explicit StretchChecks(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  void want(std::vector<explain::WantedStretch> wanted) { wanted_ = std::move(wanted); }
  bool any_wanted() const { return !wanted_.empty(); }
  std::vector<run::StretchRequest> requests(size_t side) const;

  // Once those have been captured.
  void compare(const std::shared_ptr<CaptureFolders>& folders, model::Recording& recording);

 private:
  struct Captured {
    std::shared_ptr<CaptureFolders> folders;
    size_t request = 0;
  };

  uint64_t most_bytes_;
  std::vector<explain::WantedStretch> wanted_;
  std::map<size_t, Captured> differing_;  // by their place in the recording, kept for a repeat
};

}  // namespace cuwhy::investigate
