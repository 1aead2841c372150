// What one side's counters say by themselves.
#include <fmt/core.h>

#include "explain/amounts.h"
#include "explain/counter_causes.h"
#include "explain/counter_readings.h"

namespace cuwhy::explain {
namespace {

std::string stall_phrase(const std::string& reason) {
  static const std::map<std::string_view, std::string_view> kMeanings{
      {"long_scoreboard", "global or local memory"},
      {"memory_dependency", "memory"},
      {"short_scoreboard", "shared memory or special functions"},
      {"lg_throttle", "the queue of loads and stores"},
      {"mio_throttle", "the queue of shared memory, conversions and special functions"},
      {"math_pipe_throttle", "a busy arithmetic pipe"},
      {"barrier", "barriers"},
      {"sync", "barriers"},
      {"drain", "their stores and atomics to finish"},
      {"wait", "the previous instruction"},
      {"exec_dependency", "the previous instruction"},
      {"not_selected", "their turn"},
      {"no_instruction", "instructions to be fetched"}};
  const auto known = kMeanings.find(reason);
  return known != kMeanings.end() ? fmt::format("{} ({})", known->second, reason) : reason;
}

// "62% of their time waiting for barriers (barrier)"
std::optional<std::string> main_stall(const CounterReadings& readings) {
  const auto top = std::ranges::max_element(readings.stalls, {}, [](const auto& entry) { return entry.second; });
  if (top == readings.stalls.end() || !(top->second > 0.25)) return std::nullopt;
  return fmt::format("{:.0f}% of their time waiting for {}", 100 * top->second, stall_phrase(top->first));
}

}  // namespace

std::optional<std::string> stall_change(const CounterPair& counters, double slowdown) {
  const auto stall = main_stall(CounterReadings(counters[slowdown > 0 ? kAfter : kBefore]));
  if (!stall) return std::nullopt;
  return fmt::format("The slower side's warps spend {}.", *stall);
}

std::vector<std::string> counter_remarks(const model::Counters& counters) {
  const CounterReadings readings(counters);
  std::vector<std::string> remarks;
  if (readings.remote_sectors > 0.02 * readings.l2_sectors)
    remarks.push_back(fmt::format("moves {} a launch over the bus", byte_size(32 * readings.remote_sectors)));
  if (const double part = readings.local_accesses / readings.instructions; part > 0.01 && part <= 1)
    remarks.push_back(fmt::format("spends {:.0f}% of its instructions on local memory", 100 * part));
  if (readings.bank_conflicts > 0.1 * readings.instructions)
    remarks.push_back(fmt::format("has {} a launch", counted(whole(readings.bank_conflicts), "bank conflict")));
  // A warp that loads 16 bytes a thread needs 16 sectors.
  if (readings.sectors_per_load > 16.5)
    remarks.push_back(fmt::format("scatters its loads over {:.0f} sectors a warp", readings.sectors_per_load));
  if (const auto stall = main_stall(readings)) remarks.push_back("has warps that spend " + *stall);
  return remarks;
}

}  // namespace cuwhy::explain
