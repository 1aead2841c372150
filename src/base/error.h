#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace cuwhy {

// A problem that the user can mend: bad input, a missing tool, a failing command. Its message names the thing, the
// cause and the way out. Any other exception is a bug in cuwhy, and is reported as one.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cuwhy
