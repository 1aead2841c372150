#include "cli/profiles.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "explain/advice/advice.h"
#include "import/profile_file.h"
#include "import/resources/report.h"
#include "investigate/profiles.h"
#include "investigate/recordings.h"
#include "investigate/resource_reports.h"

namespace cuwhy::cli {
namespace {

explain::ProfileSet open_argument(const Argument& argument, const ProfileOptions& options) {
  if (argument.kind == InputKind::binary)
    fail("{} is a binary, and the other side a profile. Compare two of a kind", argument.name);
  explain::ProfileSet set =
      argument.file ? investigate::open_profile(*argument.file) : investigate::open_profile_folder(argument.name);
  if (options.focus.sass || !options.focus.arch.empty())
    fail("--sass and --arch need machine code, which {} does not hold. Give cuwhy the binaries", argument.name);
  if (options.redact) explain::redact(set);
  return set;
}

void keep_run(explain::ProfileSet& set, size_t number) {
  if (number > set.runs.size())
    fail("--run {}: {} holds only {}. `cuwhy show` lists them", number, set.name, counted(set.runs.size(), "run"));
  std::swap(set.runs[0], set.runs[number - 1]);
  set.runs.resize(1);
}

// `number` counts from 1, and 0 is all of them as one.
model::Binary open_build(const Argument& argument, size_t number, const ProfileOptions& options) {
  const std::vector<model::Binary>& builds = argument.builds;
  if (options.redact) fail("--redact is for recordings and profiles: {} is all about kernels' code", argument.name);
  if (number > builds.size())
    fail("--run {}: {} holds only {}", number, argument.name, counted(builds.size(), "build"));
  model::Binary build = number > 0 ? builds[number - 1] : import::as_one_build(builds);
  build.name = argument.name;
  return build;
}

model::Report diff_builds(const Argument& before, const Argument* after, const ProfileOptions& options) {
  if (after == nullptr && options.runs.size() != 2) {
    fail("{} is a compiler's report on {}. Name a second, {}or use `cuwhy show`", before.name,
         counted(before.builds.size(), "build"), before.builds.size() > 1 ? "compare two with --run N,M, " : "");
  }
  const Argument& second = after != nullptr ? *after : before;
  if (before.builds.empty() || second.builds.empty()) {
    fail("of {} and {}, only one is a compiler's report on resources. `cuobjdump -res-usage` makes one of a binary",
         before.name, second.name);
  }
  const bool all = options.runs.empty();
  return investigate::diff_resources({open_build(before, all ? 0 : options.runs.front(), options),
                                      open_build(second, all ? 0 : options.runs.back(), options)},
                                     options.focus);
}

}  // namespace

Argument::Argument(const std::string& given) : name(given) {
  if (std::error_code ignored; given != "-" && fs::is_directory(given, ignored)) return;
  name = file.emplace(given).name();
  kind = kind_of(*file);
  if (kind == InputKind::profile) builds = import::read_resources(*file);
}

void add_run_option(CLI::App& options, std::vector<size_t>& runs) {
  const auto set = [&runs](const std::string& text) {
    for (const std::string_view part : split(text, ',')) {
      size_t& number = runs.emplace_back();
      if (std::from_chars(part.begin(), part.end(), number).ptr != part.end()) number = 0;
    }
    if (runs.empty() || runs.size() > 2 || std::ranges::count(runs, 0) > 0)
      fail("--run {} is not a run's number. Write N, or N,M for the two sides; the first is 1", text);
  };
  options
      .add_option_function<std::string>("--run", set, "For profiles with several runs: only this one, or one a side")
      ->type_name("N[,M]");
}

void refuse_run_option(const std::vector<size_t>& runs) {
  if (!runs.empty()) fail("--run is for other profilers' files. Leave it out");
}

model::Report diff_profiles(const Argument& before, const Argument* after, const ProfileOptions& options,
                            double threshold) {
  if (after != nullptr && before.name == "standard input" && after->name == before.name)
    fail("standard input can be only one side. To compare two runs in it, write `cuwhy diff - --run 1,2`");
  if (!before.builds.empty() || (after != nullptr && !after->builds.empty()))
    return diff_builds(before, after, options);
  std::array<explain::ProfileSet, 2> sides{open_argument(before, options)};
  if (after == nullptr && options.runs.size() != 2) {
    fail("{} holds {} of a profiler. Name a second profile, {}or use `cuwhy show`", before.name,
         counted(sides[0].runs.size(), "run"),
         sides[0].runs.size() > 1 ? "compare two of its runs with --run N,M, " : "");
  }
  sides[1] = after != nullptr ? open_argument(*after, options) : sides[0];
  const bool only_one_has_several = (sides[0].runs.size() > 1) != (sides[1].runs.size() > 1);
  for (size_t side = 0; side < sides.size() && !options.runs.empty(); ++side) {
    if (options.runs.size() == 1 && only_one_has_several && sides[side].runs.size() == 1) continue;
    keep_run(sides[side], side == 0 ? options.runs.front() : options.runs.back());
  }
  return investigate::explain_profiles(std::move(sides), options.focus, threshold, options.measure);
}

model::Overview show_profiles(const Argument& argument, const ProfileOptions& options) {
  if (options.runs.size() > 1) fail("`show` takes one number in --run. `cuwhy diff FILE --run N,M` compares two runs");
  explain::ProfileSet set = open_argument(argument, options);
  if (!options.runs.empty()) keep_run(set, options.runs[0]);
  return investigate::show_profile(std::move(set), options.focus);
}

model::AdviceReport advise_on_profiles(const Argument& argument, const ProfileOptions& options) {
  if (options.runs.size() > 1) fail("`advise` takes one number in --run");
  explain::ProfileSet set = open_argument(argument, options);
  if (!options.runs.empty()) keep_run(set, options.runs[0]);
  return explain::advise_on_profile(std::move(set), investigate::add_occupancy, options.focus.exhibits);
}

model::BinaryOverview show_builds(const Argument& argument, const ProfileOptions& options) {
  if (options.runs.size() > 1)
    fail("`show` takes one number in --run. `cuwhy diff FILE --run N,M` compares two builds");
  return investigate::show_resources(open_build(argument, options.runs.empty() ? 0 : options.runs[0], options),
                                     options.focus);
}

}  // namespace cuwhy::cli
