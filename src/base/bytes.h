// Foreign bytes are read only through these helpers. Each throws Error instead of reading out of bounds.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"

namespace cuwhy {

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail("{} bytes are needed at offset {}, but the data ends at {}", size, offset, bytes.size());
  }
  return bytes.substr(offset, size);
}

template <class T>
T load(std::string_view bytes, uint64_t offset = 0) {
  static_assert(std::is_trivially_copyable_v<T>);
  T value;
  const std::string_view part = slice(bytes, offset, sizeof value);
  std::memcpy(&value, part.data(), part.size());
  return value;
}

// The NUL-terminated string at `offset`.
inline std::string_view load_string(std::string_view bytes, uint64_t offset) {
  const size_t end = bytes.find('\0', offset);
  if (end == std::string_view::npos) fail("the string at offset {} has no end", offset);
  return bytes.substr(offset, end - offset);
}

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  size_t left() const { return bytes_.size() - at_; }
  bool done() const { return left() == 0; }

  std::string_view take(uint64_t size) {
    const std::string_view part = slice(bytes_, at_, size);
    at_ += size;
    return part;
  }

  template <class T>
  T read() {
    return load<T>(take(sizeof(T)));
  }

  // An unsigned LEB128 number.
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !done(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes_[at_++]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    fail("the number before offset {} has no end", at_);
  }

 private:
  std::string_view bytes_;
  size_t at_ = 0;
};

inline void append_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

}  // namespace cuwhy
