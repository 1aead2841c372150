// Stands in for libFuzzer: runs the fuzz target once on each file in the given folders.
#include <fmt/core.h>

#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>

#include "base/files.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) try {
  size_t files = 0;
  for (int i = 1; i < argc; ++i) {
    for (const auto& entry : cuwhy::fs::directory_iterator(argv[i])) {
      fmt::print(stderr, "{}\n", entry.path().string());
      const std::string bytes = cuwhy::read_file(entry.path());
      LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
      ++files;
    }
  }
  return files > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
