#include "probe/intervene/intervene.h"

#include <algorithm>
#include <fstream>
#include <mutex>
#include <sstream>

#include "probe/core/cupti_library.h"
#include "probe/core/log.h"
#include "probe/core/probe.h"
#include "probe/core/rank.h"
#include "probe/intervene/allocations.h"
#include "probe/intervene/kernels.h"
#include "probe/intervene/pinning.h"
#include "probe/intervene/roles.h"
#include "probe/intervene/waits.h"
#include "probe/trace/step_clock.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

using wire::Change;
using wire::Need;

// What a call's start leaves for its end.
struct CallUnderWay {
  int depth = 0;
  bool emptied = false;  // an argument was changed so that it does nothing
  std::optional<StreamKey> stream;
  uint64_t progress = 0;
  KeptAllocations::Kind kind;
  uint64_t kept = 0;
  bool pinned = false;
  CUcontext context = nullptr, own_context = nullptr;
};
thread_local CallUnderWay under_way;

class Intervener {
 public:
  Intervener() {
    std::ifstream file(std::string(std::getenv(wire::kFolderVariable)) + "/" + wire::kChangesFile);
    std::string line;
    std::getline(file, line);
    std::istringstream words(line);
    words >> first_ >> length_ >> blocks_;
    for (uint32_t change = 0; words >> change;) changes_.push_back(static_cast<Change>(change));
    kernels_.read(file);
    for (uint32_t change = 0; change < tallies_.size(); ++change)
      tallies_.at(change).change = static_cast<Change>(change);
    if (place_in_job().ranks > 1) waits_.forbid(Need::other_process);
  }

  uint64_t first() const { return first_; }

  void on_call(CallRole role, const CUpti_CallbackData& call) {
    const std::lock_guard lock(mutex_);
    const DriverName name(call.functionName);
    if (call.callbackSite == CUPTI_API_ENTER) {
      under_way = {.depth = under_way.depth, .context = call.context};
      follow_schedule();
      begin(role, name, call);
    } else {
      end(role, name, call);
    }
  }

  void note_code(std::string_view cubin) {
    if (cubin.find("vprintf") != std::string_view::npos) prints_ = true;
  }

  void forget(CUcontext destroyed) {
    const std::lock_guard lock(mutex_);
    waits_.forget(destroyed);
    allocations_.forget(destroyed);
    kernels_.forget(destroyed);
    idle_streams_.erase(destroyed);
  }

  void log_tallies() {
    const std::lock_guard lock(mutex_);
    for (const Change change : changes_) log(tally(change));
  }

 private:
  wire::Intervened& tally(Change change) { return tallies_.at(static_cast<size_t>(change)); }

  void follow_schedule() {
    if (prints_) waits_.forbid(Need::device_printing);
    const uint64_t launches = marker_launches();
    const uint64_t block = launches < first_ || length_ == 0 ? 0 : (launches - first_) / length_;
    const Change due =
        block % 2 == 1 && block < blocks_ && !changes_.empty() ? changes_[block / 2 % changes_.size()] : Change::none;
    over_ = block >= blocks_;
    if (over_) buffers_.forget_all();
    if (std::exchange(active_, due) != due) give_back();
  }

  void give_back() {
    waits_.settle();
    release_allocations();
    buffers_.unpin_all();
  }

  void release_allocations() {
    for (const uint64_t address : allocations_.release()) host_memory_.remove(address);
  }

  void begin(CallRole role, const DriverName& name, const CUpti_CallbackData& call) {
    switch (role) {
      case CallRole::launch: return begin_launch(name, call);
      case CallRole::copy: return begin_copy(copy_in(name, call).value());
      case CallRole::memset:
        return begin_work(
            name.resolved(name.stem.ends_with("Async") ? arguments_of<cuMemsetD8Async_params>(call).hStream : nullptr));
      case CallRole::record_event: return begin_work(name.resolved(arguments_of<cuEventRecord_params>(call).hStream));
      case CallRole::wait_for_stream: return begin_stream_wait(name, call);
      case CallRole::wait_for_context: return begin_context_wait(call);
      case CallRole::allocate:
      case CallRole::allocate_host: return begin_allocation(role, name, call);
      case CallRole::free:
      case CallRole::free_host: return begin_free(call);
      default: break;
    }
    waits_.settle();
    // These could tell that memory is kept or pinned, or trip over it.
    if (name.stem.starts_with("cuMem") || name.stem.starts_with("cuPointer") ||
        name.stem.starts_with("cuStreamBegin") || name.stem.starts_with("cuGraph") ||
        name.stem.starts_with("cuDevicePrimaryCtx") || name.stem.starts_with("cuCtx"))
      give_back();
    if (name.stem.starts_with("cuStreamBegin")) ++recording_;
    if (name.stem == "cuStreamEndCapture") recording_ -= recording_ > 0 ? 1 : 0;
  }

  void begin_work(CUstream stream) { waits_.before_work(under_way.stream.emplace(under_way.context, stream)); }

  void begin_launch(const DriverName& name, const CUpti_CallbackData& call) {
    const auto launch = launch_in(name, call);
    if (!launch || launch->call.function == nullptr) return;
    begin_work(launch->stream);
    if (host_memory_.is_given_to(launch->call)) {
      waits_.settle(Need::mapped_memory);
      waits_.forbid(Need::mapped_memory);
    }
    if (active_ != Change::swap_kernels || call.symbolName == nullptr || recording_ > 0) return;
    if (CUfunction other = kernels_.in_place_of(call.symbolName, call.context, launch->call.shape.dynamic_shared)) {
      *launch->function = other;
      ++tally(active_).made;
    }
  }

  static bool reads_host(const LinearCopy& copy) {
    return copy.way == LinearCopy::Way::to_device ||
           (copy.way == LinearCopy::Way::by_address && !is_on_device(copy.source));
  }
  static bool writes_host(const LinearCopy& copy) {
    return copy.way == LinearCopy::Way::to_host ||
           (copy.way == LinearCopy::Way::by_address && !is_on_device(copy.target));
  }

  void begin_copy(const LinearCopy& copy) {
    constexpr uint64_t kLargestTable = 64 << 10;
    const bool up = reads_host(copy), down = writes_host(copy);
    if (down) waits_.settle(Need::read_back);
    begin_work(copy.stream);
    if (up && copy.bytes <= kLargestTable) {
      std::string bytes(copy.bytes, 0);
      bytes.resize(read_memory(bytes.data(), copy.source, bytes.size()));
      if (host_memory_.is_named_in(bytes)) waits_.forbid(Need::mapped_memory);
    }
    if (up && down) return buffers_.unpin_all();
    const uint64_t buffer = up ? copy.source : copy.target;
    if (up == down || over_ || host_memory_.holds(buffer) || std::ranges::count(changes_, Change::pin_buffers) == 0)
      return;
    under_way.pinned =
        buffers_.before_copy(under_way.context, buffer, copy.bytes, active_ == Change::pin_buffers && recording_ == 0,
                             tally(Change::pin_buffers));
  }

  void end_copy(const LinearCopy& copy, const StreamKey& stream) {
    if (under_way.pinned && !copy.blocks) CU_TRY(cuStreamSynchronize, copy.stream);
    if (writes_host(copy) && copy.blocks) {
      if (active_ == Change::skip_waits) count_need(tally(active_), Need::read_back);
    } else if (writes_host(copy)) {
      waits_.queued(stream, Need::read_back);
    } else if (!copy.blocks && host_memory_.holds(copy.source)) {
      waits_.queued_upload(stream, active_ == Change::skip_waits || active_ == Change::keep_allocations);
    } else {
      waits_.queued(stream);
    }
  }

  bool skips_wait() {
    under_way.progress = waits_.progress();
    under_way.emptied = active_ == Change::skip_waits && recording_ == 0 &&
                        waits_.skip(under_way.context, under_way.stream, tally(active_));
    if (under_way.emptied) ++tally(active_).made;
    if (!under_way.emptied) waits_.settle();
    return under_way.emptied;
  }

  void begin_stream_wait(const DriverName& name, const CUpti_CallbackData& call) {
    CUstream& stream = arguments_of<cuStreamSynchronize_params>(call).hStream;
    under_way.stream.emplace(call.context, name.resolved(stream));
    if (!skips_wait()) return;
    CUstream& idle = idle_streams_[call.context];
    if (idle == nullptr) CU_TRY(cuStreamCreate, &idle, CU_STREAM_NON_BLOCKING);
    if (idle != nullptr) stream = idle;
  }

  // Without a context the call fails at once. Its second version names one.
  void begin_context_wait(const CUpti_CallbackData& call) {
    const bool names_context = std::string_view(call.functionName) != "cuCtxSynchronize";
    if (names_context && arguments_of<CUcontext>(call) != nullptr) under_way.context = arguments_of<CUcontext>(call);
    if (!skips_wait()) return;
    if (names_context) arguments_of<CUcontext>(call) = nullptr;
    CU_TRY(cuCtxGetCurrent, &under_way.own_context);
    CU_TRY(cuCtxSetCurrent, nullptr);
  }

  void begin_allocation(CallRole role, const DriverName& name, const CUpti_CallbackData& call) {
    auto& given = arguments_of<cuMemAlloc_v2_params>(call);
    under_way.kind = {call.context, given.bytesize, role == CallRole::allocate_host,
                      name.stem == "cuMemHostAlloc" ? arguments_of<cuMemHostAlloc_params>(call).Flags : 0};
    under_way.kept = given.dptr != nullptr ? allocations_.take(under_way.kind).value_or(0) : 0;
    under_way.emptied = under_way.kept != 0;
    if (under_way.emptied) given.bytesize = 0;
  }

  void end_allocation(const CUpti_CallbackData& call) {
    const KeptAllocations::Kind& kind = under_way.kind;
    CUdeviceptr* address = arguments_of<cuMemAlloc_v2_params>(call).dptr;
    if (under_way.emptied) {
      *address = under_way.kept;
      ++tally(Change::keep_allocations).made;
    } else if (result_of(call) == CUDA_ERROR_OUT_OF_MEMORY && !allocations_.empty()) {
      release_allocations();
      under_way.emptied =
          (kind.on_host ? CU_TRY(cuMemHostAlloc, reinterpret_cast<void**>(address), kind.bytes, kind.flags)
                        : CU_TRY(cuMemAlloc, address, kind.bytes)) == CUDA_SUCCESS;
    }
    if (!under_way.emptied && result_of(call) != CUDA_SUCCESS) return;
    allocations_.note_allocated(*address, kind);
    if (kind.on_host) host_memory_.add(*address, kind.bytes);
  }

  // A free waits for the GPU. That wait is skipped like any other, or else made here.
  void begin_free(const CUpti_CallbackData& call) {
    CUdeviceptr& address = arguments_of<cuMemFree_v2_params>(call).dptr;
    under_way.emptied =
        active_ == Change::keep_allocations && recording_ == 0 && allocations_.keep(address, call.context);
    if (!under_way.emptied) {
      waits_.settle();
      allocations_.note_freed(address);
      return host_memory_.remove(address);
    }
    under_way.kept = std::exchange(address, 0);
    if (waits_.skip(call.context, {}, tally(active_))) return;
    waits_.settle();
    if (CU_TRY(cuCtxSynchronize) == CUDA_SUCCESS) waits_.waited(call.context, {}, waits_.progress());
  }

  void end(CallRole role, const DriverName& name, const CUpti_CallbackData& call) {
    const auto first_stream = [&] { return StreamKey(call.context, name.resolved(arguments_of<CUstream>(call))); };
    const bool succeeded = result_of(call) == CUDA_SUCCESS;
    switch (role) {
      case CallRole::launch:
      case CallRole::memset:
      case CallRole::record_event:
        if (under_way.stream) waits_.queued(*under_way.stream);
        break;
      case CallRole::copy: end_copy(copy_in(name, call).value(), under_way.stream.value()); break;
      case CallRole::wait_for_context:
        if (under_way.emptied) CU_TRY(cuCtxSetCurrent, under_way.own_context);
        [[fallthrough]];
      case CallRole::wait_for_stream:
        if (succeeded && !under_way.emptied) waits_.waited(under_way.context, under_way.stream, under_way.progress);
        break;
      case CallRole::allocate:
      case CallRole::allocate_host: end_allocation(call); break;
      case CallRole::register_host:
        if (const auto& given = arguments_of<cuMemHostRegister_v2_params>(call); succeeded)
          host_memory_.add(reinterpret_cast<uint64_t>(given.p), given.bytesize);
        break;
      case CallRole::maps_memory: waits_.forbid(Need::mapped_memory); break;
      case CallRole::shares_memory: waits_.forbid(Need::other_process); break;
      case CallRole::host_callback: waits_.queued(first_stream(), Need::host_callback); break;
      case CallRole::unknown_work: waits_.queued(first_stream(), Need::unknown_work); break;
      case CallRole::graph_launch:
        waits_.queued({call.context, name.resolved(arguments_of<cuGraphLaunch_params>(call).hStream)},
                      Need::unknown_work);
        break;
      case CallRole::unknown_anywhere: waits_.queued({}, Need::unknown_work); break;
      default:
        if (name.stem == "cuMemCreate" && succeeded &&
            arguments_of<cuMemCreate_params>(call).prop->location.type > CU_MEM_LOCATION_TYPE_DEVICE)
          waits_.forbid(Need::mapped_memory);
    }
    if (under_way.emptied) *static_cast<CUresult*>(call.functionReturnValue) = CUDA_SUCCESS;
  }

  uint64_t first_ = 0, length_ = 0, blocks_ = 0;
  std::vector<Change> changes_;

  std::mutex mutex_;
  Change active_ = Change::none;
  bool over_ = false;
  int recording_ = 0;  // streams that record a graph
  std::atomic<bool> prints_ = false;
  std::array<wire::Intervened, static_cast<size_t>(Change::none)> tallies_{};
  HostMemory host_memory_;
  Waits waits_;
  KeptAllocations allocations_;
  PinnedBuffers buffers_;
  OtherKernels kernels_;
  std::map<CUcontext, CUstream> idle_streams_;
};

std::array<CallRole, kMostCallbackIds> roles_by_id{};

}  // namespace

bool watch_for_interventions(CUpti_SubscriberHandle subscriber) {
  for (CUpti_CallbackId id = 1; id < kMostCallbackIds; ++id) {
    const char* name = nullptr;
    if (cupti().callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    roles_by_id.at(id) = role_of_driver_call(DriverName(name).stem);
    if (roles_by_id.at(id) != CallRole::harmless)
      cupti().enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  return watch_launches(subscriber, false);
}

// A call that the driver makes within another is its own business.
void on_intervened_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool enters = call.callbackSite == CUPTI_API_ENTER;
  if (!enters && under_way.depth == 0) return;  // the probe was loaded during this call
  under_way.depth += enters ? 1 : -1;
  if (under_way.depth == (enters ? 1 : 0)) immortal<Intervener>().on_call(roles_by_id.at(id), call);
}

void note_code_for_interventions(std::string_view cubin) { immortal<Intervener>().note_code(cubin); }

void forget_context_in_interventions(CUcontext destroyed) { immortal<Intervener>().forget(destroyed); }

uint64_t first_intervened_launch() { return immortal<Intervener>().first(); }

void log_interventions() { immortal<Intervener>().log_tallies(); }

}  // namespace cuwhy::probe
