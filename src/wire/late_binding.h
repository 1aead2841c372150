// The probe and replay bind the driver when they first call it, so that both load on a machine that has none, or an
// older one. The caller includes cuda.h.
#pragma once

#include <dlfcn.h>

#include "base/error.h"

namespace cuwhy::wire {

inline void* driver_symbol(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) fail("this machine has no NVIDIA driver (libcuda.so.1 was not found)");
  void* symbol = ::dlsym(driver, name);
  if (symbol == nullptr) fail("the driver lacks {}; version 550 or newer is needed", name);
  return symbol;
}

inline void require_success(int result, const char* call) {
  if (result == 0) return;
  const char* name = nullptr;
  reinterpret_cast<int (*)(int, const char**)>(driver_symbol("cuGetErrorName"))(result, &name);
  fail("{} failed with {}", call, name != nullptr ? name : std::to_string(result));
}

}  // namespace cuwhy::wire

// The name is expanded first, so it gets the version suffix that cuda.h gives it.
#define CUWHY_NAME_OF(function) #function
#define CUWHY_BOUND(finder, function)                                                                   \
  ([] {                                                                                                 \
    static const auto bound = reinterpret_cast<decltype(&(function))>(finder(CUWHY_NAME_OF(function))); \
    return bound;                                                                                       \
  }())

// The first returns the driver's result. The second throws Error unless it is success.
#define CU_TRY(function, ...) CUWHY_BOUND(cuwhy::wire::driver_symbol, function)(__VA_ARGS__)
#define CU(function, ...) cuwhy::wire::require_success(CU_TRY(function, __VA_ARGS__), #function)
