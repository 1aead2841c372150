#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/process.h"

namespace cuwhy {
namespace {

size_t usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::thread::hardware_concurrency();  // the machine has more cores than the set holds
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& body) { parallel_for(count, count, body); }

void parallel_for(size_t count, size_t most_threads, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t failed_index = count;
  std::exception_ptr failure;
  // Indices are handed out in order, so all those below a failed one have started.
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        throw_if_interrupted();
        body(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (index > failed_index) return;
        failed_index = index;
        failure = std::current_exception();
      }
    }
  };

  const size_t threads = std::min({count, most_threads, usable_cores()});
  std::vector<std::jthread> others;
  others.reserve(threads);
  for (size_t i = 1; i < threads; ++i) {
    try {
      others.emplace_back(work);
    } catch (const std::system_error&) {
      break;  // a limit on threads: fewer do the same work
    }
  }
  work();
  others.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cuwhy
