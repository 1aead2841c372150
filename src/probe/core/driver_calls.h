#pragma once

// The arguments of the driver's calls, as its callbacks give them. Changing one at a call's start changes the call.

#include <cupti.h>

#include <optional>
#include <string_view>

#include "probe/capture/launch.h"

namespace cuwhy::probe {

// The forms for a per-thread default stream take the same arguments as the plain ones.
struct DriverName {
  explicit DriverName(std::string_view function);

  CUstream resolved(CUstream stream) const {
    return stream != nullptr ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }

  std::string_view stem;  // "cuMemcpyDtoHAsync"
  bool per_thread;
};

template <class Arguments>
Arguments& arguments_of(const CUpti_CallbackData& call) {
  return *static_cast<Arguments*>(const_cast<void*>(call.functionParams));
}

inline CUresult result_of(const CUpti_CallbackData& call) {
  return call.functionReturnValue != nullptr ? *static_cast<const CUresult*>(call.functionReturnValue)
                                             : CUDA_ERROR_UNKNOWN;
}

struct StreamLaunch {
  LaunchCall call;
  CUstream stream = nullptr;
  CUfunction* function = nullptr;  // among the call's arguments
};
std::optional<StreamLaunch> launch_in(const DriverName& name, const CUpti_CallbackData& call);

struct LinearCopy {
  enum class Way { to_device, to_host, on_device, by_address };
  uint64_t target = 0, source = 0, bytes = 0;
  Way way = Way::by_address;
  bool blocks = false;
  CUstream stream = nullptr;
};
std::optional<LinearCopy> copy_in(const DriverName& name, const CUpti_CallbackData& call);

bool is_on_device(uint64_t address);

}  // namespace cuwhy::probe
