#include <fmt/core.h>

#include "base/text.h"
#include "report/render.h"
#include "report/wording/findings.h"
#include "report/wording/workflow_tables.h"

namespace cuwhy::report {
namespace {

// One line of it.
std::string as_xml(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : std::string(1, c);
    // U+FFFE and U+FFFF are valid UTF-8, and forbidden in XML.
    if (safe.ends_with("\xef\xbf\xbe") || safe.ends_with("\xef\xbf\xbf")) safe.back() = '\xbd';
  }
  return safe;
}

std::string xml_lines(std::string_view text) {
  std::string safe;
  for (const std::string_view line : split(text, '\n')) safe += as_xml(line) + "\n";
  return safe;
}

std::string junit_outcome(const model::GateReport& report, const model::GateEntry& entry) {
  const std::string first_line = as_xml(entry.error.substr(0, entry.error.find('\n')));
  if (entry.skipped) return fmt::format("<skipped message=\"{}\"/>", first_line);
  if (!entry.report) return fmt::format("<error message=\"{}\">{}</error>", first_line, xml_lines(entry.error));
  const std::string details = xml_lines(to_terminal(*entry.report, {.everything = entry.status != 0}));
  if (entry.status == 0) return fmt::format("<system-out>{}</system-out>", details);
  std::string message = outcome_phrase(report, entry);
  if (report.timed) message += " " + interval_phrase(entry.report->ratio);
  if (report.timed && entry.report->work == model::Work::unchecked) message += ", work unchecked";
  if (!entry.report->findings.empty()) message += ": " + summary_of(entry.report->findings[0]);
  return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", name_of(entry.verdict), as_xml(message),
                     details);
}

}  // namespace

std::string to_junit(const model::GateReport& report) {
  const char* suite = report.timed ? "cuwhy" : "cuwhy.static";
  std::string cases;
  size_t failures = 0, errors = 0, skipped = 0;
  double seconds = 0;
  for (const model::GateEntry& entry : report.entries) {
    if (entry.skipped) ++skipped;
    if (entry.status != 0) ++(entry.report ? failures : errors);
    seconds += entry.seconds;
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n      {}\n    </testcase>\n",
                         suite, as_xml(entry.name), entry.seconds, junit_outcome(report, entry));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" "
      "errors=\"{}\" skipped=\"{}\" time=\"{:.3f}\">\n{}  </testsuite>\n</testsuites>\n",
      suite, report.entries.size(), failures, errors, skipped, seconds, cases);
}

}  // namespace cuwhy::report
