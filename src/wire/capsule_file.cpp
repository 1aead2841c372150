#include "wire/capsule_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <memory>
#include <thread>

#include "base/bytes.h"

namespace cuwhy::wire {
namespace {

constexpr std::string_view kCapsuleMagic = "CUWHYCAP";
constexpr uint64_t kHeaderBytes = kCapsuleMagic.size() + sizeof(uint32_t);
constexpr uint64_t kMostManifestBytes = 1 << 30, kMostArgumentBytes = 1 << 16;
constexpr unsigned kMostPackingThreads = 8;

struct Trailer {
  uint64_t manifest_offset, manifest_bytes;
  std::array<char, 8> magic;
};

// The manifest is each of these fields in turn: numbers as they lie in memory, texts and lists after their length.
template <class Archive, class T>
void visit_fields(Archive& archive, T& value) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, Chunk>) {
    archive(value.file_offset, value.packed_bytes);
  } else if constexpr (std::is_same_v<Type, Parameter>) {
    archive(value.offset, value.size);
  } else if constexpr (std::is_same_v<Type, LaunchShape>) {
    archive(value.grid, value.block, value.cluster, value.dynamic_shared, value.carveout, value.cluster_policy,
            value.cooperative);
  } else if constexpr (std::is_same_v<Type, Buffer>) {
    archive(value.address, value.size, value.place, value.symbol, value.parent, value.parent_offset,
            value.holds_pointers, value.partial, value.input, value.output);
  } else {
    archive(value.symbol, value.launch, value.shape, value.arguments, value.parameters, value.buffers, value.cubin,
            value.stack_bytes, value.fixed_addresses, value.program, value.device, value.device_uuid,
            value.cuda_version);
  }
}

// Format 2 adds these at the end.
template <class Archive, class T>
void visit_later_fields(Archive& archive, T& capsule) {
  auto& window = capsule.shape.window;
  archive(capsule.shape.preferred_cluster, window.bytes, window.set_aside, window.hit_ratio, window.on_hit,
          window.on_miss, capsule.window_address, capsule.trimmed);
  if (!capsule.trimmed) return;
  for (auto& buffer : capsule.buffers) archive(buffer.trimmed_input, buffer.trimmed_output);
}

template <class T>
constexpr bool kIsPlain = std::is_scalar_v<T> || std::is_same_v<T, Extents>;

struct ManifestWriter {
  std::string bytes;

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (kIsPlain<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::ranges::range<T>) {
      append_varint(bytes, value.size());
      for (const auto& element : value) put(element);
    } else {
      visit_fields(*this, value);
    }
  }
};

struct ManifestReader {
  ByteReader reader;
  // An element takes several times its bytes once it is read, so lists are refused by their length.
  uint64_t chunks_left = 4 * (kMostCapsuleBytes / kChunkBytes + kMostCapsuleBuffers);

  template <class Element>
  uint64_t length() {
    const uint64_t count = reader.varint();
    if constexpr (std::is_same_v<Element, Buffer>) {
      if (count > kMostCapsuleBuffers) fail("it is past the limit of {} buffers", kMostCapsuleBuffers);
    } else if constexpr (std::is_same_v<Element, Chunk>) {
      if (count > chunks_left) fail("its memory is past the limit of 256 GiB");
      chunks_left -= count;
    } else if (count > kMostArgumentBytes) {
      fail("it has an impossible number of parameters");
    }
    return count;
  }

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = reader.read<uint8_t>() != 0;
    } else if constexpr (kIsPlain<T>) {
      value = reader.read<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = reader.take(reader.varint());
    } else if constexpr (std::ranges::range<T>) {
      for (uint64_t left = length<typename T::value_type>(); left > 0; --left) get(value.emplace_back());
    } else {
      visit_fields(*this, value);
    }
  }
};

// With a checksum, so that damage is never replayed as data.
std::string pack_frame(std::string_view bytes, bool quickly) {
  constexpr int kQuickLevel = -50;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, quickly ? kQuickLevel : 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), 0);
  const size_t size = ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) fail("its memory cannot be compressed: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

void unpack_frame(std::string_view packed, std::span<char> into) {
  const size_t size = ZSTD_decompress(into.data(), into.size(), packed.data(), packed.size());
  if (size != into.size()) fail("{}", ZSTD_isError(size) != 0 ? ZSTD_getErrorName(size) : "a part is too short");
}

void validate_buffer(const Buffer& buffer, size_t index, bool trimmed, uint64_t file_size) {
  if (buffer.size == 0 || buffer.size > kMostCapsuleBytes || buffer.address >= uint64_t{1} << 62 ||
      buffer.place > Place::managed || (buffer.parent != Buffer::kNoParent && buffer.parent >= index)) {
    fail("buffer {} is impossible", index);
  }
  const size_t parts = buffer.input.size(), trimmed_parts = trimmed ? parts : 0;
  if (buffer.output.size() != parts || (parts != 0 && parts != buffer.chunks()) ||
      buffer.trimmed_input.size() != trimmed_parts || buffer.trimmed_output.size() != trimmed_parts)
    fail("buffer {} lacks parts", index);
  for (const auto* chunks : {&buffer.input, &buffer.output, &buffer.trimmed_input, &buffer.trimmed_output}) {
    for (const Chunk& chunk : *chunks) {
      if (chunk.file_offset > file_size || chunk.packed_bytes > file_size - chunk.file_offset)
        fail("buffer {} lies outside the file", index);
    }
  }
}

void validate_capsule(const Capsule& capsule, uint64_t file_size) {
  if (capsule.arguments.size() > kMostArgumentBytes || capsule.arguments.size() % sizeof(uint64_t) != 0)
    fail("its arguments have an impossible size");
  for (const Parameter& parameter : capsule.parameters) slice(capsule.arguments, parameter.offset, parameter.size);
  uint64_t total = 0;
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  for (size_t i = 0; i < capsule.buffers.size(); ++i) {
    const Buffer& buffer = capsule.buffers[i];
    validate_buffer(buffer, i, capsule.trimmed, file_size);
    total += buffer.size;
    if (total > kMostCapsuleBytes) fail("its memory is past the limit of 256 GiB");
    if (buffer.symbol.empty()) ranges.emplace_back(buffer.address, buffer.address + buffer.size);
  }
  std::ranges::sort(ranges);
  const auto overlap = [](const auto& first, const auto& second) { return first.second > second.first; };
  if (std::ranges::adjacent_find(ranges, overlap) != ranges.end()) fail("two of its buffers overlap");
}

Capsule read_manifest(std::string_view bytes) {
  const auto trailer = load<Trailer>(bytes, bytes.size() - std::min(bytes.size(), sizeof(Trailer)));
  if (!std::ranges::equal(trailer.magic, kCapsuleMagic)) fail("its end is missing");
  const std::string_view packed = slice(bytes, trailer.manifest_offset, trailer.manifest_bytes);
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  const bool stated = size != ZSTD_CONTENTSIZE_UNKNOWN && size != ZSTD_CONTENTSIZE_ERROR;
  if (stated && size > kMostManifestBytes) fail("its list of contents is past the limit of 1 GiB");
  constexpr uint64_t kBestRatio = ZSTD_BLOCKSIZE_MAX / 4;  // a block of one repeated byte
  if (!stated || size > kBestRatio * packed.size()) fail("its list of contents is unreadable");
  std::string manifest(size, 0);
  unpack_frame(packed, manifest);
  Capsule capsule;
  ManifestReader fields{ByteReader(manifest)};
  fields(capsule);
  if (!fields.reader.done()) visit_later_fields(fields, capsule);
  validate_capsule(capsule, bytes.size());
  return capsule;
}

[[noreturn]] void fail_as_damaged(const std::string& name, const Error& error) {
  fail("{} is damaged or cut short: {}. Copy or capture it again", name, error.what());
}

}  // namespace

bool is_capsule(std::string_view bytes) { return bytes.starts_with(kCapsuleMagic); }

CapsuleWriter::CapsuleWriter(std::string path)
    : path_(std::move(path)), partial_(path_ + ".XXXXXX"), file_(::mkostemp(partial_.data(), O_CLOEXEC)) {
  if (file_ < 0) fail("{} cannot be written: {}", path_, std::strerror(errno));
}

CapsuleWriter::CapsuleWriter(std::string path, Series /*unused*/) : CapsuleWriter(std::move(path)) {
  by_hash_.emplace();
}

CapsuleWriter::CapsuleWriter(std::string path, Amend /*unused*/)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (file_ < 0) fail("{} cannot be written: {}", path_, std::strerror(errno));
  size_ = ::lseek(file_, 0, SEEK_END);
}

CapsuleWriter::~CapsuleWriter() {
  ::close(file_);
  if (!partial_.empty()) ::unlink(partial_.c_str());
}

void CapsuleWriter::append(std::string_view bytes) {
  if (size_ == 0) {
    ManifestWriter header{std::string(kCapsuleMagic)};
    header(kCapsuleVersion);
    size_ = kHeaderBytes;
    if (::write(file_, header.bytes.data(), kHeaderBytes) != kHeaderBytes)
      fail("{} cannot be written: {}", path_, std::strerror(errno));
  }
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("{} cannot be written: {}", path_, std::strerror(errno));
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void CapsuleWriter::add(std::string_view bytes, std::vector<Chunk>& chunks, std::span<const Chunk> earlier) {
  const size_t first = chunks.size();
  std::vector<std::string> packed((bytes.size() + kChunkBytes - 1) / kChunkBytes);
  chunks.resize(first + packed.size());
  const size_t threads =
      std::min<size_t>(packed.size(), std::clamp(std::thread::hardware_concurrency(), 1U, kMostPackingThreads));
  const auto is_new = [&](size_t index) { return earlier.empty() || earlier[index].hash != chunks[index].hash; };
  const auto pack_share = [&](size_t share) {
    for (size_t i = share; i < packed.size(); i += threads) {
      const std::string_view piece = bytes.substr(i * kChunkBytes, kChunkBytes);
      chunks[first + i].hash = std::hash<std::string_view>()(piece);
      if (is_new(first + i) && !(by_hash_ && by_hash_->contains(chunks[first + i].hash)))
        packed[i] = pack_frame(piece, by_hash_.has_value());
    }
  };
  std::vector<std::future<void>> workers;
  for (size_t share = 1; share < threads; ++share) workers.push_back(std::async(std::launch::async, pack_share, share));
  pack_share(0);
  for (auto& worker : workers) worker.get();
  for (size_t i = 0; i < packed.size(); ++i) {
    Chunk& chunk = chunks[first + i];
    if (by_hash_ && is_new(first + i) && by_hash_->contains(chunk.hash)) {
      chunk = by_hash_->at(chunk.hash);
      continue;
    }
    append(packed[i]);
    chunk.file_offset = size_ - packed[i].size();
    chunk.packed_bytes = packed[i].size();
    if (by_hash_ && !packed[i].empty()) by_hash_->emplace(chunk.hash, chunk);
  }
}

uint64_t CapsuleWriter::finish(const Capsule& capsule) {
  ManifestWriter manifest;
  manifest(capsule);
  visit_later_fields(manifest, capsule);
  const std::string packed = pack_frame(manifest.bytes, by_hash_.has_value());
  append(packed);
  ManifestWriter trailer;
  trailer(uint64_t{size_ - packed.size()}, uint64_t{packed.size()});
  append(trailer.bytes.append(kCapsuleMagic));
  if (!partial_.empty() && ::rename(partial_.c_str(), path_.c_str()) != 0)
    fail("{} cannot be written: {}", path_, std::strerror(errno));
  partial_.clear();
  return size_;
}

CapsuleFile::CapsuleFile(std::string_view bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
  if (!is_capsule(bytes)) fail("{} is not a capsule. `cuwhy capture` makes one", name_);
  const uint32_t version = bytes.size() < kHeaderBytes ? 0 : load<uint32_t>(bytes, kCapsuleMagic.size());
  if (version > kCapsuleVersion)
    fail("{} has format version {}, and this cuwhy reads up to {}. Upgrade cuwhy", name_, version, kCapsuleVersion);
  try {
    capsule_ = read_manifest(bytes);
  } catch (const Error& error) {
    fail_as_damaged(name_, error);
  }
}

void CapsuleFile::unpack(const Chunk& chunk, std::span<char> into) const {
  try {
    unpack_frame(slice(bytes_, chunk.file_offset, chunk.packed_bytes), into);
  } catch (const Error& error) {
    fail_as_damaged(name_, error);
  }
}

}  // namespace cuwhy::wire
