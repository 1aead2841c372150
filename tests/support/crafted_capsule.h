// Capsules with any content, as cuwhy would never write them.
#pragma once

#include <string>

#include "wire/capsule_file.h"

namespace cuwhy::test {

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Both parts are taken as they lie in the file, compressed.
inline std::string crafted_capsule(const std::string& manifest, const std::string& chunks = "") {
  const std::string start = "CUWHYCAP" + bytes_of(wire::kCapsuleVersion) + chunks;
  return start + manifest + bytes_of(start.size()) + bytes_of(manifest.size()) + "CUWHYCAP";
}

}  // namespace cuwhy::test
