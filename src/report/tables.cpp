#include "report/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/names.h"

namespace cuwhy::report {
namespace {

Table cut_to(Table table, size_t most) {
  if (const size_t rows = table.size() - 1; rows > most) {
    table.resize(most + 1);
    table.emplace_back(table[0].size())[0] = fmt::format("and {} more", rows - most);
  }
  return table;
}

Table kernel_totals(const std::vector<model::KernelTotal>& kernels) {
  Table table{{"kernel", "launches", "total", "each", "blocks x threads", "registers"}};
  for (const model::KernelTotal& kernel : kernels) {
    table.push_back(
        {model::short_name(kernel.name), with_commas(kernel.calls), duration(kernel.total),
         duration(static_cast<double>(kernel.total) / std::max<uint64_t>(kernel.calls, 1)),
         fmt::format("{:.0f} x {:.0f}", model::volume(kernel.shape.grid), model::volume(kernel.shape.block)),
         std::to_string(kernel.shape.registers)});
  }
  return table;
}

Table named_totals(const std::string& heading, const std::map<std::string, model::RangeTotal>& totals) {
  std::vector<std::pair<std::string, model::RangeTotal>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.time; });
  Table table{{heading, "count", "total"}};
  for (const auto& [name, total] : sorted) table.push_back({name, with_commas(total.count), duration(total.time)});
  return table;
}

template <class Field>
const Field* first_filled(const model::Overview& overview, size_t side, Field model::Overview::TracedRun::* field) {
  for (const auto& run : overview.runs) {
    if (run.side == side && !(run.*field).empty()) return &(run.*field);
  }
  return nullptr;
}

}  // namespace

Table kernel_changes(const model::Report& report, size_t most) {
  Table table{{"kernel", "launches", "before", "after", "code"}};
  for (const model::KernelRow& row : report.kernels) {
    const auto both = [&](auto text) {
      const std::string before = row.before ? text(*row.before) : "";
      const std::string after = row.after ? text(*row.after) : "";
      return before.empty() ? after : after.empty() || after == before ? before : before + " -> " + after;
    };
    const auto time = [](const auto& kernel) { return kernel ? duration(kernel->total) : "-"; };
    table.push_back({both([](const auto& kernel) { return model::short_name(kernel.name); }),
                     both([](const auto& kernel) { return with_commas(kernel.calls); }), time(row.before),
                     time(row.after), row.before && row.after ? row.code : ""});
  }
  return cut_to(table, most);
}

std::vector<Table> side_tables(const model::Overview& overview, size_t side, size_t most) {
  using Run = model::Overview::TracedRun;
  std::vector<Table> tables;
  if (const auto* kernels = first_filled(overview, side, &Run::kernels))
    tables.push_back(cut_to(kernel_totals(*kernels), most));
  const size_t fewer = most / 3 + 1;
  if (const auto* calls = first_filled(overview, side, &Run::calls))
    tables.push_back(cut_to(named_totals("CUDA call", *calls), fewer));
  if (const auto* ranges = first_filled(overview, side, &Run::ranges))
    tables.push_back(cut_to(named_totals("NVTX range", *ranges), fewer));
  return tables;
}

}  // namespace cuwhy::report
