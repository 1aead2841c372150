#pragma once

#include "base/files.h"
#include "explain/focus.h"
#include "model/recording.h"

namespace cuwhy::cli {

enum class InputKind { recording, binary };

// By content. Throws Error for anything else.
InputKind kind_of(const InputFile& file);

model::Recording open_recording(const InputFile& file, const explain::Focus& focus, bool redact);

}  // namespace cuwhy::cli
