#include "import/text_profile.h"

#include "base/error.h"

namespace cuwhy::import {

bool looks_like_text(std::string_view bytes) { return bytes.substr(0, 4096).find('\0') == std::string_view::npos; }

std::vector<model::Profile> read_text_profiles(std::string_view /*bytes*/) {
  fail("holds no table of a profiler that cuwhy reads");
}

}  // namespace cuwhy::import
