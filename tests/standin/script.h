// The test program's language. README.md lists the steps.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace standin {

// verb[=subject][,key[=value]]..., and the steps between braces that may follow it.
struct Step {
  std::string verb, subject;
  std::map<std::string, std::string> options;
  std::vector<std::string> block;

  bool has(const std::string& key) const { return options.contains(key); }
  int64_t number(const std::string& key, int64_t otherwise) const {
    return has(key) ? std::stoll(options.at(key)) : otherwise;
  }
  int64_t number() const { return std::stoll(subject); }
};

void run_steps(const std::vector<std::string>& words);

// Ends the program, with a message, if it does not behave as it would alone.
void require(bool condition, const std::string& otherwise);

// A file adds its steps by defining one of these.
struct Verbs {
  using Action = void (*)(const Step&);
  Verbs(std::initializer_list<std::pair<const std::string, Action>> actions);
};

}  // namespace standin

// For ctypes: runs the steps in `script`, which are separated by spaces.
extern "C" void standin_run(const char* script);
