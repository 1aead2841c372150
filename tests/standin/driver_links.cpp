// The kernels of links.cu, as host code. Each takes effect only when its time on the stream is over.
#include <cstring>

#include "standin/launching.h"
#include "standin/links.h"
#include "standin/machine.h"
#include "standin/real_memory.h"

namespace standin {
namespace {

constexpr uint64_t kSlowBuildFactor = 3;

struct LinkKernel {
  Link link;
  size_t element_bytes;
};

#define STANDIN_LINK_KERNELS(link) \
  {#link "_f32", {Link::link, sizeof(float)}}, {#link "_bf16", {Link::link, sizeof(Brain)}},
const std::map<std::string, LinkKernel> kLinkKernels{STANDIN_LINKS(STANDIN_LINK_KERNELS)};

struct LinkCall {
  LinkKernel kernel;
  bool flawed;
  unsigned threads;
  void *a = nullptr, *b = nullptr, *out = nullptr;
  unsigned count = 0;

  explicit LinkCall(const Launch& launch)
      : kernel(kLinkKernels.at(launch.function->symbol)),
        flawed(launch.function->module->flawed),
        threads(launch.grid.x * launch.block.x) {
    const auto& parameters = launch.function->parameters;
    const auto read = [&](size_t index, void* value) {
      std::memcpy(value, &launch.arguments[parameters[index].first], parameters[index].second);
    };
    read(0, static_cast<void*>(&a));
    read(1, static_cast<void*>(&b));
    read(parameters.size() - 2, static_cast<void*>(&out));
    read(parameters.size() - 1, &count);
  }

  bool faults() const {
    const auto is_whole = [&](void* array) {
      const auto address = reinterpret_cast<uint64_t>(array);
      const auto found = mapping_at(address);
      return found && address + count * kernel.element_bytes <= found->address + found->size;
    };
    return !is_whole(a) || !is_whole(out) || (b != nullptr && !is_whole(b));
  }

  template <class T>
  void run() const {
    for (unsigned i = 0; i < threads; ++i)
      run_link(kernel.link, flawed, i, static_cast<T*>(a), static_cast<T*>(b), static_cast<T*>(out), count);
  }
};

}  // namespace

bool is_link(const std::string& symbol) { return kLinkKernels.contains(symbol); }

std::vector<std::pair<size_t, size_t>> parameters_of_link(CUmodule module) {
  if (module->gained) return {{0, 8}, {8, 8}, {16, 4}, {24, 8}, {32, 4}};
  return {{0, 8}, {8, 8}, {16, 8}, {24, 4}};
}

Behaviour cost_of_link(const Launch& launch, CUstream stream) {
  static const uint64_t warm = setting("link_ns", 100'000), cold = setting("cold_cache_ns", 0);
  static const uint64_t contended = setting("contention_ns", 0);
  const CUmod_st& module = *launch.function->module;
  const uint64_t ns = warm + (cache_is_cold.exchange(false) ? cold : 0) + (stream != nullptr ? contended : 0);
  return {.ns = ns * (module.slow || module.gained ? kSlowBuildFactor : 1), .faults = LinkCall(launch).faults()};
}

Effect effect_of_link(const Launch& launch) {
  return [call = LinkCall(launch)] {
    return call.kernel.element_bytes == sizeof(float) ? call.run<float>() : call.run<Brain>();
  };
}

}  // namespace standin
