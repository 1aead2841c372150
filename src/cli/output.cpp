#include "cli/output.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

namespace cuwhy::cli {
namespace {

double parse_percent(const std::string& text) {
  char* end = nullptr;
  const double percent = std::strtod(text.c_str(), &end);
  const std::string_view rest = end;
  if (end == text.c_str() || (!rest.empty() && rest != "%") || !(percent >= 0) || percent > 1000) {
    fail("--threshold {} is not a percentage. Write 5 or 5% for five percent", text);
  }
  return percent / 100;
}

model::FailOn parse_fail_on(const std::string& list) {
  model::FailOn failing;
  for (const std::string_view name : split(list == "none" ? std::string_view() : list, ',')) {
    if (!failing.add(trim(name))) {
      fail("--fail-on: {} is no verdict. Choose among {} and unchecked, or write none", name,
           fmt::join(model::kVerdictNames, ", "));
    }
  }
  return failing;
}

}  // namespace

void Output::add_options(CLI::App& options, bool has_findings) {
  CLI::Option* json =
      options.add_option("--json", json_, "Write the report as JSON; - is standard output")->type_name("FILE");
  if (has_findings)
    options.add_flag("--brief", brief_, "With --json: only the verdict and the first findings, in under 4 kB")
        ->needs(json);
  options.add_option("--markdown", markdown_, "Write the report as Markdown; - is standard output")->type_name("FILE");
  options.add_option("--html", html_, "Write the report as one page that works offline; - is standard output")
      ->type_name("FILE");
  options.add_flag("--all", everything_, "Print everything, not only what fits one screen");
}

void Output::add_trace_option(CLI::App& options) {
  options.add_option("--perfetto", perfetto_, "Write the timelines as one Perfetto trace; - is standard output")
      ->type_name("FILE");
}

std::vector<std::string> Output::to_standard_output() const {
  std::vector<std::string> names;
  for (const auto& [name, path] :
       {std::pair("--json", json_), {"--markdown", markdown_}, {"--html", html_}, {"--perfetto", perfetto_}}) {
    if (path == "-") names.emplace_back(name);
  }
  return names;
}

void Output::check(Used used) const {
  if (const auto names = to_standard_output(); names.size() > 1)
    fail("{} and {} cannot both go to standard output. Name a file for one", names[0], names[1]);
  if (perfetto_ == "-" && ::isatty(STDOUT_FILENO) != 0) fail("a Perfetto trace is not text. Give --perfetto a file");
  for (const std::string& path : {json_, markdown_, html_, perfetto_}) {
    if (path.empty() || path == "-") continue;
    require_replaceable(path, OutputKind::report, used);
    used.files.push_back(path);
  }
}

report::Terminal Output::terminal(bool everything) const {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* type = std::getenv("TERM");
  report::Terminal terminal{.everything = everything || everything_};
  terminal.colour = ::isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == 0) &&
                    (type == nullptr || std::strcmp(type, "dumb") != 0);
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.columns = std::clamp<size_t>(size.ws_col, 60, 120);
  }
  return terminal;
}

void Output::put(const std::string& path, const std::string& text) {
  throw_if_interrupted();
  if (path != "-") return write_file(path, text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

void Judging::add_options(CLI::App& options) {
  options
      .add_option_function<std::string>(
          "--threshold", [this](const std::string& text) { threshold_ = parse_percent(text); },
          "The smallest change that counts, in percent (default 2)")
      ->type_name("PERCENT");
  options
      .add_option_function<std::string>(
          "--fail-on", [this](const std::string& list) { failing_ = parse_fail_on(list); },
          "The verdicts that do not exit 0 (default slower,different-work,inconclusive); with unchecked, work that "
          "could not be checked exits 4")
      ->type_name("LIST");
}

int Judging::exit_status(model::Verdict verdict, model::Work work) const {
  using enum model::Verdict;
  return failing_.value_or(model::FailOn{{slower, different_work, inconclusive}}).exit_status(verdict, work);
}

}  // namespace cuwhy::cli
