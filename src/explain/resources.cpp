#include "explain/resources.h"

#include <fmt/format.h>

#include "explain/amounts.h"

namespace cuwhy::explain {

std::optional<CodeCause> occupancy_cause(const model::KernelTotal& before, const model::KernelTotal& after,
                                         double launched) {
  if (!before.occupancy || !after.occupancy) return std::nullopt;
  const auto resident = [&](const model::Occupancy& room) {
    return room.blocks == 0 ? 0.5 : std::min<double>(room.blocks, launched) * room.warps / room.blocks;
  };
  const double ratio = resident(*before.occupancy) / resident(*after.occupancy);
  if (ratio == 1) return std::nullopt;
  // Resident warps only hide latency, and most kernels have some to spare: time follows less than in proportion.
  constexpr double kSensitivity = 0.6;
  const model::Occupancy& fewer = ratio > 1 ? *after.occupancy : *before.occupancy;
  const auto shared = [](const model::KernelTotal& kernel) {
    return 1.0 * kernel.shape.static_shared + kernel.shape.dynamic_shared;
  };
  const bool by_registers = fewer.limiter == "registers";
  const std::string reason =
      by_registers ? fmt::format("Registers set the limit: {} a thread",
                                 count_change(before.shape.registers, after.shape.registers))
      : fewer.limiter == "shared memory"
          ? fmt::format("Shared memory sets the limit: {} a block", size_change(shared(before), shared(after)))
          : "The block size sets the limit";
  return CodeCause{
      .cause = "launch.occupancy",
      .cost = kSensitivity * std::log(ratio),
      .summary = fmt::format("has {} resident warps: {} of {}", ratio > 1 ? "fewer" : "more",
                             count_change(before.occupancy->warps, after.occupancy->warps), fewer.most_warps),
      .details = {fmt::format("{}, with {} threads a block.", reason, fewer.block_threads)},
      .next = by_registers ? "cap its registers with __launch_bounds__, and check that it does not spill."
                           : "ask for less shared memory, or change the block size."};
}

std::optional<std::string> cleared_registers(const model::KernelTotal& before, const model::KernelTotal& after) {
  if (before.shape.registers == after.shape.registers || !before.occupancy || !after.occupancy ||
      before.occupancy->warps != after.occupancy->warps) {
    return std::nullopt;
  }
  return fmt::format("Not the cause: registers ({}), which leave occupancy at {} warps.",
                     count_change(before.shape.registers, after.shape.registers), after.occupancy->warps);
}

std::optional<std::string> toolchain_change(const model::KernelCode& before, const model::KernelCode& after) {
  if (before.compiler != after.compiler && !before.compiler.empty() && !after.compiler.empty()) {
    return fmt::format("The compiler differs: {} -> {}.", before.compiler, after.compiler);
  }
  if (before.options == after.options || before.options.empty() || after.options.empty()) return std::nullopt;
  std::vector<std::string_view> first = split(trim(before.options), ' ');
  std::vector<std::string_view> second = split(trim(after.options), ' ');
  for (; !first.empty() && !second.empty() && first.back() == second.back(); second.pop_back()) first.pop_back();
  const auto shown = [](const auto& words) {
    return words.empty() ? "none" : fmt::format("{}", fmt::join(words, " "));
  };
  return fmt::format("The options of ptxas differ: {} -> {}.", shown(first), shown(second));
}

void add_study(const model::CodeStudy* study, model::KernelRow& row) {
  if (study == nullptr) return;
  // Code with other identities is never called identical: its constants may be what differs.
  if (study->diff.likeness == model::Likeness::reordered) row.code = "reordered";
  row.same_ptx = study->same_ptx;
  row.sass = study->sass;
  for (const model::RegionChange& region : study->diff.regions) {
    if (!region.summary.empty()) row.regions.push_back(fmt::format("{}: {}", region.place, region.summary));
  }
  if (study->diff.likeness == model::Likeness::identical)
    row.regions.emplace_back("the instructions are the same; its constants, variables, resources or scheduling differ");
}

const model::CodeStudy* find_study(const model::CodeStudies& studies, const model::KernelCode& before,
                                   const model::KernelCode& after) {
  const auto found = studies.find({before.identity, after.identity});
  return found != studies.end() ? &found->second : nullptr;
}

}  // namespace cuwhy::explain
