#pragma once

// Pins the pageable buffers that the program copies again and again.
//
// The caller waits for each such copy before the program goes on, so the program may rewrite or read its buffer at
// once, as it may after a pageable copy. It may also unmap the buffer and map other pages there, which the GPU would
// not see. So the first and last page are locked in memory as a mark, and each copy checks that they still are.

#include <cuda.h>

#include <map>

#include "probe/intervene/tally.h"

namespace cuwhy::probe {

class PinnedBuffers {
 public:
  // Before a copy, in any block. Returns whether the buffer is pinned, which with `wanted` it may now be.
  bool before_copy(CUcontext context, uint64_t address, uint64_t bytes, bool wanted, wire::Intervened& tally);

  void unpin_all();
  // Also takes the marks off.
  void forget_all();

 private:
  struct Buffer {
    CUcontext context;
    uint64_t bytes;
    int copies = 0;
    bool pinned = false;
  };
  using Buffers = std::map<uint64_t, Buffer>;

  static void unpin(Buffers::value_type& buffer);
  Buffers::iterator forget(Buffers::iterator buffer);

  Buffers buffers_;
  int marks_left_ = 4096;  // a program whose buffers are all new is not slowed for long
};

}  // namespace cuwhy::probe
