#include "replay/launching.h"

#include <vector>

#include "replay/gpu.h"
#include "wire/late_binding.h"

namespace cuwhy::replay {

CUmodule load_module(const wire::Capsule& capsule) {
  CUmodule module = nullptr;
  const CUresult result = CU_TRY(cuModuleLoadData, &module, capsule.cubin.data());
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
    fail("its code, from {}, cannot run on this {}", capsule.device, gpu().name);
  wire::require_success(result, "loading its code");
  return module;
}

std::optional<uint64_t> variable_in(CUmodule module, const wire::Buffer& buffer) {
  CUdeviceptr address = 0;
  size_t size = 0;
  const bool found = CU_TRY(cuModuleGetGlobal, &address, &size, module, buffer.symbol.c_str()) == CUDA_SUCCESS;
  return found && size == buffer.size ? std::optional(address) : std::nullopt;
}

void allow_shape(CUfunction function, const wire::LaunchShape& shape) {
  constexpr unsigned kDefaultMostDynamicShared = 48 << 10;
  if (shape.dynamic_shared > kDefaultMostDynamicShared) {
    CU(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.dynamic_shared);
  } else {  // static shared memory may leave less than the default
    CU_TRY(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.dynamic_shared);
  }
  CU(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, shape.carveout);
  CU_TRY(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

void launch_kernel(CUfunction function, const wire::LaunchShape& shape, std::span<void*> parameters,
                   const std::optional<CUaccessPolicyWindow>& window) {
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return attributes.emplace_back(CUlaunchAttribute{.id = id}).value;
  };
  if (shape.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (shape.cluster[0] != 0)
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {shape.cluster[0], shape.cluster[1], shape.cluster[2]};
  if (shape.cluster_policy != 0) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE).clusterSchedulingPolicyPreference =
        static_cast<CUclusterSchedulingPolicy>(shape.cluster_policy);
  }
  if (const wire::Extents& size = shape.preferred_cluster; size[0] != 0)
    add(static_cast<CUlaunchAttributeID>(wire::kPreferredClusterAttribute)).clusterDim = {size[0], size[1], size[2]};
  if (window) add(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW).accessPolicyWindow = *window;
  const CUlaunchConfig config{
      shape.grid[0],  shape.grid[1],        shape.grid[2], shape.block[0],    shape.block[1],
      shape.block[2], shape.dynamic_shared, nullptr,       attributes.data(), static_cast<unsigned>(attributes.size())};
  wire::require_success(CU_TRY(cuLaunchKernelEx, &config, function, parameters.data(), nullptr), "the launch");
}

}  // namespace cuwhy::replay
