// Steps of a program that uses CUPTI itself. Each fails unless CUPTI serves it as its only client.
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>

#include <array>
#include <atomic>

#include "standin/script.h"
#include "standin/tracer.h"

#ifdef STANDIN_LINKS_CUPTI
#define STANDIN_CUPTI(name) name
#else
#define STANDIN_CUPTI(name) reinterpret_cast<decltype(&(name))>(::dlsym(::dlopen("libcupti.so.13", RTLD_LAZY), #name))
#endif
#define STANDIN_REQUIRE(name, ...) require(STANDIN_CUPTI(name)(__VA_ARGS__) == CUPTI_SUCCESS, #name " failed")

namespace standin {
namespace {

constexpr uint64_t kOwnEpoch = uint64_t{1} << 62;

// Not from malloc, so that nobody else can free it. One is enough for a short profile.
alignas(8) std::array<uint8_t, 4 << 20> profile_buffer;
std::atomic<int64_t> kernels_profiled = 0;

void subscribe(const Step& /*step*/) {
  CUpti_SubscriberHandle handle = nullptr;
  STANDIN_REQUIRE(cuptiSubscribe, &handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
}

void register_own_clock(const Step& /*step*/) {
  STANDIN_REQUIRE(cuptiActivityRegisterTimestampCallback, [] { return kOwnEpoch + now(); });
}

void lend_profile_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = profile_buffer.data();
  *size = profile_buffer.size();
  *most_records = 0;
}

void count_kernels(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  require(buffer == profile_buffer.data(), "the profiler was handed somebody else's buffer");
  for (CUpti_Activity* record = nullptr;
       STANDIN_CUPTI(cuptiActivityGetNextRecord)(buffer, used, &record) == CUPTI_SUCCESS; ++kernels_profiled) {
    require(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "the profiler got a record that it did not enable");
    require(reinterpret_cast<CUpti_ActivityKernel10*>(record)->start > kOwnEpoch, "a record is by another clock");
  }
}

// The order of PyTorch's profiler.
void profile_block(const Step& step) {
  kernels_profiled = 0;
  STANDIN_REQUIRE(cuptiActivityRegisterCallbacks, lend_profile_buffer, count_kernels);
  register_own_clock(step);
  STANDIN_REQUIRE(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  run_steps(step.block);
  cudaDeviceSynchronize();
  STANDIN_REQUIRE(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  STANDIN_REQUIRE(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  require(kernels_profiled == step.number(), "the profiler saw " + std::to_string(kernels_profiled) + " kernels");
}

const Verbs kCuptiVerbs{
    {"subscribe", subscribe},
    {"profile", profile_block},
    {"own_clock", register_own_clock},
    {"stop_kernel_records",
     [](const Step&) { STANDIN_REQUIRE(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL); }},
    {"finalize", [](const Step&) { STANDIN_REQUIRE(cuptiFinalize); }},
};

}  // namespace
}  // namespace standin
