// library.kernel-choice: other kernels for the same call or operator.

#include <fmt/format.h>
#include "base/text.h"
#include "explain/match/kernel_names.h"
#include "explain/rules/rules.h"
#include "explain/symptoms/libraries.h"
#include "explain/symptoms/operator_inputs.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

std::vector<std::string> library_files(const SideView& side, const std::string& library) {
  std::vector<std::string> files;
  for (const model::Library& loaded : side.detail != nullptr ? side.detail->libraries : std::vector<model::Library>()) {
    if (loaded.name == library) files.push_back(fmt::format("{} ({})", loaded.file, byte_size(loaded.bytes)));
  }
  std::ranges::sort(files);
  return files;
}

// CUB's kernels are compiled into the program, and are otherwise treated as its own. But which of them an algorithm
// runs is CUB's choice, as between a radix sort and a merge sort.
bool is_cub_algorithm(const KernelView& kernel) {
  return model::without_signature(kernel.name).starts_with("cub::") &&
         model::base_name(kernel.name).starts_with("Device");
}

// The library that picks this kernel, for a call that the program makes. A framework's kernels are operations of the
// program's, unless an operator shows that they serve the same one.
std::string chooser_of(const KernelView& kernel, const Slot& slot) {
  if (!slot.operator_name.empty()) return !kernel.library.empty() || !job_of(kernel.name).empty() ? "the operator" : "";
  if (is_cub_algorithm(kernel)) return "CUB";
  return model::is_framework(kernel.library) ? "" : kernel.library;
}

// The entries of a slot that hold other kernels on the two sides.
std::vector<size_t> rechosen(const Comparison& comparison, const Slot& slot) {
  std::map<std::string, std::array<std::set<std::string>, 2>> kernels;  // by chooser
  const auto name_of = [](const KernelView& kernel) {
    return is_cub_algorithm(kernel) ? model::base_name(kernel.name) : kernel.name;
  };
  for (const size_t index : slot.entries) {
    for (const size_t side : kSides) {
      for (const Use* use : comparison.entries[index].uses[side]) {
        if (use->kernel != nullptr) kernels[chooser_of(*use->kernel, slot)][side].insert(name_of(*use->kernel));
      }
    }
  }
  std::vector<size_t> found;
  for (const size_t index : slot.entries) {
    const Entry& entry = comparison.entries[index];
    if (entry.group == kNoGroup) continue;
    const KernelView& kernel = *entry.costliest(entry.quoted_side()).kernel;
    const std::string chooser = chooser_of(kernel, slot);
    const auto& [before, after] = kernels[chooser];
    const bool unchanged = !entry.one_sided() &&
                           entry.costliest(kBefore).kernel->name == entry.costliest(kAfter).kernel->name &&
                           spread(entry.cost[kBefore].count, entry.cost[kAfter].count) < kOtherCount;
    const bool chosen = !chooser.empty() && !before.empty() && !after.empty() && before != after;
    // Two of a library's kernels are paired only if they do the same job.
    const bool paired = !entry.one_sided() && !comparison.groups[entry.group].library().empty() &&
                        entry.costliest(kBefore).kernel->name != entry.costliest(kAfter).kernel->name;
    if (!unchanged && (chosen || paired)) found.push_back(index);
  }
  return found;
}

void describe_choice(const Comparison& comparison, std::span<const size_t> entries, model::Finding& finding) {
  if (entries.empty()) return;
  std::map<size_t, double> by_slot;
  for (const size_t index : entries) by_slot[comparison.entries[index].slot] += comparison.entries[index].change();
  const Slot& slot =
      comparison
          .slots[std::ranges::max_element(by_slot, {}, [](const auto& each) { return std::abs(each.second); })->first];
  if (auto tensor = optional_tensor(comparison, slot)) finding.facts.push_back(std::move(*tensor));
  std::array<double, 2> times{};
  std::array<std::map<const KernelView*, double>, 2> in_slot;
  for (const size_t index : entries) {
    const Entry& entry = comparison.entries[index];
    for (const size_t side : kSides) {
      times[side] += entry.cost[side].time;
      for (const Use* use : &comparison.slots[entry.slot] == &slot ? entry.uses[side] : std::vector<const Use*>())
        in_slot[side][use->kernel] += use->cost.time;
    }
  }
  std::array<std::vector<const KernelView*>, 2> kernels;
  for (const size_t side : kSides) {
    for (const auto& [kernel, time] : in_slot[side]) kernels[side].push_back(kernel);
    std::ranges::sort(kernels[side], std::greater(),
                      [&](const KernelView* kernel) { return std::tie(in_slot[side][kernel], kernel->name); });
    if (!kernels[side].empty())
      finding.facts.push_back(state(model::Detail::side_kernels, side, names_of(kernels[side])));
  }

  const size_t slow = dearer_side(finding.time);
  const KernelView& top = *kernels[kernels[slow].empty() ? 1 - slow : slow][0];
  const auto has = [&](size_t side, auto test) { return !kernels[side].empty() && test(kernels[side][0]->name); };
  const auto attends = [](std::string_view name) { return job_of(name) == "attention"; };
  const model::Amount time = model::kTotalTime(times[kBefore], times[kAfter]);
  finding.headline =
      !slot.operator_name.empty()
          ? state(model::Headline::operator_runs_others, slot.operator_name, time)
          : state(model::Headline::library_picks_others, is_cub_algorithm(top) ? "CUB" : top.library, time);
  const std::vector<std::string> before = library_files(comparison.before, top.library);
  const std::vector<std::string> after = library_files(comparison.after, top.library);
  if (has(1 - slow, uses_tf32) && has(slow, uses_plain_float32)) {
    const bool convolves = job_of(top.name) == "convolution";
    finding.headline = state(model::Headline::tf32_off, slow == kAfter, convolves, time);
    finding.advice = tf32_advice(comparison.side(slow), convolves);
  } else if (has(1 - slow, attends) && !has(slow, attends)) {
    finding.advice = state(model::Advice::fused_attention);
  } else if (before != after && !before.empty() && !after.empty()) {
    finding.facts.push_back(state(model::Detail::other_library, before[0], after[0]));
    finding.advice = state(model::Advice::other_version);
  } else if (is_cub_algorithm(top)) {
    finding.advice = state(model::Advice::algorithm_arguments);
  }
}

}  // namespace

void claim_library_choice(const Comparison& comparison, const Ledger& ledger, Claims& claims) {
  // Choices that gain and choices that lose are findings of their own.
  std::array<Claim, 2> by_direction;
  std::array<double, 2> more_launches{};
  for (const Slot& slot : comparison.slots) {
    const std::vector<size_t> entries = rechosen(comparison, slot);
    const size_t direction = dearer_side(ledger.of_entries(entries));
    by_direction[direction].own.whole(entries);
    for (const size_t index : entries) more_launches[direction] += comparison.entries[index].more_launches();
  }
  for (const size_t direction : kSides) {
    Claim& claim = by_direction[direction];
    if (claim.own.empty()) continue;
    claim.finding.cause = model::Cause::kernel_choice;
    // Between two tools, the names may only be spelled differently.
    if (comparison.of_profiles() && comparison.before.side.profile->format != comparison.after.side.profile->format)
      claim.finding.evidence = model::Evidence::suspected;
    // The number of kernels that it chose, and their loading, follow from the choice.
    double time = 0;
    for (const Stake& stake : claim.own) time += ledger[stake.account];
    claim.effects.up_to(ledger.host({Doing::launch}), more_launches[direction] * kMostCodeForACall);
    if (std::abs(ledger.of_host({Doing::module_load})) < std::abs(time))
      claim.effects.all(ledger.host({Doing::module_load}));
    claim.describe = [&comparison](std::span<const size_t> entries, model::Finding& finding) {
      describe_choice(comparison, entries, finding);
    };
    claims.push_back(std::move(claim));
  }
}

}  // namespace cuwhy::explain
