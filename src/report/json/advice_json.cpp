// Scripts depend on these fields: add freely, but never rename or remove one.
#include <cmath>

#include "report/json/parts.h"
#include "report/render.h"
#include "report/wording/advice_text.h"

namespace cuwhy::report {
namespace {

using Fact = nlohmann::ordered_json;

Fact number_or_null(const std::optional<double>& value) { return value ? Fact(*value) : Fact(); }
Fact name_or_null(const std::string& name) { return name.empty() ? Fact() : Fact(name); }

Fact rate_json(const std::optional<model::Rate>& rate) {
  return rate ? Fact{{"achieved", rate->achieved}, {"peak", number_or_null(rate->peak)}} : Fact();
}

Fact advised_json(const model::Finding& finding) {
  Fact json = finding_json(finding);
  json["saving"] = {{"estimate", finding.saving->estimate},
                    {"low", number_or_null(finding.saving->low)},
                    {"high", number_or_null(finding.saving->high)},
                    {"time_ns", std::llround(finding.time)}};
  return json;
}

Fact place_json(const model::PlaceCost& cost, double whole) {
  constexpr std::array kKinds{"kernel", "to_device", "to_host", "on_device", "on_host", "to_peer", "memset"};
  return {{"location", location_json(cost.location)}, {"kind", kKinds.at(static_cast<size_t>(cost.kind))},
          {"kernel", name_or_null(cost.kernel)},      {"launches", cost.launches},
          {"time_ns", std::llround(cost.time)},       {"share", cost.time / whole}};
}

Fact standing_json(const model::KernelStanding& kernel, double whole) {
  return {{"name", kernel.name},
          {"location", location_json(kernel.location)},
          {"launches", kernel.launches},
          {"time_ns", std::llround(kernel.time)},
          {"share", kernel.time / whole},
          {"bytes_per_second", rate_json(kernel.bytes)},
          {"operations_per_second", rate_json(kernel.operations)},
          {"operation_type", name_or_null(kernel.operation_type)},
          {"limit", kernel.limit ? Fact{{"name", name_of(*kernel.limit)}, {"use", kernel.limit_use}} : Fact()},
          {"mechanism", name_or_null(mechanism_phrase(kernel))}};
}

}  // namespace

std::string to_json(const model::AdviceReport& report) {
  Fact findings = Fact::array(), places = Fact::array(), kernels = Fact::array();
  for (const model::Finding& finding : report.findings) findings.push_back(advised_json(finding));
  for (const model::PlaceCost& cost : report.places) places.push_back(place_json(cost, report.time));
  for (const model::KernelStanding& kernel : report.kernels) kernels.push_back(standing_json(kernel, report.time));
  const Fact program = side_json(report.side);
  return result_json({{"summary", advice_title(report)},
                      {"measure", report.side.step ? "step" : report.side.measure},
                      {"time_ns", std::llround(report.time)},
                      {"idle_ns", report.idle ? Fact(std::llround(*report.idle)) : Fact()},
                      {"step", program["step"]},
                      {"program", program},
                      {"findings", findings},
                      {"places", places},
                      {"kernels", kernels}},
                     report.notes);
}

}  // namespace cuwhy::report
