#include "replay/stretch/playback.h"

#include <algorithm>
#include <cstring>

#include "base/bytes.h"
#include "base/parallel.h"
#include "replay/launching.h"
#include "wire/late_binding.h"
#include "wire/stretches.h"

namespace cuwhy::replay {
namespace {

constexpr uint64_t kChunksAtOnce = 64;
constexpr double kMostPlaybackSeconds = 30;

char* playback_staging() {
  static void* const memory = [] {
    void* made = nullptr;
    CU(cuMemHostAlloc, &made, kChunksAtOnce * wire::kChunkBytes, 0);
    return made;
  }();
  return static_cast<char*>(memory);
}

CUmodule module_of(const wire::Capsule& capsule) {
  static std::map<std::string_view, CUmodule> loaded;
  const auto [entry, fresh] = loaded.try_emplace(capsule.cubin);
  if (fresh) entry->second = load_module(capsule);
  return entry->second;
}

wire::Capsule memory_of(const std::vector<const wire::Capsule*>& launches) {
  wire::Capsule memory;
  for (const wire::Capsule* launch : launches) {
    memory.fixed_addresses |= launch->fixed_addresses;
    for (const wire::Buffer& buffer : launch->buffers) {
      if (!buffer.symbol.empty()) continue;
      const auto known = std::ranges::find_if(memory.buffers, [&](const wire::Buffer& other) {
        return other.holds(buffer.address) || buffer.holds(other.address);
      });
      if (known == memory.buffers.end()) {
        memory.buffers.push_back(buffer);
      } else if (known->address != buffer.address || known->size != buffer.size) {
        fail("its memory is allocated anew between its launches");
      }
    }
  }
  return memory;
}

std::vector<wire::Place> places_of(const wire::Capsule& memory) {
  std::vector<wire::Place> places;
  places.reserve(memory.buffers.size());
  for (const wire::Buffer& buffer : memory.buffers) places.push_back(wire::replayed_place(buffer.place));
  return places;
}

}  // namespace

std::span<char> part_in(Span span, uint64_t address, std::span<char> bytes) {
  const uint64_t begin = std::max(span.address, address), end = std::min(span.end(), address + bytes.size());
  return begin < end ? bytes.subspan(begin - address, end - begin) : std::span<char>();
}

Playback::Playback(const AddressSpace& space, const Series& series, std::vector<const wire::Capsule*> launches)
    : series_(series),
      launches_(std::move(launches)),
      memory_(memory_of(launches_)),
      index_(memory_.buffers),
      arena_(space, memory_, places_of(memory_)) {}

uint64_t Playback::home_of(uint64_t address) const {
  const std::optional<size_t> buffer = index_.find(address);
  return buffer ? arena_.addresses()[*buffer] + (address - memory_.buffers[*buffer].address) : address;
}

void Playback::upload(const wire::Buffer& buffer, const Edit& edit) const {
  char* const staging = playback_staging();
  for (uint64_t first = 0; first < buffer.chunks(); first += kChunksAtOnce) {
    parallel_for(std::min(kChunksAtOnce, buffer.chunks() - first), [&](size_t i) {
      const std::string_view bytes = series_.chunk(buffer, first + i, false);
      const std::span<char> staged(staging + i * wire::kChunkBytes, bytes.size());
      std::ranges::copy(bytes, staged.begin());
      if (edit) edit(buffer.address + (first + i) * wire::kChunkBytes, staged);
    });
    const uint64_t offset = first * wire::kChunkBytes;
    CU(cuMemcpy, home_of(buffer.address) + offset, reinterpret_cast<CUdeviceptr>(staging),
       std::min(kChunksAtOnce * wire::kChunkBytes, buffer.size - offset));
  }
}

// What memsets and copies from the host did between two launches.
void Playback::patch(const wire::Buffer& earlier, const wire::Buffer& now) const {
  for (uint64_t index = 0; index < now.chunks(); ++index) {
    const std::string_view left = series_.chunk(earlier, index, true), found = series_.chunk(now, index, false);
    if (left.data() == found.data()) continue;
    const size_t begin = std::ranges::mismatch(left, found).in1 - left.begin();
    const size_t end = left.rend() - std::mismatch(left.rbegin(), left.rend(), found.rbegin()).first;
    if (begin < end)
      CU(cuMemcpy, home_of(now.address) + index * wire::kChunkBytes + begin,
         reinterpret_cast<CUdeviceptr>(&found[begin]), end - begin);
  }
}

void Playback::launch(const wire::Capsule& capsule, std::set<std::pair<CUmodule, std::string>>& variables_set) const {
  std::string arguments = capsule.arguments;
  for (const wire::Slot& slot : wire::pointer_slots(capsule)) {
    const uint64_t home = home_of(load<uint64_t>(arguments, slot.offset));
    std::memcpy(&arguments[slot.offset], &home, sizeof home);
  }
  if (capsule.symbol == wire::kCopySymbol) {
    const auto [target, source, bytes] = load<std::array<uint64_t, 3>>(arguments);
    return CU(cuMemcpy, target, source, bytes);
  }
  CUmodule module = module_of(capsule);
  for (const wire::Buffer& buffer : capsule.buffers) {
    if (buffer.symbol.empty() || buffer.input.empty() || !variables_set.emplace(module, buffer.symbol).second) continue;
    const std::optional<uint64_t> home = variable_in(module, buffer);
    for (uint64_t index = 0; home && index < buffer.chunks(); ++index)
      CU(cuMemcpyHtoD, *home + index * wire::kChunkBytes, series_.chunk(buffer, index, false).data(),
         buffer.chunk_bytes(index));
  }
  CUfunction function = nullptr;
  CU(cuModuleGetFunction, &function, module, capsule.symbol.c_str());
  allow_shape(function, capsule.shape);
  std::vector<void*> parameters;
  parameters.reserve(capsule.parameters.size());
  for (const wire::Parameter& parameter : capsule.parameters) parameters.push_back(&arguments[parameter.offset]);
  launch_kernel(function, capsule.shape, parameters);
}

void Playback::run(const Edit& edit) {
  for (const wire::Buffer& buffer : memory_.buffers) upload(buffer, edit);
  std::map<uint64_t, const wire::Buffer*> latest;
  std::set<std::pair<CUmodule, std::string>> variables_set;
  for (const wire::Capsule* capsule : launches_) {
    for (const wire::Buffer& buffer : capsule->buffers) {
      const wire::Buffer* earlier = buffer.symbol.empty() ? std::exchange(latest[buffer.address], &buffer) : nullptr;
      if (earlier != nullptr) patch(*earlier, buffer);
    }
    launch(*capsule, variables_set);
    wait_for_gpu(kMostPlaybackSeconds);
  }
}

std::string Playback::read(Span span) const {
  const wire::Buffer* buffer = allocation_in(memory_, span.address);
  if (buffer == nullptr) return {};
  std::string bytes(std::min(span.size, buffer->address + buffer->size - span.address), 0);
  CU(cuMemcpy, reinterpret_cast<CUdeviceptr>(bytes.data()), home_of(span.address), bytes.size());
  return bytes;
}

}  // namespace cuwhy::replay
