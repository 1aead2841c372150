#include "report/wording/replay_tables.h"

#include <fmt/core.h>

#include <cmath>

#include <bit>
#include "base/text.h"
#include "report/wording/sentences.h"

namespace cuwhy::report {
namespace {

std::string counter_amount(double value, std::string_view unit) {
  if (unit == "bytes") return byte_size(value);
  if (unit == "percent") return fmt::format("{:.0f}%", value);
  return value < 100 && value != std::round(value) ? three_digits(value)
                                                   : with_commas(std::llround(std::max(value, 0.0)));
}

std::string spread_phrase(const model::Counter& counter) {
  const double percent = counter.value > 0 ? 50 * (counter.high - counter.low) / counter.value : 0;
  return percent < 0.05 ? "" : fmt::format(" +-{:.{}f}%", percent, percent < 10 ? 1 : 0);
}

}  // namespace

std::string replay_label(const model::ReplayRow& row) {
  if (row.label) return clause(*row.label);
  std::vector<std::string> factors;
  for (model::Swap rest = row.taken; rest != 0; rest &= rest - 1)
    factors.push_back(clause(state(model::Detail::factor, std::countr_zero(rest))));
  const std::string taken = listed(factors, factors.size());
  if (!row.side) return factors.empty() ? "as captured" : "with other " + taken;
  constexpr std::array kNames{"before", "after"};
  return factors.empty()
             ? fmt::format("{}, replayed as captured", kNames.at(*row.side))
             : fmt::format("{}, with the {} side's {}", kNames.at(*row.side), kNames.at(1 - *row.side), taken);
}

std::string output_phrase(const model::ReplayRow& row) {
  constexpr std::array kOutputs{"identical", "rounding", "reordered", "different", "partly unwritten", "", ""};
  if (row.label && row.output == model::ReplayRow::Output::identical) return "same results";
  return row.output == model::ReplayRow::Output::failed ? row.failure : kOutputs.at(static_cast<size_t>(row.output));
}

Table replay_table(const std::vector<model::ReplayRow>& rows, bool everything) {
  Table table{{!rows.empty() && rows[0].label ? "in the program" : "replay", "time", "output"}};
  for (const model::ReplayRow& row : rows) {
    if (!everything && !row.decisive) continue;
    table.push_back({replay_label(row),
                     row.time ? duration(row.time->value) + (everything ? spread_phrase(*row.time) : "") : "failed",
                     output_phrase(row)});
  }
  return table;
}

Table counter_table(const std::vector<model::CounterRow>& rows) {
  Table table{{"counter", "kind"}};
  if (rows.empty()) return table;
  for (size_t i = 0; i < rows[0].values.size(); ++i)
    table[0].insert(table[0].end(), {rows[0].values.size() == 1 ? "measured" : i == 0 ? "before" : "after", "ideal"});
  for (const model::CounterRow& row : rows) {
    auto& cells = table.emplace_back(std::vector{row.name, row.kind});
    for (const auto& [measured, ideal] : row.values)
      cells.insert(cells.end(), {counter_amount(measured.value, row.unit) + spread_phrase(measured),
                                 ideal ? counter_amount(*ideal, row.unit) : ""});
  }
  return table;
}

Table buffer_table(const model::CapsuleReport& report, size_t most) {
  Table table{{"buffer", "size", "place", "changed"}};
  for (size_t i = 0; i < std::min(most, report.buffers.size()); ++i) {
    const model::CapsuleReport::Buffer& buffer = report.buffers[i];
    table.push_back({fmt::format("{}. {}", i + 1, buffer.name), byte_size(buffer.bytes), buffer.place,
                     buffer.written ? "yes" : "no"});
  }
  if (report.buffers.size() > most)
    table.push_back({fmt::format("and {} more", report.buffers.size() - most), "", "", ""});
  return table;
}

std::string launch_phrase(const model::CapsuleReport& report) {
  const model::Shape& shape = report.shape;
  return fmt::format("Launch {} on {}: {} blocks of {} threads{}, {} registers.", report.launch, report.device,
                     extents_phrase(shape.grid), extents_phrase(shape.block),
                     model::volume(shape.cluster) > 1 ? " in clusters of " + extents_phrase(shape.cluster) : "",
                     shape.registers);
}

}  // namespace cuwhy::report
