#include "explain/callers.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/names.h"

namespace cuwhy::explain {
namespace {

std::string describe_frame(const model::Frame& frame) {
  const std::string& function = frame.function;
  const std::string name = function == "<module>"             ? "the script"
                           : contains(function, "operator()") ? "a lambda"
                           : function.empty()                 ? "an unnamed function of " + frame.module
                                                              : model::short_name(function);
  return frame.line == 0 ? name : fmt::format("{} ({}:{})", name, file_name(frame.file), frame.line);
}

}  // namespace

Callers::Callers(const model::Run* run) : run_(run) {
  if (run == nullptr) return;
  for (const model::Site& site : run->sites) {
    if (site.kernel.starts_with("_Z")) kernel_stubs_.insert(model::without_signature(model::demangle(site.kernel)));
  }
}

std::vector<const model::Frame*> Callers::own_frames(uint32_t stack) const {
  std::vector<const model::Frame*> named;
  std::vector<const model::Frame*> unnamed;  // of a stripped program
  if (stack == model::kNone) return named;
  for (const uint32_t index : run_->stacks[stack]) {
    const model::Frame& frame = run_->frames[index];
    if (frame.origin != model::Origin::program || frame.function == "_start" || kernel_stubs_.contains(frame.function))
      continue;
    (frame.function.empty() ? unnamed : named).push_back(&frame);
  }
  if (named.empty() && !unnamed.empty()) named.push_back(unnamed[0]);
  return named;
}

std::string Callers::function(uint32_t stack) const {
  for (const model::Frame* frame : own_frames(stack)) {
    if (!frame->inlined) return frame->function;
  }
  return {};
}

std::string_view Callers::library(uint32_t stack) const {
  if (stack == model::kNone) return {};
  for (const uint32_t index : run_->stacks[stack]) {
    const model::Frame& frame = run_->frames[index];
    if (frame.origin != model::Origin::system) return model::library_of_file(frame.module);
  }
  return {};
}

std::string describe(const std::vector<const model::Frame*>& frames) {
  if (frames.empty()) return {};
  const bool lambda_with_line = frames[0]->line != 0 && contains(frames[0]->function, "operator()");
  if (frames.size() == 1 || lambda_with_line) return describe_frame(*frames[0]);
  return fmt::format("{}, from {}", describe_frame(*frames[0]), describe_frame(*frames[1]));
}

}  // namespace cuwhy::explain
