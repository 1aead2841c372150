#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.h"
#include "base/process.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/command.h"

// jemalloc's options. It would keep the addresses of freed memory, which count against `ulimit -v`.
extern "C" {
const char* malloc_conf = "retain:false";
}

namespace cuwhy::cli {
namespace {

constexpr int kErrorStatus = 2;

constexpr std::array kCommands{
    Command{"run", "Run two commands, and tell whether and why their times differ", define_run},
    Command{"advise", "Tell what holds one program back, and what each change would save", define_advise, true},
    Command{"record", "Record one command, for a later diff", define_record, true},
    Command{"diff", "Compare two recordings, profiles or binaries, or explain a saved run again", define_diff},
    Command{"show", "List the kernels of a recording, profile or binary, and what is wrong with it", define_show},
    Command{"capture", "Save one launch with its real input, as a capsule", define_capture, true},
    Command{"replay", "Run a capsule again, optionally with other code, shape or placement", define_replay},
    Command{"repro", "Write a capsule out as a standalone reproducer, for a bug report", define_repro},
    Command{"bisect", "Find the commit at which the time moved or the work changed, and explain it", define_bisect},
    Command{"check", "Compare the working tree with a base revision, as a gate for CI", define_check},
    Command{"sweep", "Rank flags, toolkits or sizes, and explain each against the first", define_sweep},
    Command{"doctor", "Say what works on this machine, and how to get the rest", define_doctor},
    Command{"manual", "Print the man page, a shell's completion script, or what a cause means", define_manual},
};

int dispatch(const std::vector<std::string>& given) {
  if (!given.empty() && given[0] == kCallablesOption) return serve_callables({given.begin() + 1, given.end()});
  std::vector<std::string> words = given;
  CLI::App app("cuwhy tells why a CUDA program got slower, or suspiciously faster.", "cuwhy");
  app.set_version_flag("--version", "cuwhy " CUWHY_VERSION);
  app.footer("Exit status: 0 same or faster, 1 slower, 2 error, 3 different work, 4 inconclusive.");
  app.require_subcommand(1);

  const std::string name = words.empty() ? "" : words[0];
  const auto* chosen = std::ranges::find(kCommands, name, &Command::name);
  if (chosen == kCommands.end() && !name.starts_with('-')) {
    fail("{}. `cuwhy --help` lists the commands",
         name.empty() ? "no command was given" : "there is no command " + name);
  }
  Trailing trailing;
  if (const auto dashes = std::ranges::find(words, "--");
      chosen != kCommands.end() && chosen->takes_command && dashes != words.end()) {
    trailing.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  Action action;
  for (const Command& command : kCommands) {
    Action defined = command.define(*app.add_subcommand(command.name, command.summary), trailing);
    if (&command == chosen) action = std::move(defined);
  }
  try {
    std::ranges::reverse(words);  // as the parser takes them
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail("{}. See `cuwhy {}--help`", Secrets(shell_join(given)).mask(error.what()), action ? name + " " : "");
  }
  if (!action) fail("the command must come first. See `cuwhy --help`");
  TempDir::remove_abandoned();
  return action();
}

void complain(std::string_view prefix, std::string_view message) {
  std::string text(prefix);
  for (const std::string_view line : split(message, '\n')) text += printable(line) + "\n";
  std::fputs(text.c_str(), stderr);
}

// Whatever fails after an interrupt has failed because of it.
int interruptible_dispatch(const std::vector<std::string>& words) {
  try {
    return dispatch(words);
  } catch (...) {
    throw_if_interrupted();
    throw;
  }
}

int guarded_dispatch(int count, char** arguments) {
  // A write past `ulimit -f` then fails as on a full disk. Unlike SIG_IGN, a handler is not passed on to programs.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  const std::vector<std::string> words(arguments + 1, arguments + count);
  try {
    return interruptible_dispatch(words);
  } catch (const Interrupted& interrupt) {
    std::signal(interrupt.signal, SIG_DFL);
    std::raise(interrupt.signal);  // so that a calling script stops too
  } catch (const Error& error) {
    complain("cuwhy: ", error.what());
  } catch (const std::bad_alloc&) {
    complain("cuwhy: ",
             fmt::format("`cuwhy {}` ran out of memory. Allow it more, or give it a smaller file or a shorter run",
                         masked(shell_join(words))));
  } catch (const std::filesystem::filesystem_error& error) {
    complain("cuwhy: ", error.what());
  } catch (const std::exception& error) {
    complain("cuwhy: internal error, please report it: ", error.what());
  }
  return kErrorStatus;
}

}  // namespace
}  // namespace cuwhy::cli

int main(int count, char** arguments) { return cuwhy::cli::guarded_dispatch(count, arguments); }
