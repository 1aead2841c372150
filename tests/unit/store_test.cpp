#include <random>

#include "base/error.h"
#include "base/sqlite.h"
#include "store/events.h"
#include "store/recording_file.h"
#include "unit/program.h"
#include "unit/property.h"
#include "unit/reports.h"

namespace cuwhy::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

model::Recording small_recording() {
  return recording_of([](Program& p, bool after) {
    p.compute("plan", 20 * kUs);
    p.launch({"k", (after ? 100 : 50) * kUs});
  });
}

std::string saved_bytes(const model::Recording& recording) {
  const TempDir folder;
  store::save_recording(recording, folder.path() / "r");
  return read_file(folder.path() / "r");
}

TEST(Store, AnyEventsComeBackExactly) {
  expect_property([](const std::vector<std::tuple<int64_t, int64_t, uint64_t, uint32_t>>& values) {
    model::Run run;
    for (const auto& [start, end, bytes, index] : values) {
      run.ops.push_back({start, end, bytes, index, index, ~index});
      run.samples.push_back({start, end, index, ~index, bytes % 2 == 0});
    }
    model::Run back;
    store::pack_events(
        run, [&](std::string_view kind, const std::string& block) { store::unpack_events(kind, block, back); });
    RC_ASSERT(back.ops == run.ops && back.samples == run.samples);
  });
}

TEST(Store, ASavedRecordingGivesTheSameReport) {
  const model::Recording recording = small_recording();
  EXPECT_EQ(report::to_json(checked_report(store::load_recording(saved_bytes(recording), "r"))),
            report::to_json(checked_report(recording)));
}

TEST(Store, SummariesCanBeQueried) {
  const std::string bytes = saved_bytes(small_recording());
  const Database database(bytes);
  Rows rows = database.query("SELECT calls, total_ns FROM kernels WHERE side = 1 AND run = 0 AND name = 'k'");
  ASSERT_TRUE(rows.next());
  EXPECT_EQ(rows.number(0), 200);
  EXPECT_EQ(rows.number(1), 200 * 100 * kUs);
}

TEST(Store, AnIndexOutOfRangeIsRefused) {
  model::Recording recording = small_recording();
  recording.sides[0].runs[0].sites[0].stack = 99;
  EXPECT_THAT([&] { store::load_recording(saved_bytes(recording), "r.cuwhy"); },
              ThrowsMessage<Error>(HasSubstr("r.cuwhy is damaged")));
}

TEST(Store, DamageIsRefusedOrHarmless) {
  const std::string whole = saved_bytes(small_recording());
  const std::string expected = report::to_json(checked_report(store::load_recording(whole, "r")));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string bytes = whole;
    if (trial % 4 == 0) {
      bytes.resize(random() % bytes.size());
    } else {
      bytes[random() % bytes.size()] ^= static_cast<char>(1 + random() % 255);
    }
    try {
      EXPECT_EQ(report::to_json(checked_report(store::load_recording(bytes, "r"))), expected) << trial;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST(Store, RedactionLeavesNoPathOrCommand) {
  model::Recording recording = small_recording();
  recording.sides[0].command = "/home/someone/app --secret";
  model::redact(recording);
  const model::Recording back = store::load_recording(saved_bytes(recording), "r");
  EXPECT_EQ(back.sides[0].command, "");
  for (const model::Frame& frame : back.sides[1].runs[0].frames) EXPECT_EQ(frame.file, "");
  expect_cause(checked_report(back), "data.other");
}

}  // namespace
}  // namespace cuwhy::test
