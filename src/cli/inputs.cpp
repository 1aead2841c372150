#include "cli/inputs.h"

#include "base/error.h"
#include "sass/binary.h"
#include "store/recording_file.h"
#include "wire/capsule_file.h"

namespace cuwhy::cli {

InputKind kind_of(const InputFile& file) {
  if (store::is_recording(file.bytes())) return InputKind::recording;
  if (wire::is_capsule(file.bytes())) fail("{} is a capsule. To compare two, use `cuwhy replay --code`", file.name());
  if (sass::looks_like_binary(file.bytes())) return InputKind::binary;
  fail("{} is {}. `cuwhy record` and `cuwhy run -o` make recordings", file.name(),
       file.bytes().empty() ? "empty, not a cuwhy recording or a binary"
                            : "not a cuwhy recording, nor an executable, library, object, fatbin or cubin");
}

model::Recording open_recording(const InputFile& file, const explain::Focus& focus, bool redact) {
  if (!focus.arch.empty())
    fail("--arch is for binaries. {} is a recording, and holds only the code that ran", file.name());
  model::Recording recording = store::load_recording(file.bytes(), file.name());
  if (redact) model::redact(recording);
  return recording;
}

}  // namespace cuwhy::cli
