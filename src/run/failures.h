// Tells whether a start of the program failed, and why.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/process.h"
#include "store/fold.h"

namespace cuwhy::run {

// As a shell would give it, also for a signal.
int shell_status(const ProcessResult& result);

// "exited with status 2"
std::string how_it_ended(const ProcessResult& result);

// A sentence to append to a message. Empty if the program wrote nothing.
std::string quoted_errors(const ProcessSpec& spec, std::string_view command);

bool has_fault(const model::Run& run);
bool kernels_failed(const model::Run& run);

// A log that the disk cut short would pass for that of a program which died, or never used CUDA.
void require_room(const fs::path& folder);

// Throws the Error that says why a command gave nothing to measure.
[[noreturn]] void fail_without_context(const std::string& who, const ProcessResult& result, const store::Folded& folded,
                                       const std::string& stderr_tail);

}  // namespace cuwhy::run
