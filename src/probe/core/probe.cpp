#include "probe/core/probe.h"

#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "probe/core/log.h"

namespace cuwhy::probe {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

struct Background {
  std::shared_mutex stepping;
  std::atomic<bool> stopped = false;
};

Pass& chosen_pass() {
  static Pass value = [] {
    const char* set = std::getenv(wire::kPassVariable);
    const std::string_view name = set != nullptr ? set : "";
    if (name == "capture") return Pass::capture;
    if (name == wire::kIntervenePass) return Pass::intervene;
    return name == "detail" ? Pass::detail : name == "timeline" ? Pass::timeline : Pass::clock;
  }();
  return value;
}

}  // namespace

Pass pass() { return chosen_pass(); }
void choose_pass(Pass chosen) { chosen_pass() = chosen; }

int64_t now() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

void note_failure() noexcept { log(wire::Lost{.records = 1}); }

void run_in_background(std::function<void()> job) {
  sigset_t all;
  sigset_t old;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &old);  // the new thread inherits the mask
  guarded([&] {
    std::thread([job = std::move(job)] {
      ::pthread_setname_np(::pthread_self(), "cuwhy");
      guarded(job);
    }).detach();
  });
  ::pthread_sigmask(SIG_SETMASK, &old, nullptr);
}

void repeat_in_background(int64_t period_ns, void (*step)()) {
  run_in_background([=] {
    auto& background = immortal<Background>();
    while (!background.stopped) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(period_ns));
      const std::shared_lock lock(background.stepping);
      if (!background.stopped) guarded(step);
    }
  });
}

void stop_background() {
  auto& background = immortal<Background>();
  background.stopped = true;
  const std::unique_lock wait_for_steps(background.stepping);
}

size_t read_memory(void* into, uintptr_t address, size_t size) {
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  const ssize_t count = ::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0);
  return count < 0 ? 0 : count;
}

void append_utf8(std::string& text, uint32_t code_point) {
  const int more = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | code_point >> 6 * more));
  for (int i = more - 1; i >= 0; --i) text.push_back(static_cast<char>(0x80 | (code_point >> 6 * i & 0x3f)));
}

}  // namespace cuwhy::probe
