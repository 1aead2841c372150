#include "probe/intervene/pinning.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "probe/intervene/waits.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

constexpr uint64_t kSmallestPinned = 64 << 10;  // the driver sends less along with its commands
constexpr int kCopiesOfSteadyBuffer = 3;
constexpr size_t kMostBuffers = 64;

uint64_t page_bytes() { return ::getpagesize(); }

// Those that are wholly its own.
std::array<void*, 2> end_pages(uint64_t address, uint64_t bytes) {
  return {reinterpret_cast<void*>((address + page_bytes() - 1) / page_bytes() * page_bytes()),
          reinterpret_cast<void*>((address + bytes) / page_bytes() * page_bytes() - page_bytes())};
}

bool is_locked(void* page) { return ::msync(page, page_bytes(), MS_ASYNC | MS_INVALIDATE) != 0 && errno == EBUSY; }

}  // namespace

void PinnedBuffers::unpin(Buffers::value_type& buffer) {
  if (!std::exchange(buffer.second.pinned, false)) return;
  const InContext in_context(buffer.second.context);
  CU_TRY(cuMemHostUnregister, reinterpret_cast<void*>(buffer.first));
}

PinnedBuffers::Buffers::iterator PinnedBuffers::forget(Buffers::iterator buffer) {
  unpin(*buffer);
  for (void* page : end_pages(buffer->first, buffer->second.bytes)) ::munlock(page, page_bytes());
  return buffers_.erase(buffer);
}

bool PinnedBuffers::before_copy(CUcontext context, uint64_t address, uint64_t bytes, bool wanted,
                                wire::Intervened& tally) {
  const std::array pages = end_pages(address, bytes);
  // The driver refuses a copy that is pinned only in part.
  for (auto other = buffers_.begin(); other != buffers_.end();) {
    const auto& [start, known] = *other;
    const bool near = start < address + bytes + page_bytes() && address < start + known.bytes + page_bytes();
    const bool same = start == address && known.bytes == bytes && known.context == context;
    other = near && !(same && std::ranges::all_of(pages, is_locked)) ? forget(other) : std::next(other);
  }
  if (bytes < std::max(kSmallestPinned, 4 * page_bytes())) return false;
  if (!buffers_.contains(address) && buffers_.size() < kMostBuffers && marks_left_ > 0 &&
      std::ranges::none_of(pages, is_locked)) {
    --marks_left_;
    for (void* page : pages) ::mlock(page, page_bytes());
    buffers_.emplace(address, Buffer{context, bytes});
  }
  const auto found = buffers_.find(address);
  if (found == buffers_.end() || ++found->second.copies < kCopiesOfSteadyBuffer) {
    if (wanted) count_need(tally, wire::Need::unsteady_buffer);
    return false;
  }
  Buffer& buffer = found->second;
  if (wanted && !buffer.pinned)
    buffer.pinned = CU_TRY(cuMemHostRegister, reinterpret_cast<void*>(address), bytes, 0) == CUDA_SUCCESS;
  tally.made += buffer.pinned ? 1 : 0;
  return buffer.pinned;
}

void PinnedBuffers::unpin_all() { std::ranges::for_each(buffers_, unpin); }

void PinnedBuffers::forget_all() {
  while (!buffers_.empty()) forget(buffers_.begin());
}

}  // namespace cuwhy::probe
