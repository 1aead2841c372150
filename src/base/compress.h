#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuwhy {

std::string zstd_compress(std::string_view bytes);

// Each throws Error if the data is damaged or would unpack to more than `limit` bytes.
std::string zstd_decompress(std::string_view packed, uint64_t limit);
std::string gunzip(std::string_view packed, uint64_t limit);

}  // namespace cuwhy
