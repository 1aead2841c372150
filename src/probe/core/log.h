// Writes this process's event log. Every function may be called from any thread, and does nothing without a log.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "wire/log.h"

namespace cuwhy::probe {

// Opens the log if this process has none yet. False if cuwhy did not ask for one.
bool open_log();
bool log_is_open();

// For a process that is traced several times. Each of its logs can be read alone.
bool open_log_in(const std::string& folder);
void close_log();

void flush_log();

// For a forked child, which must not write to its parent's log. It may open one of its own later.
void abandon_log();

void log_record(wire::Type type, std::string_view record, std::string_view tail) noexcept;

template <class Record>
std::string_view bytes_of(const Record& record) {
  static_assert(std::has_unique_object_representations_v<Record>, "padding would leak stack contents");
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

template <class Record>
void log(const Record& record, std::string_view tail = {}) noexcept {
  log_record(Record::kType, bytes_of(record), tail);
}

// Logs many records with few turns at the lock, which the program's threads need for every call.
class LogBatch {
 public:
  LogBatch() = default;
  LogBatch(const LogBatch&) = delete;
  LogBatch& operator=(const LogBatch&) = delete;
  ~LogBatch() { hand_over(); }

  template <class Record>
  void add(const Record& record) noexcept {
    add_record(Record::kType, bytes_of(record));
  }

 private:
  void add_record(wire::Type type, std::string_view record) noexcept;
  void hand_over() noexcept;

  std::array<char, 8 << 10> bytes_;
  size_t size_ = 0;
};

template <class T, size_t Size>
std::string_view as_tail(std::span<T, Size> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

// The id of a text, which is logged when it is first seen.
uint32_t text_id(std::string_view text);

// text_id() without its lock, for one thread that meets the same names again and again. The address only picks the
// entry: unloaded code frees its names, and another may come to lie there.
class NameCache {
 public:
  uint32_t id(const char* name);
  uint32_t known_id(const char* name) noexcept;  // 0 unless the cache holds it

 private:
  struct Entry {
    std::string name;
    uint32_t id = 0;
  };
  Entry& entry_of(const char* name);

  std::array<Entry, 128> entries_;
};

void log_mark(wire::Mark::Kind kind);
void log_problem(std::string_view sentence, bool fatal = false);

// Writes a file beside the log, unless one of that name is there.
void save_beside_log(const std::string& name, std::string_view bytes);

}  // namespace cuwhy::probe
