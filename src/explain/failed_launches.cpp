// Failures are known by their error codes alone. A launch with no record on the GPU may only have lost its record.
#include <fmt/core.h>

#include "explain/work.h"
#include "model/api.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

bool is_launch(const model::Site& site) {
  const model::CallKind kind = model::kind_of_call(site.api);
  return kind == model::CallKind::launch || kind == model::CallKind::graph_launch;
}

std::string launched_name(const model::Site& site) {
  if (!site.kernel.empty()) return model::short_name(model::demangle(site.kernel));
  return model::kind_of_call(site.api) == model::CallKind::graph_launch ? "a graph" : "a kernel";
}

std::string advice_for(int32_t error) {
  switch (error) {
    case 1:
    case 9:
      return "check its grid, block and shared memory against the GPU's limits, and call cudaGetLastError after each "
             "launch.";
    case 98:
    case 209:
    case 222: return "compile for this GPU with -arch, and call cudaGetLastError after each launch.";
    case 701:
      return "use smaller blocks or fewer registers (__launch_bounds__), and call cudaGetLastError after each launch.";
    default: return "call cudaGetLastError after each launch.";
  }
}

// The first call that returns a fault is seldom the launch that caused it, unless launches were made to wait.
LaunchFailure describe_fault(const SideView& side, size_t first) {
  const model::Run& run = *side.detail;
  const model::Site& noticed = run.sites[run.calls[first].site];
  const auto blocking = run.settings.find("CUDA_LAUNCH_BLOCKING");
  std::vector<const model::Site*> suspects;
  if ((run.serialized || (blocking != run.settings.end() && blocking->second == "1")) && is_launch(noticed)) {
    suspects.push_back(&noticed);
  } else {
    std::set<std::string> seen;
    for (size_t i = first; i-- > 0;) {
      const model::Site& site = run.sites[run.calls[i].site];
      if (site.api == "cudaDeviceSynchronize" || site.api == "cuCtxSynchronize") break;
      if (is_launch(site) && site.result == 0 && seen.insert(site.kernel).second) suspects.push_back(&site);
    }
  }
  LaunchFailure failure{
      .finding = {.cause = "work.failed-launch", .next = "run it under compute-sanitizer to find the line."},
      .count = 1,
      .fault = true};
  model::Finding& finding = failure.finding;
  finding.summary = fmt::format("{} faults: {}", suspects.size() == 1 ? launched_name(*suspects[0]) : "a kernel",
                                model::describe_error(noticed.result));
  if (suspects.size() == 1) {
    failure.kernel = model::demangle(suspects[0]->kernel);
    name_place("It is launched in", side.callers.own_frames(suspects[0]->stack), finding);
  } else if (!suspects.empty()) {
    std::vector<std::string> names;
    names.reserve(suspects.size());
    for (const model::Site* suspect : suspects) names.push_back(launched_name(*suspect));
    finding.details.push_back(fmt::format("It is one of {}.", listed(names, 4)));
  }
  finding.details.emplace_back(run.exit_status == 0
                                   ? "No GPU work runs after it, yet the program exits with status 0."
                                   : fmt::format("The program exits with status {}.", run.exit_status));
  return failure;
}

}  // namespace

std::vector<LaunchFailure> launch_failures(const SideView& side) {
  if (side.detail == nullptr) return {};
  const model::Run& run = *side.detail;
  if (std::ranges::all_of(run.sites, [](const model::Site& site) {
        return site.result == 0 || !(is_launch(site) || model::is_fault(site.result));
      }))
    return {};
  struct Tally {
    double failed = 0, made = 0;
    const model::Site* site = nullptr;  // of the first failure
    bool recovered = false;
  };
  std::map<std::string, Tally> tallies;
  std::vector<Tally*> by_site;
  by_site.reserve(run.sites.size());
  for (const model::Site& site : run.sites) {
    by_site.push_back(is_launch(site) ? &tallies[site.kernel.empty() ? " " + site.api : site.kernel] : nullptr);
  }
  std::vector<LaunchFailure> failures;
  for (size_t next = 0; const model::Call& call : run.calls) {
    const size_t index = next++;
    const model::Site& site = run.sites[call.site];
    if (model::is_fault(site.result)) {
      if (failures.empty()) failures.push_back(describe_fault(side, index));
      continue;  // every later call repeats the code
    }
    Tally* tally = by_site[call.site];
    if (tally == nullptr) continue;
    ++tally->made;
    tally->recovered = site.result == 0;
    if (site.result != 0 && tally->failed++ == 0) tally->site = &site;
  }
  for (const auto& [symbol, tally] : tallies) {
    if (tally.site == nullptr) continue;
    const model::Site& site = *tally.site;
    LaunchFailure& failure =
        failures.emplace_back(LaunchFailure{.finding = {.cause = "work.failed-launch", .next = advice_for(site.result)},
                                            .kernel = model::demangle(site.kernel),
                                            .count = tally.failed,
                                            .recovered = tally.recovered});
    failure.finding.summary =
        tally.failed == tally.made
            ? fmt::format("{} never runs: its {} refused", launched_name(site),
                          tally.made == 1 ? "launch is" : with_commas(whole(tally.made)) + " launches are")
            : fmt::format("{} of the {} of {} {} refused", with_commas(whole(tally.failed)),
                          counted(whole(tally.made), "launch"), launched_name(site), tally.failed == 1 ? "is" : "are");
    failure.finding.details.push_back(fmt::format("{} returns {}.", site.api, model::describe_error(site.result)));
    name_place("It is launched in", side.callers.own_frames(site.stack), failure.finding);
  }
  for (LaunchFailure& failure : failures) {
    if (!failure.kernel.empty()) failure.finding.kernel = failure.kernel;
  }
  std::ranges::stable_sort(failures, std::greater(),
                           [](const LaunchFailure& failure) { return std::pair(failure.fault, failure.count); });
  return failures;
}

}  // namespace cuwhy::explain
