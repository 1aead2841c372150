#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "model/names.h"
#include "report/render.h"
#include "report/terminal/screen.h"
#include "report/wording/advice_text.h"
#include "report/wording/code_text.h"
#include "report/wording/findings.h"
#include "report/wording/phrases.h"
#include "report/wording/replay_tables.h"
#include "report/wording/sentences.h"
#include "report/wording/tables.h"

namespace cuwhy::report {
namespace {

constexpr size_t kScreenLines = 24;

// How much of a report is shown. The first that fits the screen is used, or else the last.
struct Extent {
  size_t findings, detailed, notes, kernels;
  bool experiments = true;
};
constexpr Extent kEverything{SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};
constexpr std::array kExtents{Extent{9, 9, 9, 4},        Extent{9, 9, 9, 0},        Extent{6, 3, 4, 0},
                              Extent{5, 2, 3, 0},        Extent{5, 2, 3, 0, false}, Extent{4, 1, 2, 0},
                              Extent{3, 1, 1, 0, false}, Extent{2, 1, 0, 0, false}};

Ink ink_of(model::Verdict verdict) {
  using enum model::Verdict;
  return verdict == same || verdict == faster ? Ink::green : verdict == inconclusive ? Ink::yellow : Ink::red;
}

// Indented beneath its finding. A short report leaves out the heading, and the output where it is as it should be.
void add_evidence(Screen& screen, Table table, bool everything) {
  if (table.size() < 2) return;
  for (auto& row : table) row[0].insert(0, "     ");
  if (everything) return screen.table(table);
  const auto width = std::ranges::max(table, {}, [](const auto& row) { return row[0].size(); })[0].size();
  for (const auto& row : std::span(table).subspan(1)) {
    const bool expected = row[2].empty() || row[2] == "identical" || row[2] == "same results" || row[2] == "rounding" ||
                          row[2] == "reordered";
    screen.line(fmt::format("{:<{}} {:>9}{}", row[0], width, row[1],
                            expected                ? ""
                            : row[2] == "different" ? "  (different output)"
                                                    : "  (" + row[2] + ")"));
  }
}

void add_finding(Screen& screen, const std::string& lead, const model::Finding& finding, bool detailed,
                 const Extent& extent) {
  constexpr size_t kFewLocations = 2;
  const bool everything = extent.findings == SIZE_MAX;
  screen.paragraph(lead, summary_of(finding), Ink::bold,
                   fmt::format("{:>5}  {:<9}", size_phrase(finding), name_of(finding.evidence)));
  if (!detailed) return;
  for (size_t i = 0; i < finding.locations.size() && (everything || i < kFewLocations); ++i) {
    if (everything || i == 0 || finding.locations[i].frame.line != 0)
      screen.paragraph("   ", location_phrase(finding.locations[i]));
  }
  for (const std::string& detail : details_of(finding)) screen.paragraph("   ", detail);
  if (extent.experiments) add_evidence(screen, replay_table(finding.experiments, everything), everything);
  if (everything) add_evidence(screen, counter_table(finding.counters), true);
  const std::string advice = advice_of(finding);
  screen.paragraph("   ", fmt::format("{}[{}]", advice.empty() ? "" : "Next: " + advice + " ", name_of(finding.cause)));
}

void add_findings(Screen& screen, const std::vector<model::Finding>& findings, const Extent& extent) {
  for (size_t i = 0; i < std::min(findings.size(), extent.findings); ++i) {
    if (i <= extent.detailed) screen.blank();
    add_finding(screen, fmt::format("{}. ", i + 1), findings[i], i < extent.detailed, extent);
  }
}

// Beside findings, a short report gives each only a line.
void add_observations(Screen& screen, const model::Report& report, const Extent& extent) {
  const bool alone = report.findings.empty();
  const size_t shown = std::min(report.observations.size(), alone ? extent.findings : extent.notes);
  if (shown == 0) return;
  screen.blank();
  screen.paragraph("", observations_title(report), Ink::dim);
  for (size_t i = 0; i < shown; ++i)
    add_finding(screen, "-  ", report.observations[i], (alone && i < extent.detailed) || extent.findings == SIZE_MAX,
                extent);
}

void add_notes(Screen& screen, const model::Statements& notes, const std::vector<model::Finding>& all,
               const Extent& extent) {
  const size_t findings = all.size();
  std::vector<std::string> hidden;
  if (findings > extent.findings) hidden.push_back(counted(findings - extent.findings, "more finding"));
  if (notes.size() > extent.notes) hidden.push_back(counted(notes.size() - extent.notes, "more note"));
  if (!extent.experiments && hidden.empty()) hidden.emplace_back("the experiments");
  if (findings > extent.detailed && hidden.empty()) hidden.emplace_back("every finding's details");
  std::string hints = hidden.empty() ? "" : fmt::format("--all shows {}.", listed(hidden));
  if (!all.empty()) hints += fmt::format("{}See `cuwhy manual {}`.", hints.empty() ? "" : " ", name_of(all[0].cause));
  if (!notes.empty() || !hints.empty()) screen.blank();
  for (size_t i = 0; i < std::min(notes.size(), extent.notes); ++i) screen.paragraph("Note: ", sentence(notes[i]));
  if (!hints.empty()) screen.paragraph("", hints, Ink::dim);
}

void add_table(Screen& screen, const Table& table) {
  if (table.size() < 2) return;
  screen.blank();
  screen.table(table);
}

void add_code(Screen& screen, const std::vector<CodeSection>& sections) {
  for (const CodeSection& section : sections) {
    screen.blank();
    screen.paragraph("", section.title, Ink::bold);
    for (const std::string& region : section.regions) screen.paragraph("  ", region);
    for (const std::string& line : section.sass)
      screen.line(line, line[0] == '-' ? Ink::red : line[0] == '+' ? Ink::green : Ink::plain);
  }
}

Screen report_screen(const model::Report& report, const Terminal& terminal, const Extent& extent) {
  Screen screen(terminal);
  const std::string title = verdict_title(report.verdict);
  if (report.timed) {
    screen.paragraph("", fmt::format("{}  {}   {}", title, ratio_phrase(report), span_phrase(report)),
                     ink_of(report.verdict));
    screen.paragraph("", sentence(report.work_summary), Ink::plain, process_phrase(report));
    if (const std::string steps = step_phrase(report); !steps.empty()) screen.paragraph("", steps, Ink::dim);
  } else {
    screen.paragraph("", fmt::format("{}  {}", title, static_phrase(report)), ink_of(report.verdict));
    screen.paragraph("", sentence(report.work_summary));
  }
  add_findings(screen, report.findings, extent);
  if (report.unexplained) {
    screen.blank();
    screen.paragraph("   ", "Unexplained", Ink::plain,
                     fmt::format("{:>5}  {:<9}", share_phrase(report.unexplained), ""));
  }
  add_observations(screen, report, extent);
  // For binaries the list is the answer, so it keeps its place.
  const size_t rows =
      report.timed ? extent.kernels : std::max<size_t>(extent.kernels, report.findings.empty() ? 12 : 4);
  if (rows > 0) add_table(screen, operator_changes(report, rows));
  if (rows > 0 && (report.operators.empty() || terminal.everything)) add_table(screen, kernel_changes(report, rows));
  if (terminal.everything) {
    add_table(screen, rank_table(report.ranks, rows));
    add_table(screen, collective_table(report.collectives, rows));
    add_code(screen, code_sections(report));
  }
  add_notes(screen, report.notes, report.findings, extent);
  return screen;
}

Screen advice_screen(const model::AdviceReport& report, const Terminal& terminal, const Extent& extent) {
  Screen screen(terminal);
  screen.paragraph("", fmt::format("{}   {}", advice_title(report), pace_phrase(report)),
                   report.findings.empty() ? Ink::green : Ink::bold);
  if (terminal.everything) screen.paragraph("", side_phrase(report.side), Ink::dim);
  add_findings(screen, report.findings, extent);
  add_table(screen, place_table(report, extent.kernels));
  add_table(screen, standing_table(report, extent.kernels));
  for (const model::KernelStanding& kernel : report.kernels) {
    if (!terminal.everything || !kernel.mechanism) continue;
    const std::string name = model::short_name(kernel.name), why = mechanism_phrase(kernel);
    if (!why.starts_with(name))
      screen.paragraph("  ", fmt::format("{}: {}.", name, why), Ink::dim);  // else a finding has it
  }
  add_notes(screen, report.notes, report.findings, extent);
  return screen;
}

}  // namespace

std::string to_terminal(const model::Report& report, const Terminal& terminal) {
  if (terminal.everything) return report_screen(report, terminal, kEverything).text();
  const auto fits = [&](const Extent& extent) {
    return report_screen(report, terminal, extent).height() <= kScreenLines;
  };
  return report_screen(report, terminal, *std::find_if(kExtents.begin(), kExtents.end() - 1, fits)).text();
}

// Its tables are part of the answer, so it gets half a screen more.
std::string to_terminal(const model::AdviceReport& report, const Terminal& terminal) {
  if (terminal.everything) return advice_screen(report, terminal, kEverything).text();
  constexpr std::array kAdviceExtents{Extent{9, 9, 9, 8}, Extent{9, 9, 4, 4}, Extent{6, 3, 3, 3}, Extent{6, 2, 2, 3},
                                      Extent{5, 1, 2, 3}};
  const auto fits = [&](const Extent& extent) {
    return advice_screen(report, terminal, extent).height() <= kScreenLines * 3 / 2;
  };
  return advice_screen(report, terminal, *std::find_if(kAdviceExtents.begin(), kAdviceExtents.end() - 1, fits)).text();
}

std::string to_terminal(const model::Overview& overview, const Terminal& terminal) {
  Screen screen(terminal);
  for (size_t side = 0; side < overview.sides.size(); ++side) {
    if (side > 0) screen.blank();
    const std::string_view lead = overview.sides.size() == 1 ? "" : side == 0 ? "before: " : "after: ";
    if (!lead.empty() || !overview.sides[side].command.empty())
      screen.paragraph(lead, overview.sides[side].command, Ink::bold);
    screen.paragraph("", side_phrase(overview.sides[side]));
    for (const Table& table : side_tables(overview, side, terminal.everything ? SIZE_MAX : 8 / overview.sides.size())) {
      add_table(screen, table);
    }
  }
  Extent extent = terminal.everything ? kEverything : kExtents[2];
  if (!overview.sides[0].format.empty()) extent.notes = std::max<size_t>(extent.notes, 16);  // they list its runs
  add_findings(screen, overview.findings, extent);
  add_notes(screen, overview.notes, overview.findings, extent);
  return screen.text();
}

std::string to_terminal(const model::BinaryOverview& overview, const Terminal& terminal) {
  Screen screen(terminal);
  screen.paragraph("", overview.name, Ink::bold);
  screen.paragraph("", binary_phrase(overview));
  add_table(screen, binary_kernels(overview, terminal.everything ? SIZE_MAX : 12));
  add_code(screen, code_sections(overview));
  add_findings(screen, overview.findings, kEverything);
  add_notes(screen, overview.notes, overview.findings, kEverything);
  return screen.text();
}

std::string to_terminal(const model::CapsuleReport& report, const Terminal& terminal) {
  Screen screen(terminal);
  screen.paragraph("", model::short_name(report.name), Ink::bold);
  screen.paragraph("", launch_phrase(report));
  add_table(screen, buffer_table(report, terminal.everything ? SIZE_MAX : 8));
  add_table(screen, replay_table(report.replays, true));
  add_table(screen, counter_table(report.counters));
  add_notes(screen, report.notes, {}, kEverything);
  return screen.text();
}

std::string to_terminal(const std::vector<model::Check>& checks, const Terminal& terminal) {
  Screen screen(terminal);
  for (const model::Check& check : checks) {
    screen.paragraph(fmt::format("{:<4}{:<18}", check.ok ? "ok" : "NO", check.name), check.summary,
                     check.ok ? Ink::plain : Ink::yellow);
  }
  return screen.text();
}

}  // namespace cuwhy::report
