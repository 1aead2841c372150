#include "store/recording_file.h"

#include <array>
#include <map>

#include "base/bytes.h"
#include "base/sqlite.h"
#include "model/names.h"
#include "store/events.h"
#include "store/facts.h"
#include "store/validate.h"

namespace cuwhy::store {
namespace {

// Both lie in the database's header, so a file is recognised, and its version judged, before SQLite reads it.
constexpr uint32_t kApplicationId = 0x43555759;  // "CUWY"
constexpr size_t kApplicationIdOffset = 68, kVersionOffset = 60;

uint32_t header_field(std::string_view bytes, size_t offset) {
  return __builtin_bswap32(load<uint32_t>(bytes, offset));
}

constexpr std::array kSchema{
    "CREATE TABLE facts (data BLOB, blocks INTEGER)",
    "CREATE TABLE events (side INTEGER, run INTEGER, kind TEXT, data BLOB)",
    // These three are for people who query the file. cuwhy does not read them back.
    "CREATE TABLE runs (side INTEGER, run INTEGER, pass TEXT, span_ns INTEGER, process_ns INTEGER, complete INTEGER)",
    "CREATE TABLE kernels (side INTEGER, run INTEGER, name TEXT, calls INTEGER, total_ns INTEGER)",
    "CREATE TABLE api_calls (side INTEGER, run INTEGER, name TEXT, result INTEGER, calls INTEGER, total_ns INTEGER)",
};

struct RowTotal {
  int64_t count = 0, time = 0;

  template <class Event>
  void add(const Event& event) {
    ++count;
    time += event.end - event.start;
  }
};

void write_summaries(const Database& database, int64_t side, int64_t index, const model::Run& run) {
  constexpr std::array<std::string_view, 3> kPasses{"clock", "timeline", "detail"};
  database.execute(
      "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)",
      {side, index, kPasses.at(static_cast<size_t>(run.pass)), run.span, run.process_time, int64_t{run.complete}});
  std::map<std::string_view, RowTotal> kernels;
  for (const model::Op& op : run.ops) {
    if (const auto& type = run.op_types[op.type]; type.kind == model::OpKind::kernel) kernels[type.symbol].add(op);
  }
  for (const auto& [symbol, total] : kernels) {
    database.execute("INSERT INTO kernels VALUES (?, ?, ?, ?, ?)",
                     {side, index, model::demangle(std::string(symbol)), total.count, total.time});
  }
  std::map<std::pair<std::string_view, int64_t>, RowTotal> calls;
  for (const model::Call& call : run.calls) calls[{run.sites[call.site].api, run.sites[call.site].result}].add(call);
  for (const auto& [key, total] : calls) {
    database.execute("INSERT INTO api_calls VALUES (?, ?, ?, ?, ?, ?)",
                     {side, index, key.first, key.second, total.count, total.time});
  }
}

model::Recording read_tables(const Database& database) {
  Rows facts = database.query("SELECT data, blocks FROM facts");
  if (!facts.next()) fail("its facts are missing");
  model::Recording recording = unpack_facts(facts.bytes(0));
  int64_t blocks = 0;
  for (Rows rows = database.query("SELECT side, run, kind, data FROM events ORDER BY rowid"); rows.next(); ++blocks) {
    const auto side = static_cast<uint64_t>(rows.number(0));
    const auto run = static_cast<uint64_t>(rows.number(1));
    if (side >= recording.sides.size() || run >= recording.sides[side].runs.size()) fail("it has events of no run");
    unpack_events(rows.bytes(2), rows.bytes(3), recording.sides[side].runs[run]);
  }
  if (blocks != facts.number(1)) fail("it has {} of its {} blocks of events", blocks, facts.number(1));
  return recording;
}

}  // namespace

bool is_recording(std::string_view bytes) {
  return bytes.starts_with("SQLite format 3") && bytes.size() >= kApplicationIdOffset + sizeof(uint32_t) &&
         header_field(bytes, kApplicationIdOffset) == kApplicationId;
}

model::Recording load_recording(std::string_view bytes, const std::string& name) {
  if (!is_recording(bytes)) fail("{} is not a cuwhy recording. `cuwhy record` and `cuwhy run -o` make one", name);
  if (const uint32_t version = header_field(bytes, kVersionOffset); version > kRecordingVersion) {
    fail("{} has format version {}, and this cuwhy reads up to {}. Upgrade cuwhy", name, version, kRecordingVersion);
  }
  try {
    model::Recording recording = read_tables(Database(bytes));
    validate(recording);
    return recording;
  } catch (const Error& error) {
    fail("{} is damaged or cut short: {}. Copy or record it again", name, error.what());
  }
}

void save_recording(const model::Recording& recording, const fs::path& path) {
  const Database database;
  database.execute(fmt::format("PRAGMA application_id = {}", kApplicationId));
  database.execute(fmt::format("PRAGMA user_version = {}", kRecordingVersion));
  for (const char* table : kSchema) database.execute(table);
  int64_t blocks = 0;
  for (int64_t side = 0; side < std::ssize(recording.sides); ++side) {
    for (int64_t index = 0; const model::Run& run : recording.sides[side].runs) {
      write_summaries(database, side, index, run);
      pack_events(run, [&](std::string_view kind, const std::string& block) {
        database.execute("INSERT INTO events VALUES (?, ?, ?, ?)", {side, index, kind, Blob{block}});
        ++blocks;
      });
      ++index;
    }
  }
  database.execute("INSERT INTO facts VALUES (?, ?)", {Blob{pack_facts(recording)}, blocks});
  write_file(path, database.image());
}

}  // namespace cuwhy::store
