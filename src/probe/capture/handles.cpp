#include "probe/capture/handles.h"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "probe/capture/requests.h"
#include "probe/capture/stretches.h"
#include "probe/core/probe.h"
#include "wire/cubin_symbols.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

constexpr size_t kMostTensorMaps = 1 << 16;

struct KeptCubin {
  std::string bytes;
  std::vector<std::string> functions;
};

struct Handles {
  std::mutex mutex;
  std::list<KeptCubin> cubins;  // newest first
  std::map<CUmodule, const KeptCubin*> modules;
  std::map<std::string, uint64_t, std::less<>> tensor_maps;
  std::set<uint64_t> textures;
};

// CUPTI does not say which module a cubin becomes. It is the one that the call under way returns.
thread_local const KeptCubin* just_loaded = nullptr;

void name_module(CUmodule module) {
  auto& handles = immortal<Handles>();
  const std::lock_guard lock(handles.mutex);
  if (just_loaded != nullptr) handles.modules[module] = std::exchange(just_loaded, nullptr);
}

void note_tensor_map(const CUtensorMap* map, const void* address) {
  auto& handles = immortal<Handles>();
  const std::lock_guard lock(handles.mutex);
  if (handles.tensor_maps.size() == kMostTensorMaps) handles.tensor_maps.clear();
  handles.tensor_maps[std::string(reinterpret_cast<const char*>(map), sizeof *map)] =
      reinterpret_cast<uint64_t>(address);
}

template <class T>
T first_argument(const CUpti_CallbackData& call) {
  return *static_cast<const T*>(call.functionParams);
}

}  // namespace

KernelHandle::KernelHandle(CUfunction given) : handle(given) {
  size_t offset = 0;
  size_t size = 0;
  is_kernel = CU_TRY(cuFuncGetParamInfo, handle, 0, &offset, &size) == CUDA_ERROR_INVALID_HANDLE;
}

std::string KernelHandle::symbol() const {
  const char* name = nullptr;
  const CUresult result = is_kernel ? CU_TRY(cuKernelGetName, &name, reinterpret_cast<CUkernel>(handle))
                                    : CU_TRY(cuFuncGetName, &name, handle);
  return result == CUDA_SUCCESS && name != nullptr ? name : "";
}

CUfunction KernelHandle::function() const {
  CUfunction loaded = handle;
  if (is_kernel) CU(cuKernelGetFunction, &loaded, reinterpret_cast<CUkernel>(handle));
  return loaded;
}

bool KernelHandle::parameter(size_t index, size_t& offset, size_t& size) const {
  return (is_kernel ? CU_TRY(cuKernelGetParamInfo, reinterpret_cast<CUkernel>(handle), index, &offset, &size)
                    : CU_TRY(cuFuncGetParamInfo, handle, index, &offset, &size)) == CUDA_SUCCESS;
}

void note_cubin(std::string_view cubin) {
  std::vector<std::string> functions = wire::cubin_symbols(cubin).functions;
  if (std::ranges::none_of(functions, is_requested) && std::ranges::none_of(functions, is_in_a_stretch)) return;
  auto& handles = immortal<Handles>();
  const std::lock_guard lock(handles.mutex);
  const auto known = std::ranges::find(handles.cubins, cubin, &KeptCubin::bytes);
  just_loaded = known != handles.cubins.end()
                    ? &*known
                    : &handles.cubins.emplace_front(KeptCubin{std::string(cubin), std::move(functions)});
}

void note_handles(const CUpti_CallbackData& finished_call) {
  const CUpti_CallbackData& call = finished_call;
  const std::string_view name = call.functionName;
  if (name.starts_with("cuTensorMapEncode")) {  // all its forms start alike
    const auto& encoded = *static_cast<const cuTensorMapEncodeTiled_params*>(call.functionParams);
    note_tensor_map(encoded.tensorMap, encoded.globalAddress);
  } else if (name == "cuTensorMapReplaceAddress") {
    const auto replaced = first_argument<cuTensorMapReplaceAddress_params>(call);
    note_tensor_map(replaced.tensorMap, replaced.globalAddress);
  } else if (name == "cuTexObjectCreate" || name == "cuSurfObjectCreate") {
    const std::lock_guard lock(immortal<Handles>().mutex);
    immortal<Handles>().textures.insert(*first_argument<CUtexObject*>(call));
  } else if (just_loaded == nullptr) {
    return;
  } else if (name.starts_with("cuModuleLoad") || name == "cuLibraryGetModule") {
    name_module(*first_argument<CUmodule*>(call));
  } else if (CUmodule module = nullptr;
             (name == "cuModuleGetFunction" || name == "cuKernelGetFunction") &&
             CU_TRY(cuFuncGetModule, &module, *first_argument<CUfunction*>(call)) == CUDA_SUCCESS) {
    name_module(module);
  }
  just_loaded = nullptr;
}

std::string cubin_of(const KernelHandle& kernel, const std::string& symbol) {
  auto& handles = immortal<Handles>();
  const auto has_it = [&](const KeptCubin& cubin) { return std::ranges::count(cubin.functions, symbol) > 0; };
  if (const std::lock_guard lock(handles.mutex); std::ranges::none_of(handles.cubins, has_it)) return {};
  CUmodule module = nullptr;
  CU(cuFuncGetModule, &module, kernel.function());
  name_module(module);
  const std::lock_guard lock(handles.mutex);
  const auto known = handles.modules.find(module);
  return known != handles.modules.end() && has_it(*known->second) ? known->second->bytes
                                                                  : std::ranges::find_if(handles.cubins, has_it)->bytes;
}

std::optional<uint64_t> tensor_map_address(std::string_view bytes) {
  auto& handles = immortal<Handles>();
  const std::lock_guard lock(handles.mutex);
  const auto found = handles.tensor_maps.find(bytes.substr(0, sizeof(CUtensorMap)));
  return found != handles.tensor_maps.end() ? std::optional(found->second) : std::nullopt;
}

bool is_texture(uint64_t value) {
  const std::lock_guard lock(immortal<Handles>().mutex);
  return immortal<Handles>().textures.contains(value);
}

}  // namespace cuwhy::probe
