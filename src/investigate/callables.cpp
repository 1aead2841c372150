#include "investigate/callables.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/compress.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/secrets.h"
#include "base/text.h"
#include "explain/explain.h"
#include "explain/steps/timing.h"
#include "investigate/recordings.h"
#include "investigate/sources.h"
#include "model/callables.h"
#include "model/windows.h"
#include "run/cupti_choice.h"
#include "run/disassembly.h"
#include "run/installation.h"
#include "sass/containers/cubin.h"
#include "store/facts.h"
#include "store/fold.h"
#include "store/validate.h"
#include "wire/log.h"

namespace cuwhy::investigate {
namespace {

model::Recording recording_of_calls(std::string_view facts) {
  model::Recording recording = store::unpack_facts(zstd_compress(facts));
  recording.paired = recording.of_callables = true;
  recording.range = model::kCallRange;
  recording.measure = model::Measure::step;
  for (model::Side& side : recording.sides) {
    if (side.detail() != side.runs.data() || side.runs.empty()) fail("a callable's first run is not its detail run");
    side.runs[0].launches = 0;
    for (model::Run& run : side.runs) {
      run.span = run.process_time = model::Windows(run.windows).total();
      run.processes = 1;
    }
  }
  store::validate(recording);
  if (recording.sides.size() != 2) fail("there is only one callable");
  return recording;
}

// Between the calls, cuwhy refills the arguments.
void drop_work_between_calls(model::Run& run) {
  const model::Windows calls(run.windows);
  std::erase_if(run.ops.edit(), [&](const model::Op& op) {
    return !calls.contains(op.call != model::kNone ? run.calls[op.call].start : op.start);
  });
  run.ops = run.ops.packed();
}

// Whatever called `compare` is the same on both sides, and no place to look.
void end_stacks_in(const fs::path& package, model::Run& run) {
  const std::string folder = (package / "").string();
  for (model::Stack& stack : run.stacks) {
    const auto in_package = [&](uint32_t frame) { return run.frames[frame].file.starts_with(folder); };
    stack.erase(std::ranges::find_if(stack, in_package), stack.end());
    // A callable that exec() made is not generated code.
    if (!stack.empty() && run.frames[stack.back()].file == "<string>")
      run.frames[stack.back()].origin = model::Origin::program;
  }
}

void add_trace(const fs::path& logs, const fs::path& package, model::Run& run) {
  store::Folded folded = store::fold_logs({.folder = logs, .pass = model::Pass::detail});
  if (folded.run.processes == 0) {
    run.problems = {std::string(model::kCallsUntraced)};
    if (!folded.fatal.empty()) run.problems.push_back(folded.fatal);
    run.lost_records = 1;
    return;
  }
  folded.run.windows = std::move(run.windows);
  folded.run.span = folded.run.process_time = run.span;
  run = std::move(folded.run);
  drop_work_between_calls(run);
  end_stacks_in(package, run);
  run.launches = static_cast<int64_t>(run.ops.size());
}

fs::path logs_of_side(const fs::path& logs, size_t side) { return logs / (side == 0 ? "before" : "after"); }

// Of the cubins that lie beside the logs. Only code that changed is disassembled.
void add_code_of_calls(const fs::path& logs, model::Recording& recording) {
  constexpr double kMostDisassemblySeconds = 4;
  std::map<uint64_t, fs::path> cubins;  // by the identities of their kernels
  for (const size_t side : {0, 1}) {
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(logs_of_side(logs, side), absent)) {
      const fs::path& file = entry.path();
      if (file.extension() != wire::kCubinSuffix) continue;
      try {
        for (model::KernelCode& code : sass::read_cubin(MappedFile(file).bytes())) {
          cubins[code.identity] = file;
          recording.sides[side].code.push_back(std::move(code));
        }
      } catch (const Error& error) {
        recording.sides[side].runs[0].problems.push_back(fmt::format("Some code could not be read: {}.", error.what()));
      }
    }
  }
  if (cubins.empty()) return;
  run::Disassembly work;
  for (const auto& [before, after] : explain::changed_code(recording)) {
    if (work.cost() >= kMostDisassemblySeconds) break;
    for (const model::KernelCode* kernel : {&before, &after}) {
      const fs::path& cubin = cubins.at(kernel->identity);
      work.add(cubin, [cubin] { return read_file(cubin); }, *kernel);
    }
  }
  for (const auto& [identity, listing] : work.run(recording.sides[1].runs[0].problems)) {
    for (model::Side& side : recording.sides) {
      if (std::ranges::count(side.code, identity, &model::KernelCode::identity) > 0) side.listings.push_back(listing);
    }
  }
}

// `cells` are the lines of the sources that are in no file, such as a notebook's.
void add_cell_lines(const std::vector<model::SourceLine>& cells, model::Side& side) {
  constexpr size_t kLongestCellLine = 200;
  const auto key = [](const auto& place) { return std::pair<std::string_view, uint32_t>(place.file, place.line); };
  std::set<std::pair<std::string_view, uint32_t>> named;
  for (const model::Frame& frame : side.detail()->frames) named.insert(key(frame));
  for (const model::Listing& listing : side.listings) {
    for (const model::Instruction& instruction : listing.instructions) {
      if (instruction.file >= 0) named.emplace(listing.files[instruction.file], instruction.line);
    }
  }
  const Secrets secrets = Secrets::in_output_of({});
  for (const model::SourceLine& line : cells) {
    if (named.contains(key(line)))
      side.sources.push_back({line.file, line.line, secrets.mask(trim(line.text)).substr(0, kLongestCellLine)});
  }
  std::ranges::stable_sort(side.sources, {}, key);
}

}  // namespace

std::string parts_for_callables() {
  std::string paths;
  for (const fs::path& part : {run::find_probe(), run::find_replay(), run::find_cupti()})
    paths.append(part).push_back(0);
  return paths;
}

bool callables_settled(std::string_view facts) {
  const model::Recording recording = recording_of_calls(facts);
  return explain::time_sides(recording, explain::find_steps(recording))
      .settled(recording.threshold, stats::kFewestPairsToStop);
}

model::Report explain_callables(std::string_view facts, const fs::path& logs, const fs::path& package) {
  model::Recording recording = recording_of_calls(facts);
  const std::vector<model::SourceLine> cells = std::exchange(recording.sides[0].sources, {});
  parallel_for(recording.sides.size(), [&](size_t side) {
    const fs::path own = logs_of_side(logs, side);
    if (fs::exists(own)) add_trace(own, package, recording.sides[side].runs[0]);
  });
  add_code_of_calls(logs, recording);
  add_sources(recording);
  for (model::Side& side : recording.sides) add_cell_lines(cells, side);
  return explain_recording(recording, {.exhibits = true});
}

}  // namespace cuwhy::investigate
