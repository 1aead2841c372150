#include "report/markdown/markdown.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/render.h"
#include "report/wording/advice_text.h"
#include "report/wording/cause_manual.h"
#include "report/wording/code_text.h"
#include "report/wording/findings.h"
#include "report/wording/phrases.h"
#include "report/wording/replay_tables.h"
#include "report/wording/sentences.h"
#include "report/wording/tables.h"

namespace cuwhy::report {

// Also keeps GitHub from making mentions and links of what it finds in names.
std::string as_markdown(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (contains("\\`*_[]<>|&~#$!", std::string_view(&c, 1))) safe += '\\';
    safe += c;
    if (c == '@' || c == '#' || (c == '/' && safe.ends_with(":/"))) safe += "&#8203;";
  }
  return safe;
}

std::string markdown_table(const Table& table) {
  if (table.size() < 2) return {};
  std::string text = "\n";
  for (const auto& row : table) {
    for (const std::string& cell : row) text += "| " + as_markdown(cell) + " ";
    text += "|\n";
    if (&row != table.data()) continue;
    for (size_t i = 0; i < row.size(); ++i) text += i == 0 ? "|---" : "|--:";
    text += "|\n";
  }
  return text;
}

namespace {

constexpr size_t kMarkdownRows = 20;

std::string markdown_findings(const std::vector<model::Finding>& findings) {
  std::string text;
  for (size_t number = 1; const model::Finding& finding : findings) {
    text += fmt::format("\n{}. **{}** ({}{}, `{}`[^{}])\n", number++, as_markdown(summary_of(finding)),
                        finding.timed || finding.saving ? size_phrase(finding) + ", " : "", name_of(finding.evidence),
                        name_of(finding.cause), name_of(finding.cause));
    for (const model::Location& location : finding.locations)
      text += fmt::format("    - {}\n", as_markdown(location_phrase(location)));
    for (const std::string& detail : details_of(finding)) text += fmt::format("    - {}\n", as_markdown(detail));
    if (const std::string advice = advice_of(finding); !advice.empty())
      text += fmt::format("    - Next: {}\n", as_markdown(advice));
    const std::string tables =
        markdown_table(replay_table(finding.experiments, true)) + markdown_table(counter_table(finding.counters));
    for (const std::string_view line : tables.empty() ? std::vector<std::string_view>() : split(tables, '\n'))
      text += fmt::format("{}{}\n", line.empty() ? "" : "    ", line);
  }
  for (const model::Cause cause : causes_of(findings))
    text += fmt::format("\n[^{0}]: `{0}`. {1}\n", name_of(cause), describe_cause(cause));
  return text;
}

std::string markdown_code(const std::vector<CodeSection>& sections) {
  std::string text;
  for (const CodeSection& section : sections) {
    text += fmt::format("\n### {}\n\n", as_markdown(section.title));
    for (const std::string& region : section.regions) text += fmt::format("- {}\n", as_markdown(region));
    if (section.sass.empty()) continue;
    text += "\n```diff\n";
    for (std::string line : section.sass) {
      std::ranges::replace(line, '`', '\'');  // nothing may close the fence
      text += printable(line) + "\n";
    }
    text += "```\n";
  }
  return text;
}

std::string markdown_notes(const model::Statements& notes) {
  std::string text = notes.empty() ? "" : "\n";
  for (const std::string& note : sentences(notes)) text += fmt::format("- Note: {}\n", as_markdown(note));
  return text;
}

}  // namespace

std::string to_markdown(const model::Report& report) {
  std::string text = report.timed
                         ? fmt::format("## {}: {}\n\n{} ({}). {}\n", verdict_title(report.verdict),
                                       ratio_phrase(report), as_markdown(span_phrase(report)),
                                       as_markdown(process_phrase(report)), as_markdown(sentence(report.work_summary)))
                         : fmt::format("## {}\n\n{} {}\n", verdict_title(report.verdict), static_phrase(report),
                                       as_markdown(sentence(report.work_summary)));
  if (const std::string steps = step_phrase(report); !steps.empty()) text += "\n" + as_markdown(steps) + "\n";
  text += markdown_findings(report.findings);
  if (report.unexplained) text += fmt::format("\nUnexplained: {}\n", share_phrase(report.unexplained));
  if (!report.observations.empty())
    text += fmt::format("\n{}\n{}", observations_title(report), markdown_findings(report.observations));
  text +=
      markdown_table(operator_changes(report, kMarkdownRows)) + markdown_table(kernel_changes(report, kMarkdownRows));
  text += markdown_table(rank_table(report.ranks, kMarkdownRows)) +
          markdown_table(collective_table(report.collectives, kMarkdownRows));
  return text + markdown_notes(report.notes) + markdown_code(code_sections(report));
}

std::string to_markdown(const model::AdviceReport& report) {
  return fmt::format("## {}\n\n{}: {}.\n", advice_title(report), as_markdown(report.side.command),
                     as_markdown(pace_phrase(report))) +
         markdown_findings(report.findings) + markdown_table(place_table(report, kMarkdownRows)) +
         markdown_table(standing_table(report, kMarkdownRows)) + markdown_notes(report.notes);
}

std::string to_markdown(const model::Overview& overview) {
  std::string text;
  for (size_t side = 0; side < overview.sides.size(); ++side) {
    text += fmt::format("{}## Command: {}\n\n{}\n", side > 0 ? "\n" : "", as_markdown(overview.sides[side].command),
                        as_markdown(side_phrase(overview.sides[side])));
    for (const Table& table : side_tables(overview, side, kMarkdownRows)) text += markdown_table(table);
  }
  return text + markdown_findings(overview.findings) + markdown_notes(overview.notes);
}

std::string to_markdown(const model::BinaryOverview& overview) {
  return fmt::format("## {}\n\n{}\n", as_markdown(overview.name), as_markdown(binary_phrase(overview))) +
         markdown_table(binary_kernels(overview, kMarkdownRows)) + markdown_findings(overview.findings) +
         markdown_notes(overview.notes) + markdown_code(code_sections(overview));
}

std::string to_markdown(const model::CapsuleReport& report) {
  return fmt::format("## {}\n\n{}\n", as_markdown(report.name), as_markdown(launch_phrase(report))) +
         markdown_table(buffer_table(report, kMarkdownRows)) + markdown_table(replay_table(report.replays, true)) +
         markdown_table(counter_table(report.counters)) + markdown_notes(report.notes);
}

std::string to_markdown(const std::vector<model::Check>& checks) {
  std::string text;
  for (const model::Check& check : checks) {
    text += fmt::format("- [{}] {}: {}\n", check.ok ? 'x' : ' ', check.name, as_markdown(check.summary));
  }
  return text;
}

}  // namespace cuwhy::report
