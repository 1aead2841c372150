#pragma once

// Memory that the program freed, kept for its next request of the same kind and size in the same context.

#include <cuda.h>

#include <optional>
#include <unordered_map>
#include <vector>

namespace cuwhy::probe {

class KeptAllocations {
 public:
  struct Kind {
    CUcontext context = nullptr;
    uint64_t bytes = 0;
    bool on_host = false;
    unsigned flags = 0;

    bool operator==(const Kind&) const = default;
  };

  void note_allocated(uint64_t address, const Kind& kind) { live_[address] = kind; }
  void note_freed(uint64_t address) { live_.erase(address); }

  // False if it is not known, belongs to another context, or too much is kept.
  bool keep(uint64_t address, CUcontext context);
  std::optional<uint64_t> take(const Kind& kind);

  // Frees them all, which waits for the GPU. Returns the addresses.
  std::vector<uint64_t> release();
  bool empty() const { return kept_.empty(); }
  void forget(CUcontext destroyed);

 private:
  std::unordered_map<uint64_t, Kind> live_;
  std::vector<std::pair<uint64_t, Kind>> kept_;
};

}  // namespace cuwhy::probe
