// What a side's libraries, and the names of their kernels and operators, tell.
#pragma once

#include "base/text.h"
#include "explain/measure/side_view.h"

namespace cuwhy::explain {

// Tensor cores want the sizes of a 16-bit matrix to be multiples of this.
constexpr int64_t kTensorCoreMultiple = 8;

inline bool uses_tf32(std::string_view name) {
  return contains_any(name, {"tf32", "nvjet_sss"}) ||
         (contains(name, "tensorop_s1688") && !contains_any(name, {"f16", "h1688"}));
}

inline bool uses_plain_float32(std::string_view name) {
  return !uses_tf32(name) && contains_any(name, {"sgemm", "_ffma", "scudnn"});
}

inline bool uses_framework(const SideView& side, std::string_view framework) {
  return (side.side.profile && side.side.profile->tool == framework) ||
         (side.detail != nullptr && std::ranges::count(side.detail->libraries, framework, &model::Library::name) > 0);
}

inline model::Statement tf32_advice(const SideView& side, bool convolves) {
  return state(model::Advice::enable_tf32, uses_framework(side, "PyTorch") ? (convolves ? 1 : 0)
                                           : uses_framework(side, "XLA")   ? 2
                                                                           : 3);
}

// Operators that only convert. Where they come or go, they follow from a new type or layout elsewhere.
inline bool converts_for(std::string_view name, model::Cause cause) {
  if (cause == model::Cause::operator_precision)
    return is_one_of(name, {"aten::to", "aten::_to_copy", "aten::type_as"}) || name.starts_with("ToCopyBackward");
  return cause == model::Cause::operator_layout &&
         is_one_of(name, {"aten::contiguous", "aten::clone", "aten::reshape", "aten::to"});
}

}  // namespace cuwhy::explain
