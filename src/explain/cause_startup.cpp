// startup.*: compiling and loading code while the program runs.
#include <fmt/core.h>

#include "explain/causes.h"

namespace cuwhy::explain {
namespace {

// Names the host code behind sampled compiling or loading, if samples show most of it. Returns whether they do.
bool name_sampled_place(const SideView& side, Doing doing, model::Finding& finding) {
  const auto samples = side.host.startup_samples.find(doing);
  if (samples == side.host.startup_samples.end()) return false;
  double total = 0;
  for (const auto& [stack, time] : samples->second) total += time;
  if (total < side.host[{doing}].time / 2) return false;
  const uint32_t stack =
      std::ranges::max_element(samples->second, {}, [](const auto& entry) { return entry.second; })->first;
  const std::string_view library = side.callers.library(stack);
  name_place(fmt::format("It happens on the host{}, in", library.empty() ? "" : fmt::format(", through {}", library)),
             side.callers.own_frames(stack), finding);
  return true;
}

void describe_driver_compiles(const SideView& side, model::Finding& finding) {
  const auto count = [&](model::PhaseKind kind) {
    return std::ranges::count(side.detail->phases, kind, &model::Phase::kind);
  };
  const auto cache = side.detail->settings.find("CUDA_CACHE_DISABLE");
  const bool cache_off = cache != side.detail->settings.end() && cache->second != "0";
  if (count(model::PhaseKind::compile) == 0) {
    finding.details.emplace_back("The driver fetches compiled PTX from its cache on disk.");
  } else {
    finding.details.push_back(fmt::format("The driver compiles {} from PTX at every start: its cache {}.",
                                          counted(count(model::PhaseKind::compile), "module"),
                                          cache_off ? "is off (CUDA_CACHE_DISABLE)" : "does not keep the result"));
  }
  const model::Device* device = side.device();
  finding.next = device == nullptr ? "build machine code for this GPU."
                                   : fmt::format("build machine code for this GPU, with -arch=sm_{}{}.", device->major,
                                                 device->minor);
}

}  // namespace

void explain_startup(const Comparison& comparison, Shares& shares, Findings& findings) {
  const auto change = [&](Doing doing) {
    return time_change(comparison.before.host[{doing}].time, comparison.after.host[{doing}].time);
  };
  if (model::Finding finding{.cause = "startup.jit", .time = take(shares.host[{Doing::compile}])}; finding.time != 0) {
    // What was compiled has to be loaded.
    double& loading = shares.host[{Doing::module_load}];
    if (std::abs(loading) < std::abs(finding.time)) finding.time += take_if_along(loading, finding.time);
    finding.summary = fmt::format("Kernels are compiled while the program runs: {}", change(Doing::compile));
    finding.next = "compile each kernel once and keep it, in memory or in a cache on disk.";
    const SideView& side = comparison.dearer(finding.time);
    if (!name_sampled_place(side, Doing::compile, finding)) describe_driver_compiles(side, finding);
    findings.push_back(finding);
  }
  if (model::Finding finding{.cause = "startup.module-load", .time = take(shares.host[{Doing::module_load}])};
      finding.time != 0) {
    finding.summary =
        fmt::format("Loading code takes {} time: {}", finding.time > 0 ? "more" : "less", change(Doing::module_load));
    finding.next = "load each module once, and only the modules that are needed.";
    if (!name_sampled_place(comparison.dearer(finding.time), Doing::module_load, finding)) {
      name_caller(comparison, {{Doing::module_load}}, finding);
    }
    findings.push_back(finding);
  }
}

}  // namespace cuwhy::explain
