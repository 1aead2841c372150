// Replays capsules, in a process of its own so that a kernel that faults or hangs harms nothing else.
// wire/replay_steps.h describes its arguments and results.
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/text.h"
#include "replay/arrays.h"
#include "replay/counter_plan.h"
#include "replay/steps.h"
#include "replay/stretch/compare.h"
#include "replay/trim.h"
#include "wire/replay_steps.h"

namespace cuwhy::replay {
namespace {

void perform_step(Stage& stage, const std::string& step, const Put& put) {
  static const std::map<std::string_view, void (*)(Stage&, const Swaps&, const Put&)> kSteps{
      {wire::kTryStep, try_swap},           {wire::kTimeStep, time_swaps},      {wire::kInputsStep, compare_inputs},
      {wire::kWritesStep, find_writes},     {wire::kNudgeStep, nudge_input},    {wire::kCountStep, count_instructions},
      {wire::kCountersStep, read_counters}, {wire::kStallsStep, sample_stalls}, {wire::kScalarsStep, probe_scalars},
      {wire::kCoversStep, check_cover},     {wire::kColdStep, time_swaps_cold}};
  const std::vector<std::string_view> parts = split(step, ':');
  Swaps swaps;
  for (size_t i = 1; i < parts.size(); ++i) {
    for (const std::string_view number : split(parts[i], ',')) swaps.push_back(std::stoul(std::string(number)));
  }
  kSteps.at(parts.at(0))(stage, swaps, put);
}

// It leaves without clean-up: unmapping gigabytes and closing CUPTI take longer than the experiments.
[[noreturn]] void replay_all(const std::vector<std::string>& words) {
  std::ofstream results(words.at(0), std::ios::app);
  const auto write = [&](const Json& line) {
    results << line.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  };
  try {
    Source first(words.at(1));
    Source second(words.at(2));
    const Gpu& chosen =
        open_gpu(first.capsule().device_uuid, std::max(first.capsule().stack_bytes, second.capsule().stack_bytes));
    write({{"at", "/device"}, {"value", chosen.name}});
    Stage stage(first, second, std::stod(words.at(3)));
    for (size_t i = 4; i < words.size(); ++i) {
      write({{"begin", words[i]}});
      perform_step(stage, words[i],
                   [&](const std::string& pointer, const Json& value) { write({{"at", pointer}, {"value", value}}); });
      write({{"end", words[i]}});
    }
    std::_Exit(0);
  } catch (const std::bad_alloc&) {
    write({{"failure", "the host ran out of memory"}});
  } catch (const std::exception& error) {
    write({{"failure", error.what()}});
  }
  std::_Exit(1);
}

void print_counters(const char* chip) {
  const HardwarePlan plan = plan_hardware_counters(chip, nullptr);
  Json counters;
  for (size_t i = 0; i < plan.names.size(); ++i) counters["hardware"][plan.names[i]] = plan.metrics[i];
  for (const auto& [id, field] : plan_instruction_counts(chip)) counters["instructions"].push_back(field);
  std::puts(counters.dump().c_str());
}

void hold_gpus(pid_t parent) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent || CU_TRY(cuInit, 0) != CUDA_SUCCESS) return;
  ::close(STDOUT_FILENO);
  ::pause();
}

}  // namespace
}  // namespace cuwhy::replay

int main(int count, char** arguments) try {
  const rlimit no_core{};  // it would hold the user's data
  ::setrlimit(RLIMIT_CORE, &no_core);
  // Copies of whole arrays come and go all the time. Kept in the heap, their pages fault only once.
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, INT_MAX);
  if (count == 3 && std::string_view(arguments[1]) == cuwhy::wire::kHoldOption) {
    cuwhy::replay::hold_gpus(std::stoi(arguments[2]));
    return 1;
  }
  if (count == 2 && std::string_view(arguments[1]) == cuwhy::wire::kArraysOption) {
    cuwhy::replay::compare_arrays();
    return 0;
  }
  if (count == 3 && std::string_view(arguments[1]) == cuwhy::wire::kCountersOption) {
    cuwhy::replay::print_counters(arguments[2]);
    return 0;
  }
  if (count == 4 && std::string_view(arguments[1]) == cuwhy::wire::kTrimOption) {
    cuwhy::replay::trim_capsule(arguments[2], arguments[3]);
    std::_Exit(0);
  }
  if (count == 4 && std::string_view(arguments[1]) == cuwhy::wire::kStretchOption) {
    cuwhy::replay::compare_stretches(arguments[2], arguments[3]);
    std::_Exit(0);
  }
  cuwhy::replay::replay_all({arguments + 1, arguments + count});
} catch (const cuwhy::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::_Exit(1);
} catch (const std::exception&) {
  std::fputs("cuwhy-replay is started by cuwhy. See `cuwhy replay --help`.\n", stderr);
  return 2;
}
