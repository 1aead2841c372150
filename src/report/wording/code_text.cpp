#include "report/wording/code_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/names.h"

namespace cuwhy::report {
namespace {

constexpr size_t kContextLines = 3;

std::string sass_line(char mark, const std::string& text, const std::string& source, std::string& last_source) {
  if (source.empty() || source == last_source) return fmt::format("{} {}", mark, text);
  last_source = source;
  return fmt::format("{} {:<60} {}", mark, text, source);
}

std::vector<std::string> unified_diff(const std::vector<model::SassLine>& lines) {
  std::vector<std::string> text;
  std::string source;
  size_t skipped = 0;
  const auto say_skipped = [&] {
    if (skipped > 0)
      text.push_back(fmt::format("  ... {} unchanged", counted(std::exchange(skipped, 0), "instruction")));
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto first = lines.begin() + (i - std::min(i, kContextLines));
    const auto last = lines.begin() + std::min(i + kContextLines + 1, lines.size());
    if (std::none_of(first, last, [](const model::SassLine& line) { return line.differs; })) {
      ++skipped;
      continue;
    }
    say_skipped();
    const model::SassLine& line = lines[i];
    const bool removed = line.after.empty();
    text.push_back(sass_line(!line.differs ? ' '
                             : removed     ? '-'
                                           : '+',
                             removed ? line.before : line.after, line.source, source));
  }
  say_skipped();
  return text;
}

std::string section_title(const model::KernelTotal& kernel) {
  return kernel.code ? fmt::format("{} ({})", model::short_name(kernel.name), kernel.code->arch)
                     : model::short_name(kernel.name);
}

}  // namespace

std::vector<CodeSection> code_sections(const model::Report& report) {
  std::vector<CodeSection> sections;
  for (const model::KernelRow& row : report.kernels) {
    if (!row.regions.empty() || !row.sass.empty())
      sections.push_back({section_title(*row.after), row.regions, unified_diff(row.sass)});
  }
  return sections;
}

std::vector<CodeSection> code_sections(const model::BinaryOverview& overview) {
  std::vector<CodeSection> sections;
  for (const model::BinaryOverview::Kernel& kernel : overview.kernels) {
    if (kernel.regions.empty() && kernel.sass.empty()) continue;
    CodeSection& section = sections.emplace_back(CodeSection{section_title(kernel.facts), kernel.regions});
    std::string source;
    for (const model::SassLine& line : kernel.sass)
      section.sass.push_back(sass_line(' ', line.after, line.source, source));
  }
  return sections;
}

}  // namespace cuwhy::report
