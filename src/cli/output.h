#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "cli/overwriting.h"
#include "model/fail_on.h"
#include "report/html/html.h"
#include "report/json/brief.h"
#include "report/perfetto/perfetto.h"
#include "report/render.h"

namespace cuwhy::cli {

// The options of every command that reports: where each format goes.
class Output {
 public:
  void add_options(CLI::App& options, bool has_findings = true);
  // For the commands whose result may have timelines.
  void add_trace_option(CLI::App& options);

  // Whether an output shows the evidence of model/exhibits.h.
  bool wants_exhibits() const { return !html_.empty() || !perfetto_.empty(); }

  bool brief() const { return brief_; }

  // Fails before any work is spent if an output could not be written, or would destroy something.
  void check(Used used = {}) const;

  // `everything` lifts the limit of one screen, as --all does.
  template <class Result>
  void write(const Result& result, bool everything = false) const {
    if (to_standard_output().empty()) put("-", report::to_terminal(result, terminal(everything)));
    if (!json_.empty()) put(json_, brief_ ? report::brief_json(report::to_json(result)) : report::to_json(result));
    if (!markdown_.empty()) put(markdown_, report::to_markdown(result));
    if (!html_.empty()) put(html_, report::to_html(result));
    if (!perfetto_.empty()) put(perfetto_, report::to_perfetto(result));
  }

 private:
  std::vector<std::string> to_standard_output() const;  // the options that go there
  report::Terminal terminal(bool everything) const;
  static void put(const std::string& path, const std::string& text);

  std::string json_, markdown_, html_, perfetto_;
  bool everything_ = false, brief_ = false;
};

// The options of every command that gives a verdict.
class Judging {
 public:
  void add_options(CLI::App& options);

  std::optional<double> threshold() const { return threshold_; }
  int exit_status(model::Verdict verdict, model::Work work) const;
  // For where --fail-on was not given.
  void default_failing(const std::optional<model::FailOn>& failing) {
    if (!failing_) failing_ = failing;
  }

 private:
  std::optional<double> threshold_;
  std::optional<model::FailOn> failing_;
};

}  // namespace cuwhy::cli
