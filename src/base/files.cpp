#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/compress.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace cuwhy {
namespace {

// Far above any real input, and low enough to refuse an endless pipe or a decompression bomb.
constexpr uint64_t kMostInputBytes = uint64_t{8} << 30;

[[noreturn]] void fail_on(std::string_view action, const fs::path& path) {
  fail("cannot {} {}: {}", action, path.string(), std::strerror(errno));
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

// A device or pipe, such as /dev/null: renaming over it would destroy it.
bool is_special(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// The place of a file while it is written. Interrupts wait until it has its name or is gone.
class PartialFile {
 public:
  explicit PartialFile(const fs::path& path) {
    std::error_code unresolved;
    const fs::path resolved = fs::canonical(path, unresolved);
    target = unresolved ? path : resolved;  // write through a symbolic link, not over it
    name = fmt::format("{}.{}.partial", target.string(), ::getpid());
    sigset_t held;
    ::sigemptyset(&held);
    for (const int number : kInterrupts) ::sigaddset(&held, number);
    ::pthread_sigmask(SIG_BLOCK, &held, &old_mask_);
  }
  ~PartialFile() {
    ::unlink(name.c_str());
    ::pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  int create() const { return ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); }

  // Whether an interrupt waits that the caller would have taken. Sets errno if so.
  bool interrupted() const {
    sigset_t waiting;
    ::sigpending(&waiting);
    for (const int number : kInterrupts) {
      struct sigaction action{};
      ::sigaction(number, nullptr, &action);
      if (::sigismember(&waiting, number) != 1 || ::sigismember(&old_mask_, number) == 1 ||
          action.sa_handler == SIG_IGN)
        continue;
      errno = EINTR;
      return true;
    }
    return false;
  }

  fs::path target;
  std::string name;

 private:
  static constexpr std::array kInterrupts{SIGINT, SIGTERM, SIGHUP};
  sigset_t old_mask_{};
};

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) fail_on("read", path);
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    void* start = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    mapped_ = start != MAP_FAILED;
    if (!mapped_ && errno == ENOMEM) throw std::bad_alloc();
    if (mapped_) {
      bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
      return;
    }
  }
  std::array<char, 1 << 16> chunk{};
  while (const ssize_t count = ::read(file.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail_on("read", path);
    copy_.append(chunk.data(), count);
    if (copy_.size() > kMostInputBytes) fail("{} is past the limit of {}", path.string(), byte_size(kMostInputBytes));
  }
  bytes_ = copy_;
}

MappedFile::~MappedFile() {
  if (mapped_) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::string_view part) const {
  if (mapped_) ::madvise(const_cast<char*>(part.data()), part.size(), MADV_DONTNEED);
}

InputFile::InputFile(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()), file_(path == "-" ? "/dev/stdin" : path) {}

std::string_view InputFile::bytes() const {
  if (!is_packed()) return file_.bytes();
  if (!unpacked_) {
    // Measured first, so that a file past the limit takes no memory, and any other no more than its size.
    std::string whole;
    whole.reserve(size_up_to(UINT64_MAX));
    read_pieces([&](std::string_view piece) {
      whole += piece;
      return true;
    });
    unpacked_ = std::move(whole);
  }
  return *unpacked_;
}

uint64_t InputFile::size_up_to(uint64_t most) const {
  if (unpacked_ || !is_packed()) return unpacked_ ? unpacked_->size() : file_.bytes().size();
  uint64_t size = 0;
  read_pieces([&](std::string_view piece) { return (size += piece.size()) <= most; });
  return size;
}

std::string InputFile::head() const {
  constexpr size_t kHeadBytes = 4096;
  std::string start;
  read_pieces([&](std::string_view piece) {
    start += piece.substr(0, kHeadBytes - start.size());
    return start.size() < kHeadBytes;
  });
  return start;
}

void InputFile::read_pieces(const PieceTaker& take) const {
  const std::string_view stored = file_.bytes();
  if (!is_packed()) {
    constexpr size_t kPieceBytes = 256 << 10, kReleasedBytes = 16 * kPieceBytes;
    for (size_t at = 0; at < stored.size() && take(stored.substr(at, kPieceBytes)); at += kPieceBytes) {
      if (at > 0 && at % kReleasedBytes == 0) file_.release(stored.substr(at - kReleasedBytes, kReleasedBytes));
    }
    return;
  }
  bool taking = false;  // an error of `take` is not one of unpacking
  try {
    gunzip(stored, kMostInputBytes, [&](std::string_view piece) {
      taking = true;
      const bool more = take(piece);
      taking = false;
      return more;
    });
  } catch (const Error& error) {
    if (taking) throw;
    fail("cannot unpack {}: {}", name_, error.what());
  }
}

std::string read_file(const fs::path& path) { return std::string(MappedFile(path).bytes()); }

void write_file(const fs::path& path, std::string_view bytes) {
  if (is_special(path)) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), bytes)) fail_on("write", path);
    return;
  }
  const PartialFile partial(path);
  const fs::path& target = partial.target;
  const Descriptor file(partial.create());
  if (!file) fail_on("write", path);
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & 0777);
  if (!write_all(file.get(), bytes) || ::fsync(file.get()) != 0 || partial.interrupted() ||
      ::rename(partial.name.c_str(), target.c_str()) != 0) {
    fail_on("write", path);
  }
}

void require_writable(const fs::path& path) {
  if (is_special(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("cannot write {}: it is a folder. Name a file", path.string());
  const PartialFile trial(path);  // permissions do not tell, least of all for root
  if (!Descriptor(trial.create())) fail_on("write", path);
}

std::string stamp_of(const fs::path& file) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return {};
  return fmt::format("{} {} {}\n", fs::canonical(file, absent).string(), fs::file_size(file, absent),
                     fs::last_write_time(file, absent).time_since_epoch().count());
}

fs::path find_in_path(std::string_view name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
    fs::path candidate = fs::path(folder) / name;
    std::error_code ignored;
    if (::access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return {};
}

}  // namespace cuwhy
