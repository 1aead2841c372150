// Replaces the monotonic clock of the whole process, the probe's included, so that a busy machine changes no time that
// a test measures. It advances when a thread of the program sleeps or reads it, and never runs ahead of the real one.
#include "standin/simulated_clock.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>

namespace {

constexpr int64_t kSecond = 1'000'000'000, kReadingNs = 20;

thread_local bool drives = false;

int64_t in_nanoseconds(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }
timespec as_timespec(int64_t ns) { return {ns / kSecond, ns % kSecond}; }

std::atomic<int64_t>& simulated_now() {
  static std::atomic<int64_t> now = [] {
    timespec real{};
    ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &real);
    return in_nanoseconds(real);
  }();
  return now;
}

}  // namespace

void standin::drive_clock() { drives = true; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock != CLOCK_MONOTONIC) return static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  *time = as_timespec(simulated_now() += drives ? kReadingNs : 0);
  return 0;
}

extern "C" int nanosleep(const timespec* length, timespec* left) {
  if (!drives) return static_cast<int>(::syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, length, left));
  const timespec end = as_timespec(simulated_now() + in_nanoseconds(*length));
  while (::clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr) == EINTR) {
  }
  simulated_now() += in_nanoseconds(*length);
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
