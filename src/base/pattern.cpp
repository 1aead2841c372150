#include "base/pattern.h"

#include <array>

#include "base/error.h"

namespace cuwhy {

Pattern::Pattern(const std::string& text) : text_(text) {
  regex_t compiled{};
  if (const int status = ::regcomp(&compiled, text.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 200> reason{};
    ::regerror(status, &compiled, reason.data(), reason.size());
    fail("{} is not a regular expression: {}. Put a backslash before (, [ and *", text, reason.data());
  }
  compiled_ = std::shared_ptr<regex_t>(new regex_t(compiled), [](regex_t* done) {
    ::regfree(done);
    delete done;
  });
}

bool Pattern::matches(const std::string& subject) const {
  return !given() || ::regexec(compiled_.get(), subject.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace cuwhy
