// Optimised host code for the tests of call stacks. They find a line by its "site" comment.
#include <cuda_runtime_api.h>
#include <poll.h>

#include <ctime>

#include "standin/script.h"

namespace standin {
namespace {

int64_t thread_cpu_us() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

[[gnu::noinline]] void crunch_numbers(int64_t us) {
  for (const int64_t end = thread_cpu_us() + us; thread_cpu_us() < end;) {
    for (int i = 0; i < 50'000; ++i) asm volatile("");
  }
}

// No handler can have poll() restarted, so any signal would show.
[[gnu::noinline]] void wait_for_input(const Step& step) {
  const int result = ::poll(nullptr, 0, static_cast<int>(step.number()));  // site: poll
  require(result == 0, "a sleep was cut short");
}

[[gnu::noinline]] void two_waits(const Step& /*step*/) {
  cudaDeviceSynchronize();  // site: first wait
  cudaDeviceSynchronize();  // site: second wait
}

[[gnu::always_inline]] inline void inlined_wait() {
  cudaDeviceSynchronize();  // site: inlined wait
}

[[gnu::noinline]] void calls_inlined(const Step& /*step*/) {
  inlined_wait();  // site: call of inlined
}

const Verbs kHostVerbs{
    {"spin", [](const Step& step) { crunch_numbers(step.number() * (step.has("us") ? 1 : 1000)); }},
    {"poll", wait_for_input},
    {"two_waits", two_waits},
    {"inlined_wait", calls_inlined},
};

}  // namespace
}  // namespace standin
