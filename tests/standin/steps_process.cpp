// Steps about the process: its threads, children, descriptors and end.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "standin/script.h"

namespace standin {
namespace {

// Not optimised, so this frame and sleep_for's can be unwound only with the frame pointer.
void take_a_nap(const Step& step) {
  std::this_thread::sleep_for(std::chrono::milliseconds(step.number()));  // site: sleep
}

void run_in_threads(const Step& step) {
  std::vector<std::jthread> threads(step.number());
  for (std::jthread& thread : threads) thread = std::jthread(run_steps, step.block);
}

void run_in_child(const Step& step) {
  const pid_t child = ::fork();
  if (child == 0) {
    run_steps(step.block);
    std::exit(0);
  }
  int status = 0;
  require(step.has("detach") || (::waitpid(child, &status, 0) == child && status == 0), "a child failed");
}

void execute_anew(const Step& step) {
  std::vector<std::string> words = step.block;
  words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  ::execv(arguments[0], arguments.data());
  require(false, "exec failed");
}

void run_at_exit(const Step& step) {
  static const auto* const words = new std::vector(step.block);
  std::atexit([] { run_steps(*words); });
}

void die(const Step& step) {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  if (step.subject == "abort") std::abort();
  if (step.subject == "_exit") ::_exit(0);
  std::raise(SIGKILL);
}

void write_pid(const Step& step) {
  std::ofstream(step.subject + ".partial") << ::getpid();
  std::filesystem::rename(step.subject + ".partial", step.subject);
}

void consume_file(const Step& step) {
  while (!std::filesystem::remove(step.subject)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void check_errno(const Step& /*step*/) {
  errno = EDOM;
  cudaDeviceSynchronize();
  require(errno == EDOM, "errno changed");
}

int lowest_free_descriptor() {
  const int fd = ::open("/", O_PATH);
  ::close(fd);
  return fd;
}

// Runs the block, then watches for `subject` milliseconds that open() gives the same number as before.
void check_descriptors(const Step& step) {
  const int before = lowest_free_descriptor();
  run_steps(step.block);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(step.number());
  while (std::chrono::steady_clock::now() < end) require(lowest_free_descriptor() == before, "a descriptor was taken");
}

// Puts a file of the program's own in the place of every descriptor, and checks that the block leaves it alone.
void take_descriptors(const Step& step) {
  const int own = ::open(step.subject.c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
  std::vector<int> taken;
  for (int fd = own + 1; fd < 1000; ++fd) {
    if (::fcntl(fd, F_GETFD) >= 0) taken.push_back(::dup2(own, fd));
  }
  run_steps(step.block);
  require(std::filesystem::is_empty(step.subject), "something wrote to the program's file");
  for (const int fd : taken) require(::fcntl(fd, F_GETFD) >= 0, "something closed the program's file");
}

const Verbs kProcessVerbs{
    {"repeat", [](const Step& step) { run_steps(step.block); }},
    {"sleep", take_a_nap},
    {"threads", run_in_threads},
    {"fork", run_in_child},
    {"exec", execute_anew},
    {"at_exit", run_at_exit},
    {"exit", [](const Step& step) { std::exit(static_cast<int>(step.number())); }},
    {"die", die},
    {"say", [](const Step& step) { std::cerr << step.subject << '\n'; }},
    {"setenv", [](const Step& step) { ::setenv(step.subject.c_str(), step.options.at("to").c_str(), 1); }},
    {"dlopen", [](const Step& step) { require(::dlopen(step.subject.c_str(), RTLD_NOW) != nullptr, "dlopen failed"); }},
    {"handle_sigurg", [](const Step&) { std::signal(SIGURG, [](int) { ::_exit(71); }); }},
    {"pid", write_pid},
    {"consume", consume_file},
    {"check_errno", check_errno},
    {"check_descriptors", check_descriptors},
    {"take_descriptors", take_descriptors},
};

}  // namespace
}  // namespace standin
