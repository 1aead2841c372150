#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

namespace cuwhy::cli {

// What follows "--". It is kept from the parser, which would reinterpret some words.
using Trailing = std::vector<std::string>;

// Runs a command once its options are parsed, and returns the exit status.
using Action = std::function<int()>;

struct Command {
  const char* name;
  const char* summary;
  Action (*define)(CLI::App& options, const Trailing& trailing);
  bool takes_command = false;  // after "--"
};

// One file each, which owns its options and their help.
Action define_run(CLI::App& options, const Trailing& trailing);
Action define_advise(CLI::App& options, const Trailing& trailing);
Action define_record(CLI::App& options, const Trailing& trailing);
Action define_diff(CLI::App& options, const Trailing& trailing);
Action define_show(CLI::App& options, const Trailing& trailing);
Action define_capture(CLI::App& options, const Trailing& trailing);
Action define_replay(CLI::App& options, const Trailing& trailing);
Action define_repro(CLI::App& options, const Trailing& trailing);
Action define_bisect(CLI::App& options, const Trailing& trailing);
Action define_check(CLI::App& options, const Trailing& trailing);
Action define_sweep(CLI::App& options, const Trailing& trailing);
Action define_doctor(CLI::App& options, const Trailing& trailing);
Action define_manual(CLI::App& options, const Trailing& trailing);

constexpr const char* kCallablesOption = "--callables";
int serve_callables(const std::vector<std::string>& words);

}  // namespace cuwhy::cli
