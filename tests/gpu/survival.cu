// Launches `early` 20 times and `late` 20 times, and between them does what its argument says.
#include <cuda_runtime.h>
#include <cupti.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__global__ void early(int* count) { atomicAdd(count, 1); }
__global__ void late(int* count) { atomicAdd(count, 1); }

namespace {

constexpr int kLaunches = 20;
std::atomic<int> kernels_profiled = 0;

void require(bool condition, const char* otherwise) {
  if (condition) return;
  std::fprintf(stderr, "survival: %s\n", otherwise);
  std::exit(70);
}

void launch(void (*kernel)(int*)) {
  int* count = nullptr;
  int result = 0;
  cudaMalloc(&count, sizeof result);
  cudaMemsetAsync(count, 0, sizeof result, cudaStreamPerThread);
  std::array<void*, 1> arguments{static_cast<void*>(&count)};
  for (int i = 0; i < kLaunches; ++i) {
    cudaLaunchKernel(reinterpret_cast<void*>(kernel), 1, 1, arguments.data(), 0, cudaStreamPerThread);
  }
  cudaMemcpyAsync(&result, count, sizeof result, cudaMemcpyDeviceToHost, cudaStreamPerThread);
  require(cudaStreamSynchronize(cudaStreamPerThread) == cudaSuccess && result == kLaunches, "a wrong result");
}

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void CUPTIAPI count_kernels(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ++kernels_profiled;
  }
  std::free(buffer);
}

void start_profiler(bool subscribe) {
  CUpti_SubscriberHandle handle = nullptr;
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  require(!subscribe || cuptiSubscribe(&handle, ignore, nullptr) == CUPTI_SUCCESS, "cuptiSubscribe failed");
  require(cuptiActivityRegisterCallbacks(lend_buffer, count_kernels) == CUPTI_SUCCESS &&
              cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS,
          "the profiler did not start");
}

void stop_profiler(int kernels) {
  cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  require(kernels_profiled == kernels, "the profiler saw another number of kernels");
  require(cuptiFinalize() == CUPTI_SUCCESS, "cuptiFinalize failed");
}

void die(const std::string& how) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  usleep(600'000);  // two of the probe's flushes
  if (how == "abort") std::abort();
  if (how == "_exit") _exit(0);
  std::raise(SIGKILL);
}

void fork_a_child() {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

}  // namespace

int main(int count, char** arguments) {
  const std::string what = count > 1 ? arguments[1] : "whole";
  const bool profiles_all = what == "subscribe-first" || what == "activity-first";
  if (profiles_all) start_profiler(what == "subscribe-first");
  launch(early);
  if (what == "kill" || what == "abort" || what == "_exit") die(what);
  if (what == "whole") usleep(900'000);  // so that those look faster
  if (what == "fork") fork_a_child();
  if (what == "reset") require(cudaDeviceReset() == cudaSuccess, "the reset failed");
  if (what == "profile") start_profiler(true);
  if (what == "threads") {
    std::array<std::thread, 16> threads;
    for (std::thread& thread : threads) thread = std::thread(launch, late);
    for (std::thread& thread : threads) thread.join();
  } else {
    launch(late);
  }
  if (what == "profile" || profiles_all) stop_profiler(profiles_all ? 2 * kLaunches : kLaunches);
}
