#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/compress.h"
#include "base/error.h"
#include "support/crafted_capsule.h"
#include "wire/capsule_file.h"
#include "wire/counterparts.h"

namespace cuwhy::wire {
namespace {

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// No mutation passes a checksum, so an input that is no capsule is made the manifest of one. Its only chunk, of 64
// bytes, follows the header.
std::string around_manifest(std::string_view manifest) {
  static const std::string chunk = zstd_compress(std::string(64, 'x'));
  return test::crafted_capsule(zstd_compress(manifest), chunk);
}

// Any input may be refused with an Error that names it. Every other exception ends the process.
void exercise(std::string_view bytes) {
  try {
    const CapsuleFile file(bytes, "the input");
    const Capsule& capsule = file.capsule();
    for (const Region& region : regions_of(capsule)) {
      require(region.begin <= region.end && region.end <= capsule.buffers.at(region.buffer).size,
              "a region lies in its buffer");
    }
    const Counterparts pairs(capsule, capsule);
    require(mixed_arguments(capsule, capsule, pairs, kData) == capsule.arguments,
            "a launch mixed with itself is itself");
    for (const Buffer& buffer : capsule.buffers) {
      for (size_t i = 0; i < buffer.input.size(); ++i) {
        std::string memory(buffer.chunk_bytes(i), 0);
        file.unpack(buffer.input[i], memory);
        if (buffer.output[i].packed_bytes > 0) file.unpack(buffer.output[i], memory);
      }
    }
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("the input "), "an error names the file");
  }
}

}  // namespace
}  // namespace cuwhy::wire

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  cuwhy::wire::exercise(cuwhy::wire::is_capsule(input) ? std::string(input) : cuwhy::wire::around_manifest(input));
  return 0;
}
