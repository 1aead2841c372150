// Modules of kernels.cu, whose kernels run here as host code. A launch's time follows from its accesses.
#include <elf.h>

#include <cstring>

#include "standin/kernels.h"
#include "standin/launching.h"
#include "standin/real_memory.h"

namespace standin {
namespace {

constexpr uint64_t kDeviceAccess = 3000, kRemoteAccess = 15000, kDawdling = 12000;
constexpr uint64_t kSavedInWindow = 2000, kForEachPreferredBlock = 1000;

struct HostThread {
  float gain_value;
  CUaccessPolicyWindow window;
  unsigned number = 0;
  Behaviour cost;
  uint64_t sink = 0;

  unsigned index() const { return number; }
  float gain() const { return gain_value; }
  void dawdle() { cost.ns += kDawdling; }

  template <class T>
  T& at(T* pointer) {
    const auto found = mapping_at(reinterpret_cast<uint64_t>(pointer));
    cost.faults = cost.faults || !found;
    cost.ns += found && (found->kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED || found->device != 0) ? kRemoteAccess
                                                                                                 : kDeviceAccess;
    const uint64_t in_window = reinterpret_cast<uint64_t>(pointer) - reinterpret_cast<uint64_t>(window.base_ptr);
    if (in_window < window.num_bytes && window.hitProp == CU_ACCESS_PROPERTY_PERSISTING) cost.ns -= kSavedInWindow;
    return found ? *pointer : *reinterpret_cast<T*>(&sink);
  }
};

using Body = void (*)(HostThread&, Arguments);
#define STANDIN_BODY(variant) {"shade_" #variant, shade_one<Variant::variant, HostThread>},
const std::map<std::string, Body> kBodies{
    STANDIN_VARIANTS(STANDIN_BODY){"shade_packed", shade_one<Variant::plain, HostThread>}};

}  // namespace

Behaviour execute(const Launch& launch) {
  take_effects_until(kNever);
  Arguments given{};
  std::memcpy(&given, launch.arguments.data(), launch.arguments.size());
  HostThread thread{*launch.function->module->gain, launch.window};
  static std::atomic<unsigned> launches = 0;
  if (setting("rounding_varies", 0) != 0) thread.gain_value *= 1 + static_cast<float>(++launches % 3) * 0x1p-23F;
  thread.cost.ns += launch.preferred_cluster * kForEachPreferredBlock;
  const Body body = kBodies.at(launch.function->symbol);
  for (; thread.number < launch.grid.x * launch.block.x && !thread.cost.faults; ++thread.number) body(thread, given);
  if (cache_is_cold.exchange(false)) thread.cost.ns += setting("cold_cache_ns", 0);
  return thread.cost;
}

}  // namespace standin

using namespace standin;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return call_in_context(STANDIN_DRIVER_API(cuModuleLoadData), cuModuleLoadData_params{module, image}, [&] {
    Elf64_Ehdr header{};
    std::memcpy(&header, image, sizeof header);
    const size_t size = std::max(header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr),
                                 header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
    const std::string cubin(static_cast<const char*>(image), size);
    const auto built = [&](const std::string& how) { return cubin.find("built_" + how) != std::string::npos; };
    announce_module(cubin);
    *module =
        new CUmod_st{reinterpret_cast<float*>(allocate_real(sizeof(float), CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC)),
                     built("slow"), built("flawed"), built("gained")};
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule hmod) {
  free_real(reinterpret_cast<uint64_t>(hmod->gain));
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  if (!kBodies.contains(name) && !is_link(name)) return CUDA_ERROR_NOT_FOUND;
  *hfunc = new CUfunc_st{.symbol = name, .module = hmod, .parameters = {{0, 8}, {8, 8}, {16, 4}}};
  if ((*hfunc)->symbol == "shade_packed") (*hfunc)->parameters = {{0, sizeof(Arguments)}};
  if (is_link(name)) (*hfunc)->parameters = parameters_of_link(hmod);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  if (std::string_view(name) != "shade_gain") return CUDA_ERROR_NOT_FOUND;
  std::tie(*dptr, *bytes) = std::pair(reinterpret_cast<CUdeviceptr>(hmod->gain), sizeof(float));
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  if (paramIndex >= func->parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  std::tie(*paramOffset, *paramSize) = func->parameters[paramIndex];
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* hmod, CUfunction hfunc) {
  *hmod = hfunc->module;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char** name, CUfunction hfunc) {
  *name = hfunc->symbol.c_str();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* pi, CUfunction_attribute /*attrib*/, CUfunction /*hfunc*/) {
  *pi = -1;  // the carveout, which is all that cuwhy asks for
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction /*hfunc*/, CUfunction_attribute /*attrib*/, int /*value*/) {
  return CUDA_SUCCESS;
}
