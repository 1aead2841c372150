#include "store/process_stacks.h"

#include <algorithm>

#include "base/text.h"
#include "model/names.h"

namespace cuwhy::store {
namespace {

// The runtime is usually linked statically, so its frames are known by name, not by module.
bool is_cuda_frame(const model::Frame& frame) {
  const std::string& name = frame.function;
  return starts_with_any(frame.module, {"libcuda.so", "libcudart", "libcupti", "libcuwhy_probe"}) ||
         starts_with_any(name,
                         {"__cuda", "libcudart_static", "cudart::", "__device_stub__", "__wrapper__device_stub"}) ||
         (name.starts_with("cuda") && name.size() > 4 && std::isupper(static_cast<unsigned char>(name[4])) != 0);
}

bool is_interpreter_frame(const model::Frame& frame) { return starts_with_any(frame.module, {"python", "libpython"}); }

}  // namespace

model::Frame python_frame(std::string file, std::string function, uint32_t line) {
  const bool installed =
      contains_any(file, {"/site-packages/", "/dist-packages/", "/lib/python3"}) || file.starts_with("<frozen");
  return {.function = std::move(function),
          .file = std::move(file),
          .line = line,
          .origin = installed ? model::Origin::library : model::Origin::program};
}

std::vector<model::Frame> ProcessStacks::frames_of(uint32_t native_id, uint32_t python_id, const std::string& kernel) {
  if (const auto image = images.extract(native_id)) {
    const Image& top = image.mapped();
    native[native_id] = symbols.unwind(top.stack_pointer, top.program_counter, top.words);
  }
  std::vector<model::Frame> all;
  for (const uint64_t address : native[native_id])
    std::ranges::copy(symbols.frames_at(address), std::back_inserter(all));
  if (python_id != 0) all.erase(std::ranges::find_if(all, is_interpreter_frame), all.end());

  const std::string stub = model::without_signature(model::demangle(kernel));
  std::vector<model::Frame> frames;
  for (model::Frame& frame : all) {
    const bool is_stub =
        !stub.empty() && (frame.function == stub || (frame.inlined && frame.function == model::base_name(stub)));
    if (is_cuda_frame(frame) || is_stub) continue;
    // Of a library's consecutive frames only the outermost matters: the function through which it was entered.
    const bool inside = frame.origin != model::Origin::program && !frames.empty() &&
                        frames.back().origin == frame.origin && frames.back().module == frame.module;
    if (!inside) {
      frames.push_back(std::move(frame));
    } else if (!frame.function.empty()) {
      frames.back() = std::move(frame);
    }
  }
  for (const uint32_t id : python[python_id]) frames.push_back(python_frames[id]);
  return frames;
}

}  // namespace cuwhy::store
