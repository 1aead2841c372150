#pragma once

#include <regex.h>

#include <memory>
#include <string>

namespace cuwhy {

// A POSIX extended regular expression that may match anywhere. std::regex overflows the stack on long kernel names.
class Pattern {
 public:
  Pattern() = default;                        // matches everything
  explicit Pattern(const std::string& text);  // throws Error

  bool given() const { return compiled_ != nullptr; }
  const std::string& text() const { return text_; }
  bool matches(const std::string& subject) const;

 private:
  std::string text_;
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace cuwhy
