// Cuts real recordings down to seeds for recording_fuzzer. Usage: recording_seeds RECORDINGS SEEDS
#include <cstdio>

#include "base/bytes.h"
#include "base/sqlite.h"
#include "fuzz/bare_recording.h"
#include "store/recording_file.h"

namespace {

using namespace cuwhy;

constexpr size_t kLongestSeed = 65536;  // the fuzzers' -max_len

std::string bare(const std::string& image) {
  const char version = image.at(63);  // the low byte of SQLite's user_version
  const Database database(image);
  Rows facts = database.query("SELECT data FROM facts");
  facts.next();
  std::string seed = zstd_decompress(facts.bytes(0), UINT32_MAX) + '\0' + version;
  for (Rows rows = database.query("SELECT side, run, kind, data FROM events"); rows.next();) {
    const std::string bytes = zstd_decompress(rows.bytes(3), UINT32_MAX);
    const auto kind = std::ranges::find(test::kEventKinds, rows.bytes(2)) - test::kEventKinds.begin();
    const test::BareBlock block{static_cast<uint8_t>(rows.number(0)), static_cast<uint8_t>(rows.number(1)),
                                static_cast<uint16_t>(kind), load<uint16_t>(bytes),
                                static_cast<uint16_t>(bytes.size())};
    seed.append(reinterpret_cast<const char*>(&block), sizeof block).append(bytes);
  }
  return seed;
}

// Keeps the last events, which are the program's loop.
void cut_down(model::Run& run) {
  constexpr size_t kKept = 40;
  const auto keep_last = [](auto& list) {
    const size_t dropped = list.size() - std::min(list.size(), size_t{kKept});
    list.erase(list.begin(), list.begin() + dropped);
    return dropped;
  };
  const size_t dropped_calls = keep_last(run.calls.edit());
  keep_last(run.ops.edit());
  keep_last(run.samples);
  keep_last(run.phases);
  for (model::Op& op : run.ops.edit())
    op.call = op.call != model::kNone && op.call >= dropped_calls ? op.call - dropped_calls : model::kNone;
  if (run.pass == model::Pass::clock) run = {.span = run.span, .process_time = run.process_time};
}

void add_seeds(const fs::path& source, const fs::path& folder) {
  const std::string name = source.parent_path().filename().string() + "-" + source.stem().string();
  const auto add = [&](const std::string& kind, const std::string& seed) {
    if (seed.size() <= kLongestSeed) write_file(folder / (name + kind), seed);
  };
  const std::string image = read_file(source);
  model::Recording recording = store::load_recording(image, name);
  for (model::Side& side : recording.sides) {
    side.runs.resize(std::min<size_t>(side.runs.size(), 5));
    for (model::Run& run : side.runs) cut_down(run);
    std::erase_if(side.listings, [](const model::Listing& listing) { return listing.instructions.size() > 150; });
  }
  const TempDir scratch;
  store::save_recording(recording, scratch.path() / "cut");
  const std::string cut = read_file(scratch.path() / "cut");
  add(".bare", bare(cut));
  if (source.stem() != "kernel-faults") return;
  add(".cuwhy", cut);
  add(".whole.cuwhy", image);
  add(".whole.bare", bare(image));
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  fs::create_directories(arguments.at(1));
  for (const auto& entry : fs::recursive_directory_iterator(arguments[0])) {
    if (entry.path().extension() == ".cuwhy") add_seeds(entry.path(), arguments[1]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "recording_seeds: %s\n", error.what());
  return 2;
}
