// Any other profiler's file, recognised by its content.
#pragma once

#include <optional>
#include <vector>

#include "base/files.h"
#include "model/profile_run.h"

namespace cuwhy::import {

// Formats that only NVIDIA's own tools can read.
enum class ClosedFormat { nsys_report, ncu_report };
std::optional<ClosedFormat> closed_format_of(const InputFile& file);

// Whether the file can only be a profile, as far as its start tells. This does not unpack it.
bool starts_as_trace(const InputFile& file);

// Its runs in order, and at least one. Messages and facts call the file `name`.
std::vector<model::ProfileRun> read_profile(const InputFile& file, const std::string& name);

}  // namespace cuwhy::import
