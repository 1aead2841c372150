#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/compress.h"
#include "base/temp_dir.h"

namespace cuwhy {

namespace fs = std::filesystem;

// A file's bytes, mapped read-only. Pipes and other files that cannot be mapped are read into memory.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }
  // Hands the pages of a part that starts on a page back to the cache, so that they do not count as memory in use.
  void release(std::string_view part) const;

 private:
  std::string_view bytes_;
  std::string copy_;
  bool mapped_ = false;
};

// A file that the user named: its bytes, unpacked if it is gzipped. "-" is standard input.
class InputFile {
 public:
  explicit InputFile(const fs::path& path);

  const std::string& name() const { return name_; }
  std::string_view bytes() const;  // the first call unpacks, and is not thread-safe

  // These never hold the whole of a file that is on a disk.
  uint64_t size_up_to(uint64_t most) const;  // the size of bytes(), or any number beyond `most` if it is larger
  std::string head() const;                  // enough to recognise it
  void read_pieces(const PieceTaker& take) const;

 private:
  bool is_packed() const { return file_.bytes().starts_with("\x1f\x8b"); }

  std::string name_;
  MappedFile file_;
  mutable std::optional<std::string> unpacked_;
};

std::string read_file(const fs::path& path);

// Writes the whole file or nothing: an existing file stays intact until the new one is complete.
void write_file(const fs::path& path, std::string_view bytes);

// Fails now if write_file(path) would fail for want of a folder or permission, before any work is spent.
void require_writable(const fs::path& path);

// A line that changes when the file does, or a link leads to another. Empty if there is no such file.
std::string stamp_of(const fs::path& file);

// The executable `name` in PATH, or an empty path.
fs::path find_in_path(std::string_view name);

}  // namespace cuwhy
