#include "probe/core/driver_calls.h"

#include <algorithm>

#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

template <class Given>
wire::LaunchShape shape_of(const Given& given) {
  return {.grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
          .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
          .dynamic_shared = given.sharedMemBytes};
}

}  // namespace

DriverName::DriverName(std::string_view function)
    : stem(function.substr(0, function.find('_'))),
      per_thread(function.ends_with("_ptsz") || function.ends_with("_ptds")) {}

std::optional<StreamLaunch> launch_in(const DriverName& name, const CUpti_CallbackData& call) {
  if (name.stem == "cuLaunchKernel") {
    auto& given = arguments_of<cuLaunchKernel_params>(call);
    return StreamLaunch{
        {given.f, shape_of(given), given.kernelParams, given.extra}, name.resolved(given.hStream), &given.f};
  }
  if (name.stem == "cuLaunchCooperativeKernel") {
    auto& given = arguments_of<cuLaunchCooperativeKernel_params>(call);
    StreamLaunch launch{{given.f, shape_of(given), given.kernelParams}, name.resolved(given.hStream), &given.f};
    launch.call.shape.cooperative = true;
    return launch;
  }
  if (name.stem != "cuLaunchKernelEx") return {};
  auto& given = arguments_of<cuLaunchKernelEx_params>(call);
  if (given.config == nullptr) return {};
  StreamLaunch launch{{given.f, shape_of(*given.config), given.kernelParams, given.extra},
                      name.resolved(given.config->hStream),
                      &given.f};
  for (unsigned i = 0; i < given.config->numAttrs; ++i) launch.call.apply(given.config->attrs[i]);
  return launch;
}

// All of them start alike, and those that do not block go on with their stream.
std::optional<LinearCopy> copy_in(const DriverName& name, const CUpti_CallbackData& call) {
  std::string_view stem = name.stem;
  if (!stem.starts_with("cuMemcpy")) return {};
  const bool blocks = !stem.ends_with("Async");
  stem.remove_prefix(std::string_view("cuMemcpy").size());
  stem.remove_suffix(blocks ? 0 : std::string_view("Async").size());
  constexpr std::array<std::string_view, 4> kWays{"HtoD", "DtoH", "DtoD", ""};
  const auto* way = std::ranges::find(kWays, stem);
  if (way == kWays.end()) return {};
  const auto& given = arguments_of<cuMemcpy_params>(call);
  return LinearCopy{
      given.dst,       given.src,
      given.ByteCount, static_cast<LinearCopy::Way>(way - kWays.begin()),
      blocks,          name.resolved(blocks ? nullptr : arguments_of<cuMemcpyAsync_params>(call).hStream)};
}

bool is_on_device(uint64_t address) {
  uint64_t type = 0;
  return CU_TRY(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE;
}

}  // namespace cuwhy::probe
