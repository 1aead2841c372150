#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace cuwhy {
namespace {

std::atomic<int> pending_signal = 0;

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const ProcessSpec& spec) {
  std::vector<std::string> arguments = spec.arguments;
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!spec.environment.contains(text.substr(0, text.find('=')))) environment.push_back(text);
  }
  for (const auto& [name, value] : spec.environment) environment.push_back(fmt::format("{}={}", name, value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, spec.output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, spec.errors.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.at(0).c_str(), &files, &attributes, c_strings(arguments).data(),
                                 c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == ENOENT) fail("{} was not found. Check its path and PATH", spec.arguments[0]);
  if (error == EACCES) fail("{} cannot be executed. Check its permissions", spec.arguments[0]);
  if (error != 0) fail("cannot start {}: {}", spec.arguments[0], std::strerror(error));
  return pid;
}

// Launchers such as mpirun put their children in other groups, and need a moment to take them down.
void kill_group(pid_t pid) {
  ::kill(-pid, SIGTERM);
  for (int waited_ms = 0; waited_ms < 1000 && ::kill(-pid, 0) == 0; waited_ms += 10) {
    ::waitpid(pid, nullptr, WNOHANG);
    ::poll(nullptr, 0, 10);
  }
  ::kill(-pid, SIGKILL);
  ::waitpid(pid, nullptr, 0);
}

}  // namespace

int64_t now_ns() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int number) { pending_signal = number; };
  action.sa_flags = SA_RESETHAND;  // a second Ctrl-C ends cuwhy at once
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction old{};
    ::sigaction(number, nullptr, &old);
    if (old.sa_handler != SIG_IGN) ::sigaction(number, &action, nullptr);  // respect nohup
  }
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted(pending_signal);
}

ProcessResult run_process(const ProcessSpec& spec) {
  throw_if_interrupted();
  ProcessResult result{.start_ns = now_ns()};
  const pid_t pid = spawn(spec);
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  int status = 0;
  for (bool ended = false;;) {
    ended = ended || ::waitpid(pid, &status, WNOHANG) != 0;
    result.end_ns = now_ns();
    if (ended && !(spec.lingers && spec.lingers())) break;
    result.timed_out = spec.timeout && std::chrono::nanoseconds(result.end_ns - result.start_ns) > *spec.timeout;
    if (result.timed_out || pending_signal != 0) {
      kill_group(pid);
      break;
    }
    const bool can_sleep = handle && !ended;  // old kernels have no pidfd: poll more often there
    pollfd exit_event{.fd = can_sleep ? handle.get() : -1, .events = POLLIN};
    ::poll(&exit_event, 1, can_sleep ? 50 : 2);
  }
  throw_if_interrupted();
  if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  if (WIFEXITED(status)) result.status = WEXITSTATUS(status);
  return result;
}

std::string tail_of(const fs::path& path) {
  constexpr size_t kLines = 10;
  constexpr size_t kBytes = 2000;
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  const auto lines = split(trim(bytes.substr(bytes.size() - std::min(bytes.size(), kBytes))), '\n');
  std::string tail;
  for (size_t i = lines.size() - std::min(lines.size(), kLines); i < lines.size(); ++i) {
    tail += "\n  | " + printable(lines[i]);
  }
  return tail;
}

}  // namespace cuwhy
