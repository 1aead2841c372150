#include "probe/intervene/kernels.h"

#include <fstream>
#include <sstream>

#include "wire/late_binding.h"

namespace cuwhy::probe {

void OtherKernels::read(std::istream& lines) {
  for (std::string symbol, path; lines >> symbol && std::getline(lines >> std::ws, path);)
    by_symbol_[symbol].cubin = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

CUfunction OtherKernels::in_place_of(std::string_view symbol, CUcontext context, unsigned dynamic_shared) {
  constexpr unsigned kSurelyAllowedShared = 16 << 10;
  const auto found = by_symbol_.find(symbol);
  if (found == by_symbol_.end() || found->second.cubin.empty()) return nullptr;
  const auto [entry, fresh] = found->second.loaded.try_emplace(context);
  CUfunction& function = entry->second;
  if (CUmodule module = nullptr; fresh && CU_TRY(cuModuleLoadData, &module, found->second.cubin.data()) == CUDA_SUCCESS)
    CU_TRY(cuModuleGetFunction, &function, module, found->first.c_str());
  const bool fits =
      function != nullptr && (dynamic_shared <= kSurelyAllowedShared ||
                              CU_TRY(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     dynamic_shared) == CUDA_SUCCESS);
  return fits ? function : nullptr;
}

void OtherKernels::forget(CUcontext destroyed) {
  for (auto& [symbol, kernel] : by_symbol_) kernel.loaded.erase(destroyed);
}

}  // namespace cuwhy::probe
