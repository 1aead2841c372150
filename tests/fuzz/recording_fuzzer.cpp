// An input is a recording's file, or a bare one.
#include <optional>

#include "base/bytes.h"
#include "fuzz/bare_recording.h"
#include "investigate/recordings.h"
#include "report/html.h"
#include "report/perfetto.h"
#include "report/render.h"
#include "support/crafted_recording.h"

namespace cuwhy::test {
namespace {

std::string dressed(std::string_view bare) {
  const std::string_view facts = load_string(bare, 0);
  ByteReader reader(bare.substr(facts.size() + 1));
  const int version = reader.read<uint8_t>();
  const auto packed = [](std::string_view bytes) { return zstd_compress_parts(std::array{std::string(bytes)}); };
  std::vector<CraftedBlock> blocks;
  while (reader.left() >= sizeof(BareBlock)) {
    const auto block = reader.read<BareBlock>();
    blocks.push_back({block.side, block.run, std::string(kEventKinds[block.kind % kEventKinds.size()]), block.count,
                      packed(reader.take(std::min<size_t>(block.bytes, reader.left())))});
  }
  return crafted_recording(packed(facts), blocks, version);
}

template <class Result>
void present(const Result& result) {
  report::to_terminal(result, {.columns = 100, .everything = true});
  report::to_json(result);
  report::to_markdown(result);
  report::to_html(result);
  report::to_perfetto(result);
}

// Any input may be refused with an Error. Every other exception ends the process.
void exercise(std::string_view bytes) {
  std::optional<model::Recording> recording;
  const auto attempt = [](const auto& step) {
    try {
      step();
    } catch (const Error&) {
      return false;
    }
    return true;
  };
  const auto open = [&] {
    recording = store::load_recording(store::is_recording(bytes) ? std::string(bytes) : dressed(bytes), "input");
  };
  if (!attempt(open)) return;
  const explain::Focus focus{.sass = true, .exhibits = true};
  attempt([&] { present(investigate::show_recording(*recording, focus)); });
  if (recording->sides.size() == 1) recording->sides.push_back(recording->sides[0]);
  attempt([&] { present(investigate::explain_recording(*recording, focus)); });
}

}  // namespace
}  // namespace cuwhy::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cuwhy::test::exercise({reinterpret_cast<const char*>(data), size});
  return 0;
}
