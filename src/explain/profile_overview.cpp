// What `show` says of a profile.
#include <fmt/core.h>

#include "explain/counter_causes.h"
#include "explain/profile_parts.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

void describe_first_run(const model::ProfileRun& profile, model::Overview& overview) {
  const model::ProfileFacts& facts = profile.facts;
  const model::Paging& paging = profile.run.paging;
  const auto kernels = tally_kernels(profile.run);
  if (kernels.empty()) {
    overview.notes.emplace_back(facts.shows_kernels ? "No kernel ran." : "It does not report on kernels.");
  } else if (!facts.counters.empty()) {
    const std::string& name =
        std::ranges::max_element(kernels, {}, [](const auto& entry) { return entry.second.time; })->first;
    for (const std::string& remark : counter_remarks(counters_of(profile.run, facts, name)))
      overview.notes.push_back(fmt::format("{} {}.", model::short_name(name), remark));
  }
  if (!facts.timed) overview.notes.emplace_back("It has counters, but no times.");
  if (const double moved = 1.0 * paging.bytes_to_device + paging.bytes_to_host; moved + paging.gpu_faults > 0) {
    overview.notes.push_back(
        fmt::format("Managed memory migrates {}{}.", byte_size(moved),
                    paging.gpu_faults > 0 ? ", with " + counted(paging.gpu_faults, "GPU fault") : ""));
  }
  if (facts.remote_bytes > 0)
    overview.notes.push_back(
        fmt::format("The GPU reaches {} of managed memory over the bus.", byte_size(facts.remote_bytes)));
  if (!facts.steps.empty()) overview.notes.push_back(fmt::format("It holds {}.", counted(facts.steps.size(), "step")));
}

std::string run_phrase(size_t number, const model::ProfileFacts& facts, const model::Overview::TracedRun& run) {
  const std::string what = run.kernels.empty()
                               ? "no kernels"
                               : fmt::format("{}, led by {} with {} in {}", counted(run.kernels.size(), "kernel"),
                                             model::short_name(run.kernels[0].name), duration(run.kernels[0].total),
                                             counted(run.kernels[0].calls, "launch"));
  return fmt::format("Run {} ({}): {}.", number, facts.command.empty() ? file_name(facts.file) : facts.command, what);
}

}  // namespace

model::Overview profile_overview(ProfileSet set, void (*add_occupancy)(model::Recording&)) {
  model::Overview overview{.notes = reading_notes(set)};
  const size_t runs = set.runs.size();
  // The tables show the first run that has kernels.
  const auto with_kernels = std::ranges::find_if(
      set.runs, [](const model::ProfileRun& profile) { return !tally_kernels(profile.run).empty(); });
  const model::ProfileRun& first = with_kernels != set.runs.end() ? *with_kernels : set.runs[0];
  const model::ProfileFacts& facts = first.facts;
  model::SideSummary& summary = overview.sides.emplace_back(
      model::SideSummary{.command = facts.command.empty() ? std::string(file_name(facts.file)) : facts.command,
                         .span = static_cast<double>(first.run.span),
                         .format = facts.format,
                         .measure = measure_at(facts.depth, facts.timed && first.run.span > 0)});
  for (const model::Device& device : first.run.devices) {
    if (!device.name.empty()) summary.devices.push_back(device.name);
  }
  if (runs > 1) {
    const bool repeats =
        std::ranges::none_of(set.runs, [&](const auto& run) { return workload_difference(first, run).has_value(); });
    overview.notes.push_back(fmt::format("The table is of run {} of {}, which {}. --run N picks one.",
                                         &first - set.runs.data() + 1, runs,
                                         repeats ? "are repeats" : "differ in workload"));
  }
  describe_first_run(first, overview);

  for (size_t index = 0; index < runs; ++index) {
    model::ProfileRun& profile = set.runs[index];
    for (LaunchFailure& failure : profile_failures(profile)) {
      if (runs > 1) failure.finding.summary.insert(0, fmt::format("Run {}: ", index + 1));
      overview.findings.push_back(failure.finding);
    }
    model::Recording recording;
    model::Side& side = recording.sides.emplace_back(model::Side{.profile = profile.facts});
    model::Run& run = side.runs.emplace_back(std::move(profile.run));
    add_occupancy(recording);
    summary.spans.push_back(run.span);
    auto& traced = overview.runs.emplace_back(model::Overview::TracedRun{.pass = run.pass,
                                                                         .span = run.span,
                                                                         .kernels = kernel_totals(side, run),
                                                                         .calls = profile.facts.calls,
                                                                         .ranges = std::move(run.ranges)});
    std::erase_if(traced.kernels, [](const model::KernelTotal& kernel) { return kernel.name == model::kWholeGraph; });
    if (runs > 1) overview.notes.push_back(run_phrase(index + 1, profile.facts, traced));
  }
  if (facts.shows_kernels) overview.notes.push_back(limit_at(facts.depth));
  return overview;
}

}  // namespace cuwhy::explain
