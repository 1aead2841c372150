// The library that the CUDA driver loads into the user's program. The rules that it lives by:
//
// 1. The program behaves as it does alone. The probe prints nothing, keeps errno, makes no CUDA call that touches
//    error state, never takes Python's lock and interrupts no system call.
// 2. A failure here never ends the program. It is logged as a Problem, and the probe does less.
// 3. No state is destroyed, because callbacks still arrive while the process exits: see immortal().
// 4. Memory is bounded. Events stream to the log, and each table has a stated cap.
// 5. A pass enables only what it needs. The clock pass only counts launches, and records an event now and then.
// 6. A program that calls CUPTI itself gets all of it: the probe detaches first, and logs that it has gone blind.
// 7. It exports the entry points of CUDA and NVTX injection and those of session.cpp, and loads no library but CUPTI.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>

namespace cuwhy::probe {

enum class Pass { clock, timeline, detail, capture, intervene };
Pass pass();
void choose_pass(Pass chosen);  // in place of the environment's, before any callback
inline bool traces_gpu() { return pass() == Pass::timeline || pass() == Pass::detail; }

int64_t now();

template <class T>
T& immortal() {
  static T* const value = new T;
  return *value;
}

// True on a thread while it runs the probe's own code, whose CUDA calls are not the program's.
inline thread_local bool inside_probe = false;

void note_failure() noexcept;

// Every entry from the program, the driver or CUPTI goes through here.
template <class Body>
void guarded(Body&& body) noexcept {
  const int saved_errno = errno;
  const bool was_inside = inside_probe;
  inside_probe = true;
  try {
    body();
  } catch (...) {
    note_failure();
  }
  inside_probe = was_inside;
  errno = saved_errno;
}

// Calls `job` on a new thread that takes none of the program's signals.
void run_in_background(std::function<void()> job);

// Calls `step` every `period_ns` on such a thread, until the exit begins.
void repeat_in_background(int64_t period_ns, void (*step)());
void stop_background();

// Copies the program's memory, which may be unmapped or changing. Returns the number of bytes that could be read.
// Safe in a signal handler.
size_t read_memory(void* into, uintptr_t address, size_t size);

// A field of an object of the program's that is known to be there.
template <class T>
T field_at(uintptr_t address) {
  T value;
  std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

void append_utf8(std::string& text, uint32_t code_point);

inline uint64_t mix_hash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 29);
}

}  // namespace cuwhy::probe
