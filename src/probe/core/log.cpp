#include "probe/core/log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "probe/core/held_file.h"
#include "probe/core/probe.h"

namespace cuwhy::probe {
namespace {

constexpr size_t kLogBufferBytes = 256 << 10;
constexpr size_t kMostTextBytes = 16 << 20;  // past this the table starts afresh, and texts are logged again

bool write_fully(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

struct LogFile {
  std::string folder, path;
  HeldFile held;
  bool broken = false;

  // One buffer is filled while the other is written, so that a write holds up only the thread that makes it.
  std::mutex writing, filling;  // locked in this order
  std::string written, buffer;

  std::mutex naming;
  std::deque<std::string> texts;
  std::unordered_map<std::string_view, uint32_t> text_ids;
  size_t text_bytes = 0;
  uint32_t last_text_id = 0;

  std::optional<std::string> definitions;  // of a log that moves: the records that its next file begins with

  bool create_in(const std::string& where) {
    folder = where;
    path = folder + "/" + std::to_string(::getpid()) + "-XXXXXX" + wire::kLogSuffix;
    const int fd = ::mkostemps(path.data(), std::strlen(wire::kLogSuffix), O_APPEND | O_CLOEXEC);
    if (fd < 0) return false;
    adopt(fd);
    buffer.reserve(2 * kLogBufferBytes);
    written.reserve(2 * kLogBufferBytes);
    broken = !write_fully(held.get(), bytes_of(wire::FileHeader{.pid = static_cast<uint32_t>(::getpid())}));
    return true;
  }

  // The lock tells cuwhy that this process still runs, even after the command that started it has ended.
  void adopt(int opened) {
    held.hold(opened);
    ::flock(held.get(), LOCK_SH);
  }

  // After a failed write the log stays cut short, which its reader can tell.
  void flush() {
    const std::lock_guard lock(writing);
    {
      const std::lock_guard swapping(filling);
      buffer.swap(written);
    }
    if (!broken && !written.empty()) {
      if (held.get() < 0) adopt(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
      broken = !write_fully(held.get(), written);
    }
    written.clear();
  }

  // Together the parts are shorter than kLogBufferBytes, so the buffer never grows.
  template <class... Parts>
  void append(Parts... parts) {
    std::unique_lock lock(filling);
    while (buffer.size() >= kLogBufferBytes) {
      lock.unlock();
      flush();
      lock.lock();
    }
    (buffer.append(parts), ...);
  }
};

std::atomic<LogFile*> current_log = nullptr;

// The probe's tables outlast a file, so what is logged only when it is first seen must be in the next one too.
bool is_definition(wire::Type type, std::string_view record) {
  using enum wire::Type;
  if (type == problem) return record == bytes_of(wire::Problem{.fatal = 0});
  return type == text || type == device || type == module || type == native_stack || type == python_frame ||
         type == python_stack || type == operation || type == scope;
}

}  // namespace

bool open_log() {
  if (log_is_open()) return true;
  const char* folder = std::getenv(wire::kFolderVariable);
  if (folder == nullptr) return false;
  auto file = std::make_unique<LogFile>();
  if (!file->create_in(folder)) return false;
  if (LogFile* none = nullptr; current_log.compare_exchange_strong(none, file.get())) {
    [[maybe_unused]] const LogFile* immortal_file = file.release();
  } else {  // another thread was first
    ::unlink(file->path.c_str());
  }
  return true;
}

bool open_log_in(const std::string& folder) {
  auto& file = immortal<LogFile>();
  const std::scoped_lock lock(file.writing, file.filling);
  if (!file.create_in(folder)) return false;
  if (!file.definitions) file.definitions.emplace();
  file.buffer = *file.definitions;
  current_log = &file;
  return true;
}

void close_log() {
  LogFile* file = current_log.exchange(nullptr);
  if (file == nullptr) return;
  file->flush();
  const std::lock_guard lock(file->writing);
  file->held.close();
  file->broken = true;
}

bool log_is_open() { return current_log != nullptr; }

void flush_log() {
  if (LogFile* file = current_log) file->flush();
}

void abandon_log() {
  if (LogFile* file = current_log.exchange(nullptr)) file->held.close();
}

void log_record(wire::Type type, std::string_view record, std::string_view tail) noexcept {
  LogFile* file = current_log;
  if (file == nullptr) return;
  tail = tail.substr(0, kLogBufferBytes / 2);
  const wire::RecordHeader header{type, static_cast<uint32_t>(record.size() + tail.size())};
  file->append(bytes_of(header), record, tail);
  if (!file->definitions || !is_definition(type, record)) return;
  const std::lock_guard lock(file->filling);
  file->definitions->append(bytes_of(header)).append(record).append(tail);
}

void LogBatch::add_record(wire::Type type, std::string_view record) noexcept {
  const wire::RecordHeader header{type, static_cast<uint32_t>(record.size())};
  if (size_ + sizeof header + record.size() > bytes_.size()) hand_over();
  for (const std::string_view part : {bytes_of(header), record}) size_ += part.copy(&bytes_[size_], part.size());
}

void LogBatch::hand_over() noexcept {
  if (LogFile* file = current_log) file->append(std::string_view(bytes_.data(), size_));
  size_ = 0;
}

uint32_t text_id(std::string_view text) {
  LogFile* file = current_log;
  if (file == nullptr || text.empty()) return 0;
  const std::lock_guard lock(file->naming);
  if (const auto known = file->text_ids.find(text); known != file->text_ids.end()) return known->second;
  if (file->text_bytes > kMostTextBytes) {
    file->text_ids.clear();
    file->texts.clear();
    file->text_bytes = 0;
  }
  const uint32_t id = ++file->last_text_id;
  file->text_ids.emplace(file->texts.emplace_back(text), id);
  file->text_bytes += text.size() + sizeof(std::string);
  log(wire::Text{id}, text);
  return id;
}

NameCache::Entry& NameCache::entry_of(const char* name) {
  return entries_[mix_hash(0, reinterpret_cast<uintptr_t>(name)) % entries_.size()];
}

uint32_t NameCache::known_id(const char* name) noexcept {
  const Entry& entry = entry_of(name);
  return name != nullptr && std::strcmp(entry.name.c_str(), name) == 0 ? entry.id : 0;
}

uint32_t NameCache::id(const char* name) {
  if (const uint32_t known = known_id(name); known != 0 || name == nullptr) return known;
  return (entry_of(name) = {name, text_id(name)}).id;
}

void log_mark(wire::Mark::Kind kind) {
  log(wire::Mark{kind, now()});
  flush_log();
}

void log_problem(std::string_view sentence, bool fatal) {
  log(wire::Problem{fatal ? 1U : 0U}, sentence);
  flush_log();
}

void save_beside_log(const std::string& name, std::string_view bytes) {
  const LogFile* file = current_log;
  if (file == nullptr) return;
  const std::string path = file->folder + "/" + name;
  if (::access(path.c_str(), F_OK) == 0) return;
  std::string partial = path + ".XXXXXX";
  const int fd = ::mkostemp(partial.data(), O_CLOEXEC);
  const bool saved = fd >= 0 && write_fully(fd, bytes) && ::rename(partial.c_str(), path.c_str()) == 0;
  if (fd >= 0) ::close(fd);
  if (!saved) log_problem("Some loaded code could not be saved in the temporary folder.");
}

}  // namespace cuwhy::probe
