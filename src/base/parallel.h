#pragma once

#include <cstddef>
#include <functional>

namespace cuwhy {

// Calls body(i) for each i below `count`, on all cores that this process may use. After an exception no further call
// starts, and that of the lowest index is rethrown, so the error does not depend on timing.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

// Likewise on at most `most_threads`, for work that takes much memory.
void parallel_for(size_t count, size_t most_threads, const std::function<void(size_t)>& body);

}  // namespace cuwhy
