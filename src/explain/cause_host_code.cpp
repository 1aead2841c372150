// host.cpu and host.fallback: the GPU waits for the program's own code.
#include <fmt/core.h>

#include "explain/causes.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

void add_host_place(const HostCodeChange& code, model::Finding& finding) {
  const std::string verb = code.blocked ? "waits" : "computes";
  if (!code.frames.empty()) {
    name_place(fmt::format("Samples: {}{} in", time_change(code.time_before, code.time_after),
                           code.inside.empty() ? "" : fmt::format(", as it {} in {},", verb, code.inside)),
               code.frames, finding);
  } else if (!code.inside.empty()) {
    finding.details.push_back(fmt::format("The thread mostly {} in {}.", verb, code.inside));
  }
}

}  // namespace

void explain_fallback(const Comparison& comparison, Shares& shares, Findings& findings) {
  std::vector<const KernelView*> kernels;
  for (const KernelGroup& group : comparison.groups) {
    if (comparison.moved_to_host(group)) kernels.push_back(&group.costliest());
  }
  if (kernels.empty()) return;
  const double direction = comparison.host_code.excess;
  model::Finding finding{.cause = "host.fallback", .time = take(shares.host[{Doing::code}]) + take(shares.idle)};
  take_groups(comparison, shares, finding, [&](const KernelGroup& group) { return comparison.moved_to_host(group); });
  finding.kernel = kernels[0]->name;
  finding.summary = fmt::format("The work of {} moved from the {}", names_of(kernels),
                                direction > 0 ? "GPU to the CPU" : "CPU to the GPU");
  add_host_place(comparison.host_code, finding);

  std::array<double, 2> bytes{};
  for (const model::OpKind kind : {model::OpKind::to_host, model::OpKind::to_device}) {
    finding.time +=
        take_if_along(shares.copies[kind], direction) + take_if_along(shares.host[{Doing::copy, kind}], direction);
    for (const size_t side : {kBefore, kAfter}) bytes[side] += comparison.side(side).copy(kind).cost.bytes;
  }
  finding.time +=
      take_if_along(shares.host[{Doing::wait}], direction) + take_if_along(shares.host[{Doing::launch}], -direction);
  if (spread(bytes[kBefore], bytes[kAfter]) >= kOtherCount) {
    finding.details.push_back(fmt::format("Copied between them: {}.", size_change(bytes[kBefore], bytes[kAfter])));
  } else {
    finding.evidence = model::Evidence::suspected;  // a kernel went and host time came, but no data is seen to follow
  }
  finding.next = "find why this step does not use the GPU, such as a tensor or buffer on the wrong device.";
  findings.push_back(finding);
}

void explain_host_code(const Comparison& comparison, Shares& shares, Findings& findings) {
  const HostCodeChange& code = comparison.host_code;
  const HostCost before = comparison.before.host[{Doing::code}];
  const HostCost after = comparison.after.host[{Doing::code}];
  model::Finding finding{.cause = "host.cpu", .time = take(shares.host[{Doing::code}])};
  // A change within one run's noise is still the best lead for idle time that nothing else claims.
  const double unclaimed = agreed(shares.idle, 2 * agreed(code.excess, after.exposed - before.exposed));
  finding.time += unclaimed;
  shares.idle -= unclaimed;
  if (!code.clear) finding.evidence = model::Evidence::suspected;

  const bool named =
      code.clear && !code.frames.empty() && !code.frames[0]->function.empty() && code.frames[0]->function != "<module>";
  finding.summary = fmt::format("The GPU waits {} for host code{}", finding.time > 0 ? "longer" : "less",
                                named ? " in " + model::short_name(code.frames[0]->function) : "");
  finding.details = {
      fmt::format("Host time between CUDA calls: {}, with tracing on.", time_change(before.time, after.time))};
  if (code.clear) add_host_place(code, finding);
  finding.next = !code.clear    ? "compare both sides with a CPU profiler, such as perf or py-spy."
                 : code.blocked ? "prefetch on another thread or process, so that the GPU has work meanwhile."
                                : "speed that code up, or run it while the GPU works.";
  findings.push_back(finding);
}

}  // namespace cuwhy::explain
