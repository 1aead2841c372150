// What the functions and error codes of the CUDA runtime and driver mean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuwhy::model {

// `part_of_launch`: a driver call that the runtime makes for each launch, before it announces the launch itself.
enum class CallKind { launch, part_of_launch, graph_launch, graph_build, wait, copy, allocation, module_load, other };

// `api` is a name without its version, as api_name() gives it.
CallKind kind_of_call(std::string_view api);

// Whether the call always returns only after earlier work on the GPU has finished.
bool waits_for_gpu(std::string_view api);

// Whether an error means that a kernel crashed. The context is then dead, and every later call repeats the code.
bool is_fault(int32_t result);

// "invalid configuration (error 9)". The runtime and the driver number their common errors alike.
std::string describe_error(int32_t result);

}  // namespace cuwhy::model
