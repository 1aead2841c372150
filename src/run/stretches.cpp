#include "run/stretches.h"

#include <fmt/core.h>

#include <fstream>

#include "base/process.h"
#include "base/temp_dir.h"
#include "base/text.h"
#include "run/installation.h"
#include "store/facts.h"
#include "wire/capsule_file.h"
#include "wire/replay_steps.h"
#include "wire/stretches.h"

namespace cuwhy::run {

void ask_for_stretches(const fs::path& folder, std::span<const StretchRequest> requests) {
  std::string lines;
  for (const auto& [pattern, most_bytes] : requests) {
    lines += fmt::format("{} {} {} {} {}\n", most_bytes, pattern.skip, pattern.context, pattern.length,
                         pattern.launches.size());
    for (const auto& [symbol, blocks, anchor] : pattern.launches)
      lines += fmt::format("{:d} {} {}\n", anchor, blocks, symbol);
  }
  write_file(folder / wire::kStretchFile, lines);
}

bool stretches_are_closed(const fs::path& folder, size_t count) {
  for (size_t request = 0; request < count; ++request) {
    if (!fs::exists(wire::stretch_stem(folder, request) + wire::kClosedSuffix)) return false;
  }
  return true;
}

model::StretchOutcome compare_stretches(const std::array<fs::path, 2>& folders, const std::array<size_t, 2>& requests) {
  constexpr std::chrono::seconds kLongestComparison(120);
  const std::array stems{wire::stretch_stem(folders[0], requests[0]), wire::stretch_stem(folders[1], requests[1])};
  for (const std::string& stem : stems) {
    if (fs::exists(stem + wire::kRefusalSuffix)) return {.refusal = read_file(stem + wire::kRefusalSuffix)};
    if (!fs::exists(stem + wire::kEndsSuffix) || !fs::exists(stem + wire::kSeriesSuffix))
      return {.refusal = "its launches did not come as they did in the trace"};
  }
  const TempDir streams;
  const ProcessSpec spec{.arguments = {find_replay(), wire::kStretchOption, stems[0], stems[1]},
                         .output = streams.path() / "output",
                         .errors = streams.path() / "errors",
                         .timeout = kLongestComparison};
  run_process(spec);
  const std::string output = read_file(spec.output);
  const std::vector<std::string_view> lines = split(std::string_view(output).substr(0, output.rfind('\n') + 1), '\n');
  const auto latest =
      std::ranges::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) { return !line.empty(); });
  if (latest != lines.rend()) return store::read_stretch_outcome(std::string(*latest));
  const std::string errors = read_file(spec.errors);
  return {.refusal = fmt::format("in a replay, {}", trim(errors).empty() ? "it did not end" : trim(errors))};
}

std::string cubin_in_stretch(const fs::path& folder, size_t request, const std::string& symbol) {
  const std::string stem = wire::stretch_stem(folder, request);
  const MappedFile series(stem + wire::kSeriesSuffix);
  std::ifstream ends(stem + wire::kEndsSuffix);
  for (uint64_t end = 0; ends >> end;) {
    const wire::CapsuleFile file(series.bytes().substr(0, end), stem);
    if (file.capsule().symbol == symbol) return file.capsule().cubin;
  }
  return {};
}

}  // namespace cuwhy::run
