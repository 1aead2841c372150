#pragma once

#include <cuda.h>

#include <optional>
#include <span>

#include "wire/capsule.h"

namespace cuwhy::replay {

CUmodule load_module(const wire::Capsule& capsule);

// Where the module has a capsule's variable, if it has one of that size.
std::optional<uint64_t> variable_in(CUmodule module, const wire::Buffer& buffer);

// Sets the attributes that launches in this shape need.
void allow_shape(CUfunction function, const wire::LaunchShape& shape);

// On the default stream. It does not wait.
void launch_kernel(CUfunction function, const wire::LaunchShape& shape, std::span<void*> parameters,
                   const std::optional<CUaccessPolicyWindow>& window = {});

}  // namespace cuwhy::replay
