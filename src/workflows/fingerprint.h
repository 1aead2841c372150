// Whether two builds made the same program. In doubt they did not, which only costs a measurement.
#pragma once

#include <map>
#include <string>

#include "base/files.h"

namespace cuwhy::workflows {

// When each file below a folder last changed.
using FileTimes = std::map<fs::path, fs::file_time_type>;
FileTimes file_times(const fs::path& folder);

// Covers the files that changed since `earlier`. Of a program it covers the host's code and data, and what each kernel
// executes, but not what the compiler notes about itself. Empty if no file changed.
std::string fingerprint(const fs::path& folder, const FileTimes& earlier);

}  // namespace cuwhy::workflows
