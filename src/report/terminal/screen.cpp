#include "report/terminal/screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/names.h"

namespace cuwhy::report {
namespace {

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

size_t width_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

// The length in bytes of the first `width` characters.
size_t bytes_of(std::string_view text, size_t width) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (starts_character(text[at]) && width-- == 0) return at;
  }
  return text.size();
}

// The last space up to `end` that does not part a number from its unit, or else `end`.
size_t last_break(std::string_view text, size_t end) {
  for (size_t space = text.rfind(' ', end); space != std::string_view::npos && space > 0;
       space = text.rfind(' ', space - 1)) {
    const std::string_view rest = text.substr(space + 1), word = rest.substr(0, rest.find_first_of(" .,;:)/"));
    if (std::isdigit(text[space - 1] & 0xff) == 0 ||
        !is_one_of(word, {"ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB", "GB", "TB"}))
      return space;
  }
  return end;
}

std::string padding(size_t used, size_t width) { return fmt::format("{:{}}", "", width - std::min(used, width)); }

std::string cut_at(const std::string& text, size_t width) { return text.substr(0, bytes_of(text, width - 3)) + "..."; }

// Names that are too long, and start alike, show where they differ instead.
std::vector<std::string> first_column(const std::vector<std::vector<std::string>>& rows, size_t width) {
  std::vector<std::string> wholes, starts;
  for (const auto& row : rows) {
    const std::string& name = wholes.emplace_back(printable(row[0]));
    starts.push_back(width_of(name) > width ? cut_at(name, 3 * width / 4) : name);
  }
  std::vector<std::string> names = model::told_apart(wholes, starts, width);
  for (size_t row = 0; row < names.size(); ++row) {
    if (names[row] == starts[row] && names[row] != wholes[row]) names[row] = cut_at(wholes[row], width);
  }
  return names;
}

}  // namespace

std::string Screen::painted(const std::string& text, Ink ink) const {
  constexpr std::array kCodes{"", "1", "2", "1;31", "1;32", "1;33"};
  if (!terminal_.colour || ink == Ink::plain) return text;
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(ink)), text);
}

void Screen::paragraph(std::string_view lead, std::string_view text, Ink ink, std::string_view right) {
  const std::string safe = printable(text);
  std::string_view rest = safe;
  const size_t reserved = lead.size() + (right.empty() ? 0 : right.size() + 2);
  const size_t width = std::max<size_t>(terminal_.columns - std::min(reserved, terminal_.columns), 20);
  for (bool first = true; first || !rest.empty(); first = false) {
    size_t end = bytes_of(rest, width);
    if (end < rest.size()) end = last_break(rest, end);
    const std::string part(trim(rest.substr(0, end)));
    std::string line = (first ? std::string(lead) : padding(0, lead.size())) + painted(part, ink);
    if (first && !right.empty()) line += padding(width_of(part), width + 2) + std::string(right);
    line.erase(line.find_last_not_of(' ') + 1);
    lines_.push_back(line);
    rest = trim(rest.substr(end));
  }
}

void Screen::line(std::string_view text, Ink ink) { lines_.push_back(painted(printable(text), ink)); }

void Screen::table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  size_t others = 2;
  for (size_t i = 1; i < widths.size(); ++i) others += widths[i] + 2;
  widths[0] = std::min(widths[0], std::max<size_t>(terminal_.columns - std::min(others, terminal_.columns), 16));
  const std::vector<std::string> names = first_column(rows, widths[0]);
  for (const auto& row : rows) {
    const std::string& name = names[&row - rows.data()];
    std::string line = "  " + name + padding(width_of(name), widths[0]);
    for (size_t i = 1; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += padding(width_of(cell), widths[i] + 2) + cell;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines_.push_back(painted(line, &row == rows.data() ? Ink::dim : Ink::plain));
  }
}

std::string Screen::text() const { return fmt::format("{}\n", fmt::join(lines_, "\n")); }

}  // namespace cuwhy::report
