// Recordings with any content, as cuwhy would never write them.
#pragma once

#include <string>
#include <vector>

#include "base/sqlite.h"
#include "store/recording_file.h"

namespace cuwhy::test {

struct CraftedBlock {
  int64_t side = 0, run = 0;
  std::string kind;
  int64_t count = 0;
  std::string packed;
};

inline std::string crafted_recording(const std::string& packed_facts, const std::vector<CraftedBlock>& blocks = {},
                                     int version = store::kRecordingVersion) {
  const Database database;
  database.execute("PRAGMA application_id = 0x43555759");
  database.execute("PRAGMA user_version = " + std::to_string(version));
  database.execute("CREATE TABLE facts (data BLOB, blocks INTEGER)");
  database.execute("CREATE TABLE events (side INTEGER, run INTEGER, kind TEXT, count INTEGER, data BLOB)");
  database.execute("INSERT INTO facts VALUES (?, ?)", {Blob{packed_facts}, std::ssize(blocks)});
  for (const CraftedBlock& block : blocks) {
    database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)",
                     {block.side, block.run, block.kind, block.count, Blob{block.packed}});
  }
  return database.image();
}

}  // namespace cuwhy::test
