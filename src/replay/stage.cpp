#include "replay/stage.h"

#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "replay/launching.h"

namespace cuwhy::replay {
namespace {

constexpr uint64_t kStagedChunks = 32;
constexpr Swap kMemoryFactors = wire::kData | wire::kPlacement;

// Variables and tables of pointers depend on which code is loaded.
bool follows_code(const wire::Buffer& buffer) { return !buffer.symbol.empty() || buffer.holds_pointers; }

}  // namespace

Stage::Stage(Source& first, Source& second, double expected_ns)
    : sources_{&first, &second},
      pairs_(first.capsule(), second.capsule()),
      expected_seconds_(expected_ns * 1e-9),
      space_({&first.capsule(), &second.capsule()}) {
  CU(cuMemHostAlloc, reinterpret_cast<void**>(&staging_), kStagedChunks * wire::kChunkBytes, 0);
}

void Stage::wait(double slowdown) const {
  constexpr double kLeastSeconds = 3, kSlowdownAllowed = 100;
  wait_for_gpu(std::min(kLeastSeconds + kSlowdownAllowed * slowdown * expected_seconds_, 3600.0));
}

void Stage::build_arena() {
  const wire::Capsule& capsule = memory().capsule();
  std::vector<wire::Place> places;
  places.reserve(capsule.buffers.size());
  for (const wire::Buffer& buffer : capsule.buffers) places.push_back(wire::replayed_place(buffer.place));
  for (const auto& [ours, theirs] : pairs_.moved) {
    const wire::Buffer& model =
        giver(wire::kPlacement).capsule().buffers[(swap_ & wire::kPlacement) != 0 ? theirs : ours];
    places[(swap_ & wire::kData) != 0 ? theirs : ours] = wire::replayed_place(model.place);
  }
  mark_dirty({});
  dirty_.clear();
  known_.clear();
  arena_.reset();
  arena_.emplace(space_, capsule, places);
}

Stage::Code& Stage::load_code() {
  const wire::Capsule& capsule = giver(wire::kCode).capsule();
  Code& code = code_[(swap_ & wire::kCode) != 0 ? 1 : 0];
  if (code.module != nullptr) return code;
  code.module = load_module(capsule);
  CU(cuModuleGetFunction, &code.function, code.module, capsule.symbol.c_str());
  size_t offset = 0;
  size_t size = 0;
  size_t end = 0;
  while (CU_TRY(cuFuncGetParamInfo, code.function, code.offsets.size(), &offset, &size) == CUDA_SUCCESS) {
    code.offsets.push_back(offset);
    end = std::max(end, (offset + size + 7) / 8 * 8);
  }
  if (end != capsule.arguments.size())
    fail("the code takes {} bytes of arguments, and the capsule has {}", end, capsule.arguments.size());
  return code;
}

void Stage::unload_code() {
  wait();
  for (Code& code : code_) {
    if (code.module != nullptr) CU(cuModuleUnload, code.module);
    code = {};
  }
}

// The code's own variables are set first, and then those that the memory's side has too.
void Stage::bind_variables(const Code& code) {
  Source& owner = giver(wire::kCode);
  for (size_t i = 0; &owner != &memory() && i < owner.capsule().buffers.size(); ++i) {
    const wire::Buffer& buffer = owner.capsule().buffers[i];
    const auto address = buffer.symbol.empty() ? std::nullopt : variable_in(code.module, buffer);
    for (uint64_t chunk = 0; address && chunk < buffer.input.size(); ++chunk)
      CU(cuMemcpyHtoD, *address + chunk * wire::kChunkBytes, owner.input(i, chunk).data(), buffer.chunk_bytes(chunk));
  }
  const std::vector<wire::Buffer>& buffers = memory().capsule().buffers;
  homes_.clear();
  relocated_ = false;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const auto address = buffers[i].symbol.empty() ? arena_->addresses()[i] : variable_in(code.module, buffers[i]);
    homes_.push_back({.address = address.value_or(0), .size = address ? buffers[i].size : 0});
    relocated_ = relocated_ || homes_[i].address != buffers[i].address;
  }
  home_index_.emplace(homes_);
}

void Stage::set(Swap swap) {
  wait();
  const bool other_memory = !arena_ || ((swap ^ swap_) & kMemoryFactors) != 0;
  swap_ = swap;
  if (other_memory) build_arena();
  const Code& code = load_code();
  bind_variables(code);
  for (size_t i = 0; i < homes_.size(); ++i) {
    if (other_memory || follows_code(memory().capsule().buffers[i])) upload_input(i);
  }
  const Swap side = (swap & wire::kCode) != 0 ? 1 : 0;
  arguments_ = pairs_.fit == wire::Fit::none
                   ? source(side).capsule().arguments
                   : wire::mixed_arguments(source(0).capsule(), source(1).capsule(), pairs_, swap);
  translate(arguments_, true);

  const wire::LaunchShape& shape = giver(wire::kShape).capsule().shape;
  allow_shape(code.function, shape);
  if (std::exchange(set_aside_, shape.window.set_aside) != shape.window.set_aside) {
    CU(cuCtxResetPersistingL2Cache);
    CU(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, set_aside_);
  }
  restore();
}

void Stage::exchange_input(Changes& chunks) {
  restore();
  wait();
  mark_dirty({});
  dirty_.clear();
  known_.clear();
  memory().exchange_input(chunks);
  for (const auto& [place, earlier] : chunks)
    upload(place.first, place.second, memory().input(place.first, place.second));
}

double Stage::time_launch() {
  for (CUevent& event : events_) {
    if (event == nullptr) CU(cuEventCreate, &event, CU_EVENT_DEFAULT);
  }
  restore();
  CU(cuEventRecord, events_[0], nullptr);
  launch();
  CU(cuEventRecord, events_[1], nullptr);
  wait();
  // cuda.h of 12.8 and later renames it to a version that older drivers lack.
  static const auto elapsed =
      reinterpret_cast<decltype(&cuEventElapsedTime)>(wire::driver_symbol("cuEventElapsedTime"));
  float milliseconds = 0;
  wire::require_success(elapsed(&milliseconds, events_[0], events_[1]), "timing the launch");
  return milliseconds * 1e6;
}

// Where the memory's side has its own window, or else over the buffer that stands for the one in the shape's side.
std::optional<CUaccessPolicyWindow> Stage::cache_window() const {
  const wire::CacheWindow& window = giver(wire::kShape).capsule().shape.window;
  const Source& owner = memory().capsule().shape.window.bytes != 0 ? memory() : giver(wire::kShape);
  std::optional<size_t> buffer = window.bytes != 0 ? owner.index().find(owner.capsule().window_address) : std::nullopt;
  if (!buffer) return {};
  const uint64_t offset = owner.capsule().window_address - owner.capsule().buffers[*buffer].address;
  if (&owner != &memory()) {
    const bool from_second = &owner == &source(1);
    const auto pair = std::ranges::find(pairs_.buffers, *buffer,
                                        [&](const auto& each) { return from_second ? each.second : each.first; });
    if (pair == pairs_.buffers.end()) return {};
    buffer = from_second ? pair->first : pair->second;
  }
  if (offset >= homes_[*buffer].size) return {};
  return CUaccessPolicyWindow{reinterpret_cast<void*>(homes_[*buffer].address + offset), window.bytes, window.hit_ratio,
                              static_cast<CUaccessProperty>(window.on_hit),
                              static_cast<CUaccessProperty>(window.on_miss)};
}

void Stage::set_known(Swap swap) {
  set(swap);
  if (!known_.contains(swap)) run();
}

// An equal output alone would not do: a second sort finds its input sorted. But memory that the program's own launch
// left as it was is past that point.
bool Stage::repeats_in_place(Swap swap) {
  set_known(swap);
  if (!known_.at(swap)) return true;
  if (!memory().output().empty()) return false;
  const Changes first = run();
  launch();
  wait();
  const Changes second = read_back_all();
  mark_dirty(second);
  return first == second;
}

void Stage::translate(std::string& bytes, bool to_replay) const {
  if (!relocated_) return;
  const wire::BufferIndex& index = to_replay ? memory().index() : *home_index_;
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    const auto buffer = word != 0 ? index.find(word) : std::nullopt;
    if (!buffer || homes_[*buffer].size == 0) continue;
    const uint64_t shift = homes_[*buffer].address - memory().capsule().buffers[*buffer].address;
    word += to_replay ? shift : -shift;
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

void Stage::upload(size_t buffer, uint64_t chunk, std::string_view bytes) {
  if (homes_[buffer].size == 0) return;
  std::string patched;
  if (memory().capsule().buffers[buffer].holds_pointers) {
    patched = bytes;
    translate(patched, true);
    bytes = patched;
  }
  CU(cuMemcpy, homes_[buffer].address + chunk * wire::kChunkBytes, reinterpret_cast<CUdeviceptr>(bytes.data()),
     bytes.size());
}

void Stage::upload_input(size_t buffer) {
  for (uint64_t chunk = 0; chunk < memory().capsule().buffers[buffer].input.size(); ++chunk)
    upload(buffer, chunk, memory().input(buffer, chunk));
}

// Backups are dropped whenever the set changes, and made again by the next restore.
void Stage::mark_dirty(const Changes& changes) {
  const size_t earlier = dirty_.size();
  for (const auto& [place, bytes] : changes) dirty_.insert(place);
  if (!changes.empty() && dirty_.size() == earlier) return;
  for (const auto& [place, backup] : std::exchange(backups_, {})) CU(cuMemFree, backup.copy);
}

// From a copy on the device if there is room for one: that is quick, and leaves the cache as a kernel would.
void Stage::restore() {
  for (auto at = dirty_.begin(); at != dirty_.end();) {
    const auto [buffer, first] = *at;
    uint64_t end = first;
    for (; at != dirty_.end() && *at == std::pair(buffer, end); ++at) ++end;
    const wire::Buffer& saved = memory().capsule().buffers[buffer];
    const CUdeviceptr address = homes_[buffer].address + first * wire::kChunkBytes;
    if (const auto backup = backups_.find({buffer, first}); backup != backups_.end()) {
      CU(cuMemcpyAsync, address, backup->second.copy, backup->second.bytes, nullptr);
      continue;
    }
    for (uint64_t chunk = first; chunk < end; ++chunk) upload(buffer, chunk, memory().input(buffer, chunk));
    Backup backup{0, std::min(end * wire::kChunkBytes, saved.size) - first * wire::kChunkBytes};
    if (follows_code(saved) || CU_TRY(cuMemAlloc, &backup.copy, backup.bytes) != CUDA_SUCCESS) continue;
    CU(cuMemcpyAsync, backup.copy, address, backup.bytes, nullptr);
    backups_[{buffer, first}] = backup;
  }
}

void Stage::launch() {
  const Code& code = load_code();
  const wire::LaunchShape& shape = giver(wire::kShape).capsule().shape;
  std::vector<void*> parameters;
  parameters.reserve(code.offsets.size());
  for (const uint32_t offset : code.offsets) parameters.push_back(&arguments_[offset]);
  launch_kernel(code.function, shape, parameters, cache_window());
}

void Stage::read_back(size_t buffer, uint64_t first, uint64_t end, Changes& changes) {
  const wire::Buffer& saved = memory().capsule().buffers[buffer];
  if (homes_[buffer].size == 0 || saved.input.empty()) return;
  for (uint64_t batch = first; batch < end; batch += kStagedChunks) {
    const uint64_t batch_end = std::min(end, batch + kStagedChunks);
    CU(cuMemcpy, reinterpret_cast<CUdeviceptr>(staging_), homes_[buffer].address + batch * wire::kChunkBytes,
       std::min(batch_end * wire::kChunkBytes, saved.size) - batch * wire::kChunkBytes);
    std::vector<std::string> changed(batch_end - batch);
    parallel_for(changed.size(), [&](size_t i) {
      const std::string_view input = memory().input(buffer, batch + i);
      const std::string_view found(staging_ + i * wire::kChunkBytes, input.size());
      if (found == input) return;
      std::string bytes(found);
      translate(bytes, false);
      if (bytes != input) changed[i] = std::move(bytes);
    });
    for (size_t i = 0; i < changed.size(); ++i) {
      if (!changed[i].empty()) changes[{buffer, batch + i}] = std::move(changed[i]);
    }
  }
}

Changes Stage::read_back_all() {
  Changes changes;
  for (size_t i = 0; i < homes_.size(); ++i) read_back(i, 0, memory().capsule().buffers[i].chunks(), changes);
  return changes;
}

Changes Stage::run(const Changes& replaced, const wire::Region* only) {
  restore();
  for (const auto& [place, bytes] : replaced) upload(place.first, place.second, bytes);
  launch();
  wait();
  Changes changes;
  if (only != nullptr) {
    read_back(only->buffer, only->begin / wire::kChunkBytes, (only->end + wire::kChunkBytes - 1) / wire::kChunkBytes,
              changes);
  } else {
    changes = read_back_all();
  }
  if (replaced.empty()) {
    if (!changes.empty()) mark_dirty(changes);
    known_[swap_] = !changes.empty();
    return changes;
  }
  // What only the replacement disturbed is put right now, so that timed launches do not keep restoring it.
  for (const Changes* disturbed : {&replaced, &std::as_const(changes)}) {
    for (const auto& [place, bytes] : *disturbed) {
      if (!dirty_.contains(place) && (disturbed == &replaced || !replaced.contains(place)))
        upload(place.first, place.second, memory().input(place.first, place.second));
    }
  }
  return changes;
}

}  // namespace cuwhy::replay
