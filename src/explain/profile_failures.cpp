// Failed launches in a profile. A trace has the error code but not the kernel, which never reached the GPU: only the
// other side can tell which it was.
#include <fmt/core.h>

#include "explain/profile_parts.h"
#include "model/api.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

bool shows_failure(const model::Site& site) {
  const model::CallKind kind = model::kind_of_call(site.api);
  return model::is_fault(site.result) ||
         (site.result != 0 && (kind == model::CallKind::launch || kind == model::CallKind::graph_launch));
}

// The kernels that `run` launches less often than `other` does; of those, only the absent ones if there are any.
std::vector<std::string> kernels_short_of(const model::Run& run, const model::Run& other) {
  std::map<std::string, double> counts;
  for (const auto& [name, kernel] : tally_kernels(run)) counts[model::base_name(name)] += kernel.count;
  std::vector<std::string> absent;
  std::vector<std::string> fewer;
  for (const auto& [name, kernel] : tally_kernels(other)) {
    const double count = counts[model::base_name(name)];
    if (count < kernel.count) (count == 0 ? absent : fewer).push_back(name);
  }
  return absent.empty() ? fewer : absent;
}

void name_from_other_side(const std::vector<std::string>& suspects, size_t side, model::Finding& finding) {
  std::vector<std::string> names;
  names.reserve(suspects.size());
  for (const std::string& name : suspects) names.push_back(model::short_name(name));
  finding.details.push_back(fmt::format("The profile does not name the kernel, but the {} side runs {} more often.",
                                        side_name(1 - side), listed(names)));
  if (suspects.size() != 1) return;
  finding.kernel = suspects[0];
  finding.summary += fmt::format(", so {} misses work", names[0]);
}

}  // namespace

std::vector<LaunchFailure> profile_failures(const model::ProfileRun& profile) {
  std::vector<LaunchFailure> failures;
  if (std::ranges::any_of(profile.run.sites, shows_failure)) {
    const model::Side side{.runs = {profile.run, {.span = profile.run.span}}};
    failures = launch_failures(SideView(side));
  }
  for (LaunchFailure& failure : failures) {
    std::erase_if(failure.finding.details, [](const std::string& text) { return contains(text, "exits with status"); });
    if (failure.kernel.empty() && !failure.fault) {
      failure.finding.summary =
          fmt::format("{} {} refused", counted(whole(failure.count), "launch"), failure.count == 1 ? "is" : "are");
    }
  }
  for (const model::ProfileError& error : profile.facts.errors) {
    if (!error.launch || !failures.empty()) continue;
    const std::string kernel = model::demangle(error.kernel);
    failures.push_back({.finding = {.cause = "work.failed-launch",
                                    .summary = (kernel.empty() ? "a launch" : model::short_name(kernel)) + " fails",
                                    .details = {"The profiler reports: " + error.message},
                                    .next = "`cuwhy record` gives the error code, and the line that launches it."},
                        .kernel = kernel,
                        .count = 1,
                        .fault = true});
    if (!kernel.empty()) failures.back().finding.kernel = kernel;
  }
  return failures;
}

void judge_failures(ProfileSides& sides, Levelled& levelled) {
  for (const size_t side : {kAfter, kBefore}) {
    const model::ProfileRun& other = sides[1 - side].runs[0];
    for (const model::ProfileRun& profile : sides[side].runs) {
      const std::vector<LaunchFailure> failures = profile_failures(profile);
      for (LaunchFailure failure : failures) {
        const std::vector<std::string> suspects = kernels_short_of(profile.run, other.run);
        // If the other side lacks the kernel too, the two still did the same.
        if (!failure.fault && suspects.empty()) {
          levelled.notes.push_back(
              fmt::format("On the {} side, {}, but no kernel runs less often than on the other. {}", side_name(side),
                          failure.finding.summary, failure.finding.details[0]));
          continue;
        }
        if (!failure.fault && failure.kernel.empty()) name_from_other_side(suspects, side, failure.finding);
        failure.finding.summary.insert(0, side == kAfter ? "After: " : "Before: ");
        levelled.crashed = levelled.crashed || failure.fault;
        levelled.failures.push_back(failure.finding);
      }
      if (!failures.empty()) break;  // its repeats would say the same
    }
  }
  for (ProfileSet& set : sides) {
    for (model::ProfileRun& profile : set.runs) {
      for (model::Site& site : profile.run.sites) site.result = shows_failure(site) ? 0 : site.result;
      if (!profile.facts.errors.empty()) profile.run.exit_status = 1;
    }
  }
}

}  // namespace cuwhy::explain
