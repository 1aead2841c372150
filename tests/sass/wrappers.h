// Containers that the tools on a Linux machine do not write.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace cuwhy::sass {

template <class T>
std::string patched(std::string bytes, size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return bytes;
}

// Offsets in a fatbin, of the fields of its first entry.
constexpr size_t kEntryKind = 16, kEntryHeaderSize = 20, kEntryPaddedSize = 24, kEntryPackedSize = 32, kEntrySm = 44,
                 kEntryUnpackedSize = 72;

inline std::string bsd_member(std::string_view name, std::string_view content) {
  const size_t size = name.size() + content.size();
  return fmt::format("#1/{:<45}{:<10}`\n{}{}{}", name.size(), size, name, content, size % 2 == 0 ? "" : "\n");
}

// An x86-64 object with one section, which follows `offset` bytes of other headers.
inline std::string coff_object(std::string_view content, uint32_t offset = 0) {
  constexpr uint32_t kHeaders = 60;
  std::string bytes(kHeaders, '\0');
  bytes.replace(0, 3, "\x64\x86\x01").replace(20, 8, ".nv_fatb");
  return patched(patched<uint32_t>(bytes, 36, content.size()), 40, offset + kHeaders).append(content);
}

inline std::string pe_image(std::string_view content) {
  const std::string headers = patched<uint32_t>("MZ" + std::string(62, '\0'), 60, 64).append("PE\0\0", 4);
  return headers + coff_object(content, headers.size());
}

}  // namespace cuwhy::sass
