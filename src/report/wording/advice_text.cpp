#include "report/wording/advice_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/names.h"
#include "model/topics/savings.h"
#include "report/wording/findings.h"
#include "report/wording/phrases.h"
#include "report/wording/sentences.h"

namespace cuwhy::report {
namespace {

std::string launches_phrase(double launches) {
  constexpr double kMany = 100, kWhole = 0.005;
  return launches >= kMany || std::abs(launches - std::round(launches)) < kWhole ? with_commas(std::llround(launches))
                                                                                 : fmt::format("{:.3g}", launches);
}

std::string place_label(const model::PlaceCost& cost) {
  std::string what =
      cost.kernel.empty() ? clause(state(model::Detail::copies, cost.kind)) : model::short_name(cost.kernel);
  if (!cost.location) return what;
  model::Location place = *cost.location;
  if (place.operation.empty()) return fmt::format("{}: {}", place_phrase(place), what);
  // The row must fit a line, and the operator matters most.
  if (place.frame.line != 0) place.frame.function.clear();
  place.layer.clear();
  place.layers = 0;
  return place_phrase(place);
}

std::string rate_phrase(const std::optional<model::Rate>& rate, std::string_view unit) {
  if (!rate) return "";
  const bool tera = rate->achieved >= 1e12;
  return fmt::format("{} {}{}{}", three_digits(rate->achieved / (tera ? 1e12 : 1e9)), tera ? 'T' : 'G', unit,
                     rate->peak ? fmt::format(" ({:.0f}%)", 100 * rate->achieved / *rate->peak) : "");
}

}  // namespace

std::string advice_title(const model::AdviceReport& report) {
  if (!report.findings.empty()) return counted(report.findings.size(), "change") + " to make";
  if (!report.side.format.empty()) return "Found nothing to gain in what the file shows";
  const auto lacks_counters = [](const model::Statement& note) {
    return note.is(model::SavingFact::no_counters_taken) || note.is(model::SavingFact::not_replayed) ||
           note.is(model::Note::no_counters);
  };
  return std::ranges::any_of(report.notes, lacks_counters) ? "Found nothing to gain outside the kernels"
                                                           : "Found nothing to gain";
}

std::string pace_phrase(const model::AdviceReport& report) {
  const std::string time = report.side.step ? duration(report.time) + " per step"
                                            : fmt::format("{} {}", report.side.measure, duration(report.time));
  return report.idle ? fmt::format("{}, with the GPU idle for {} of it", time, share_phrase(*report.idle / report.time))
                     : time;
}

std::string mechanism_phrase(const model::KernelStanding& kernel) {
  return kernel.mechanism ? clause(*kernel.mechanism, {kernel.name}) : "";
}

Table place_table(const model::AdviceReport& report, size_t most) {
  Table table{
      {report.side.step ? "where the time of a step goes" : "where the time goes", "launches", "time", "share"}};
  const auto add = [&](std::string label, std::string launches, double time) {
    table.push_back({std::move(label), std::move(launches), duration(time), share_phrase(time / report.time)});
  };
  if (report.places.size() - 1 <= most) most = report.places.size();
  model::PlaceCost rest;
  for (const model::PlaceCost& cost : report.places) {
    if (table.size() <= most) {
      add(place_label(cost), launches_phrase(cost.launches), cost.time);
    } else {
      rest.launches += cost.launches;
      rest.time += cost.time;
    }
  }
  if (report.places.size() > most)
    add(fmt::format("{} more", report.places.size() - most), launches_phrase(rest.launches), rest.time);
  if (report.idle) add("GPU idle", "", *report.idle);
  return table;
}

Table standing_table(const model::AdviceReport& report, size_t most) {
  Table table{{"kernel", "time", "DRAM (% of peak)", "FLOP/s (% of peak)", "bottleneck (% of peak)"}};
  for (const model::KernelStanding& kernel : report.kernels) {
    if (table.size() > most || (!kernel.limit && !kernel.bytes && !kernel.operations)) continue;
    table.push_back({model::short_name(kernel.name), duration(kernel.time), rate_phrase(kernel.bytes, "B/s"),
                     rate_phrase(kernel.operations, "FLOP/s"),
                     kernel.limit ? fmt::format("{} {:.0f}%", name_of(*kernel.limit), 100 * kernel.limit_use) : ""});
  }
  return table;
}

}  // namespace cuwhy::report
