#include "probe/capture/launch.h"

#include <filesystem>

#include "base/bytes.h"
#include "wire/cubin_symbols.h"
#include "wire/late_binding.h"
#include "wire/stretches.h"

namespace cuwhy::probe {
namespace {

std::string_view packed_arguments(void** extra) {
  const char* bytes = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) bytes = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
  }
  return bytes != nullptr ? std::string_view(bytes, size) : std::string_view();
}

}  // namespace

void LaunchCall::apply(const CUlaunchAttribute& attribute) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: shape.cooperative = value.cooperative != 0; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      shape.cluster_policy = value.clusterSchedulingPolicyPreference;
      break;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      shape.carveout = static_cast<int32_t>(value.sharedMemCarveout);
      break;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW: {
      const CUaccessPolicyWindow& window = value.accessPolicyWindow;
      shape.window = {window.num_bytes, 0, window.hitRatio, window.hitProp, window.missProp};
      if (window.num_bytes == 0) shape.window = {};
      window_address = reinterpret_cast<uint64_t>(window.base_ptr);
      break;
    }
    default: break;  // the rest say how it relates to other launches
  }
  if (attribute.id == wire::kPreferredClusterAttribute)
    shape.preferred_cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
}

CallSaver::CallSaver(wire::CapsuleWriter& writer, uint64_t most_bytes, const std::string& symbol,
                     const LaunchCall& call)
    : writer_(writer),
      capsule_{.symbol = symbol, .shape = call.shape, .window_address = call.window_address},
      kernel_(call.function),
      memory_(capsule_.buffers, writer, most_bytes) {
  // A cluster of one block is none, unless it is the fallback for a larger one.
  wire::LaunchShape& shape = capsule_.shape;
  if (shape.preferred_cluster == wire::Extents{1, 1, 1}) shape.preferred_cluster = {};
  if (shape.cluster == wire::Extents{1, 1, 1} && shape.preferred_cluster[0] == 0) shape.cluster = {};
  if (symbol.find("nccl") != std::string::npos || symbol.find("nvshmem") != std::string::npos)
    fail("it is a collective, which cannot run without the other ranks");
  read_arguments(*kernel_, call, capsule_);
  for (size_t index = 0; const auto& [offset, size] : capsule_.parameters) {
    ++index;
    if (size == sizeof(uint64_t) && is_texture(load<uint64_t>(capsule_.arguments, offset)))
      fail("its argument {} is a texture or surface object, which cannot be replayed", index);
  }
  CU(cuCtxSynchronize);
  capsule_.cubin = cubin_of(*kernel_, symbol);
  if (!capsule_.cubin.empty()) add_variables(true);
  follow_arguments();
}

CallSaver::CallSaver(wire::CapsuleWriter& writer, uint64_t most_bytes, const CopyCall& call)
    : writer_(writer),
      capsule_{.symbol = call.to_host ? wire::kReadBackSymbol : wire::kCopySymbol},
      memory_(capsule_.buffers, writer, most_bytes) {
  for (const uint64_t word : {call.to_host ? 0 : call.target, call.source, call.bytes}) {
    capsule_.parameters.push_back({static_cast<uint32_t>(capsule_.arguments.size()), sizeof word});
    capsule_.arguments.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  CU(cuCtxSynchronize);
  follow_arguments();
}

uint64_t CallSaver::finish(CUresult result) {
  wire::require_success(result, "the launch");
  wire::require_success(CU_TRY(cuCtxSynchronize), "the kernel");
  memory_.save_output();
  if (kernel_ && capsule_.cubin.empty()) {  // the launch itself loaded it, so its variables had their initial values
    capsule_.cubin = cubin_of(*kernel_, capsule_.symbol);
    if (capsule_.cubin.empty()) fail("CUPTI did not hand over its code");
    add_variables(false);
  }
  describe_context();
  return writer_.finish(capsule_);
}

LaunchCapture::LaunchCapture(Claim claim, const std::string& symbol, const LaunchCall& call)
    : claim_(std::move(claim)) {
  try {
    saver_.emplace(writer_.emplace(claim_.stem + wire::kCapsuleSuffix), claim_.most_bytes, symbol, call);
    saver_->capsule().launch = claim_.launch;
    saver_->save_input();
  } catch (const std::exception& error) {
    give_up(error.what());
  }
}

// The half-written capsule goes first: if it has filled the disk, the reason needs its room.
void LaunchCapture::give_up(const std::string& reason) {
  saver_.reset();
  writer_.reset();
  claim_.refuse(reason);
}

void LaunchCapture::finish(CUresult launched) {
  try {
    if (saver_) saver_->finish(launched);
  } catch (const std::exception& error) {
    give_up(error.what());
  }
}

void read_arguments(const KernelHandle& kernel, const LaunchCall& call, wire::Capsule& capsule) {
  const std::string_view packed = packed_arguments(call.extra);
  size_t offset = 0;
  for (size_t index = 0, size = 0; kernel.parameter(index, offset, size); ++index) {
    capsule.parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
    capsule.arguments.resize(std::max(capsule.arguments.size(), (offset + size + 7) / 8 * 8));
    const std::string_view value = call.parameters != nullptr
                                       ? std::string_view(static_cast<const char*>(call.parameters[index]), size)
                                       : packed.substr(std::min(offset, packed.size()), size);
    capsule.arguments.replace(offset, value.size(), value);
  }
}

void CallSaver::follow_arguments() {
  const std::string_view arguments = capsule_.arguments;
  for (size_t offset = 0; offset < arguments.size(); offset += sizeof(uint64_t)) {
    memory_.follow(load<uint64_t>(arguments, offset), wire::Buffer::kNoParent, offset);
    if (const auto address = tensor_map_address(arguments.substr(offset))) {
      memory_.follow(*address, wire::Buffer::kNoParent, offset);
      capsule_.fixed_addresses = true;
    }
  }
}

void CallSaver::add_variables(bool with_values) {
  CUmodule module = nullptr;
  CU(cuFuncGetModule, &module, kernel_->function());
  for (const std::string& symbol : wire::cubin_symbols(capsule_.cubin).variables) {
    CUdeviceptr address = 0;
    size_t size = 0;
    // The driver does not know the compiler's own tables, which no program can change.
    if (CU_TRY(cuModuleGetGlobal, &address, &size, module, symbol.c_str()) != CUDA_SUCCESS || size == 0) continue;
    if (with_values) {
      memory_.add_variable(symbol, address, size);
    } else {
      capsule_.buffers.push_back({.address = address, .size = size, .symbol = symbol});
    }
  }
}

void CallSaver::describe_context() {
  if (kernel_ && capsule_.shape.carveout < 0)
    CU(cuFuncGetAttribute, &capsule_.shape.carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
       kernel_->function());
  CU(cuCtxGetLimit, &capsule_.stack_bytes, CU_LIMIT_STACK_SIZE);
  if (capsule_.shape.window.bytes != 0)
    CU(cuCtxGetLimit, &capsule_.shape.window.set_aside, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
  CU(cuDriverGetVersion, &capsule_.cuda_version);
  CUdevice device = 0;
  CUuuid uuid{};
  std::array<char, 256> name{};
  CU(cuCtxGetDevice, &device);
  CU(cuDeviceGetUuid_v2, &uuid, device);
  CU(cuDeviceGetName, name.data(), name.size() - 1, device);
  capsule_.device = name.data();
  capsule_.device_uuid.assign(uuid.bytes, sizeof uuid.bytes);
  std::error_code ignored;
  capsule_.program = std::filesystem::read_symlink("/proc/self/exe", ignored);
}

}  // namespace cuwhy::probe
