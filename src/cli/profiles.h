// What `diff` and `show` do with other profilers' files.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/inputs.h"
#include "model/advice.h"
#include "model/binary.h"
#include "model/report.h"

namespace cuwhy::cli {

// A file, or a folder of profiles.
struct Argument {
  explicit Argument(const std::string& given);

  std::string name;
  std::optional<InputFile> file;
  InputKind kind = InputKind::profile;
  std::vector<model::Binary> builds;  // if it is a compiler's report on resources, which has no kind of its own
};

struct ProfileOptions {
  std::vector<size_t> runs;  // from 1: none, one for both sides, or one for each
  explain::Focus focus;
  bool redact = false;
  model::Measure measure = model::Measure::automatic;
};

void add_run_option(CLI::App& options, std::vector<size_t>& runs);
void refuse_run_option(const std::vector<size_t>& runs);

// Without `after`, two runs of `before` are compared. One of the two may be a recording.
model::Report diff_profiles(const Argument& before, const Argument* after, const ProfileOptions& options,
                            double threshold);
model::Overview show_profiles(const Argument& argument, const ProfileOptions& options);
model::AdviceReport advise_on_profiles(const Argument& argument, const ProfileOptions& options);
model::BinaryOverview show_builds(const Argument& argument, const ProfileOptions& options);

}  // namespace cuwhy::cli
