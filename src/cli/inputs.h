#pragma once

#include "base/files.h"
#include "explain/focus.h"
#include "model/recording.h"

namespace cuwhy::cli {

enum class InputKind { recording, binary, profile, capsule };

// By content. Anything unknown may be a profile, since only reading tells.
InputKind kind_of(const InputFile& file);

model::Recording open_recording(const InputFile& file, const explain::Focus& focus, bool redact);

}  // namespace cuwhy::cli
