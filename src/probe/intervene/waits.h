#pragma once

// Which waits can be skipped.
//
// A skipped wait is only put off. It stays owed while the same thread queues more work on the same stream, which the
// GPU orders anyway, and it is made before any other call of any thread. What remains is all that the host can see
// without a call: copies that are under way, mapped memory, callbacks, printing, and other processes.

#include <cuda.h>

#include <map>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "probe/core/driver_calls.h"
#include "probe/intervene/tally.h"

namespace cuwhy::probe {

struct StreamKey {
  StreamKey() = default;  // any stream of any context
  StreamKey(CUcontext its_context, CUstream resolved)
      : context(its_context),
        stream(resolved),
        owner(resolved == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()) {}

  auto operator<=>(const StreamKey&) const = default;

  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::thread::id owner;
};

// The host memory that the GPU can reach.
class HostMemory {
 public:
  void add(uint64_t address, uint64_t bytes) { starts_[address + bytes] = address; }
  void remove(uint64_t address);
  bool holds(uint64_t address) const;

  // Whether a kernel is given such memory, or a copy puts a pointer to it on the device.
  bool is_given_to(const LaunchCall& launch);
  bool is_named_in(std::string_view bytes) const;

 private:
  std::map<uint64_t, uint64_t> starts_;  // by end
  std::unordered_map<CUfunction, std::vector<wire::Parameter>> parameters_;
  std::optional<bool> reaches_pageable_;
};

class Waits {
 public:
  // From now on no wait is skipped.
  void forbid(wire::Need need) { forbidden_ = forbidden_.value_or(need); }

  // Before work is queued on a stream, and before any other call.
  void before_work(const StreamKey& stream);
  void settle(wire::Need need = wire::Need::later_call);

  // After work was queued. `need`: why a wait for it must stay.
  void queued(const StreamKey& stream, std::optional<wire::Need> need = {});
  // A copy from pinned memory. With `marked`, an event lets a later wait be narrowed to it.
  void queued_upload(const StreamKey& stream, bool marked);

  // Whether a wait for the stream, or with none for the context, may be skipped. If so it is now owed.
  bool skip(CUcontext context, const std::optional<StreamKey>& stream, wire::Intervened& tally);

  // A real wait covers what had been queued when it began.
  uint64_t progress() const { return progress_; }
  void waited(CUcontext context, const std::optional<StreamKey>& stream, uint64_t since);

  void forget(CUcontext destroyed);

 private:
  struct Pending {
    uint64_t latest = 0;
    std::optional<wire::Need> need;
    bool uploading = false;
  };
  struct Debt {
    StreamKey stream;
    std::thread::id thread;
    wire::Intervened* tally;
    bool ran_ahead = false;
  };

  std::optional<wire::Need> forbidden_;
  std::map<StreamKey, Pending> pending_;
  std::map<StreamKey, CUevent> upload_events_;
  std::optional<Debt> debt_;
  uint64_t progress_ = 0;
};

// Makes a context current for a while.
class InContext {
 public:
  explicit InContext(CUcontext context);
  ~InContext();
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  CUcontext earlier_ = nullptr;
  CUresult (*set_current_)(CUcontext);
};

}  // namespace cuwhy::probe
