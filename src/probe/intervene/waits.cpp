#include "probe/intervene/waits.h"

#include <sys/mman.h>
#include <unistd.h>

#include "probe/core/probe.h"
#include "wire/late_binding.h"

namespace cuwhy::probe {
namespace {

template <class Test>
bool any_word(std::string_view bytes, Test test) {
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
    if (test(field_at<uint64_t>(reinterpret_cast<uintptr_t>(&bytes[at])))) return true;
  }
  return false;
}

bool is_pageable_memory(uint64_t address) {
  constexpr uint64_t kLowest = 1 << 16, kHighest = uint64_t{1} << 48;
  static const auto page = static_cast<uint64_t>(::getpagesize());
  uint64_t type = 0;
  return address >= kLowest && address < kHighest &&
         CU_TRY(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CUDA_SUCCESS &&
         ::msync(reinterpret_cast<void*>(address / page * page), 1, MS_ASYNC) == 0;
}

}  // namespace

void HostMemory::remove(uint64_t address) {
  if (holds(address)) starts_.erase(starts_.upper_bound(address));
}

bool HostMemory::holds(uint64_t address) const {
  const auto next = starts_.upper_bound(address);
  return next != starts_.end() && next->second <= address;
}

bool HostMemory::is_named_in(std::string_view bytes) const {
  return !starts_.empty() && any_word(bytes, [&](uint64_t word) { return holds(word); });
}

bool HostMemory::is_given_to(const LaunchCall& launch) {
  if (!reaches_pageable_) {
    CUdevice device = 0;
    int reaches = 0;
    CU_TRY(cuCtxGetDevice, &device);
    CU_TRY(cuDeviceGetAttribute, &reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    reaches_pageable_ = reaches != 0;
  }
  if (starts_.empty() && !*reaches_pageable_) return false;
  const auto [known, fresh] = parameters_.try_emplace(launch.function);
  wire::Capsule given;
  if (fresh || launch.parameters == nullptr) {
    read_arguments(KernelHandle(launch.function), launch, given);
    known->second = given.parameters;
  }
  for (size_t index = 0; const auto& [offset, size] : known->second) {
    const std::string_view value(
        launch.parameters != nullptr ? static_cast<const char*>(launch.parameters[index++]) : &given.arguments[offset],
        size);
    // A struct's padding often holds stale addresses of the stack and the heap.
    if (is_named_in(value) || (*reaches_pageable_ && size == sizeof(uint64_t) && any_word(value, is_pageable_memory)))
      return true;
  }
  return false;
}

InContext::InContext(CUcontext context) : set_current_(CUWHY_BOUND(wire::driver_symbol, cuCtxSetCurrent)) {
  CU_TRY(cuCtxGetCurrent, &earlier_);
  set_current_(context);
}

InContext::~InContext() { set_current_(earlier_); }

void Waits::before_work(const StreamKey& stream) {
  if (!debt_) return;
  if (debt_->thread != std::this_thread::get_id()) return settle(wire::Need::other_thread);
  if (debt_->stream != stream) return settle(wire::Need::other_stream);
  debt_->ran_ahead = true;
}

// A wait that is settled before any work has followed it was needed after all.
void Waits::settle(wire::Need need) {
  if (!debt_) return;
  const Debt debt = *std::exchange(debt_, {});
  const bool own_thread = debt.thread == std::this_thread::get_id();
  const InContext in_context(debt.stream.context);
  if (own_thread || debt.stream.stream != CU_STREAM_PER_THREAD) {
    CU_TRY(cuStreamSynchronize, debt.stream.stream);
  } else {  // this thread cannot name that stream
    CU_TRY(cuCtxSynchronize);
  }
  pending_.erase(debt.stream);
  if (debt.ran_ahead) return;
  if (debt.tally->change == wire::Change::skip_waits) --debt.tally->made;
  count_need(*debt.tally, own_thread ? need : wire::Need::other_thread);
}

void Waits::queued(const StreamKey& stream, std::optional<wire::Need> need) {
  Pending& pending = pending_[stream];
  pending.latest = ++progress_;
  if (!pending.need) pending.need = need;
}

void Waits::queued_upload(const StreamKey& stream, bool marked) {
  CUevent& event = upload_events_[stream];
  if (marked && event == nullptr) CU_TRY(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  marked = marked && event != nullptr && CU_TRY(cuStreamIsCapturing, stream.stream, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE && CU_TRY(cuEventRecord, event, stream.stream) == CUDA_SUCCESS;
  queued(stream, marked ? std::nullopt : std::optional(wire::Need::pinned_source));
  pending_[stream].uploading = marked;
}

bool Waits::skip(CUcontext context, const std::optional<StreamKey>& stream, wire::Intervened& tally) {
  const auto refuse = [&](wire::Need need) {
    count_need(tally, need);
    return false;
  };
  if (forbidden_) return refuse(*forbidden_);
  if (debt_ && debt_->thread != std::this_thread::get_id()) settle();
  // The legacy stream waits for the others, and they for it.
  std::vector<std::pair<const StreamKey, Pending>*> covered;
  for (auto& entry : pending_) {
    const StreamKey& key = entry.first;
    if (key.context != context && key.context != nullptr) continue;
    if (!stream || key == *stream || key.context == nullptr || key.stream == CU_STREAM_LEGACY ||
        stream->stream == CU_STREAM_LEGACY)
      covered.push_back(&entry);
  }
  for (const auto* entry : covered) {
    if (entry->second.need) return refuse(*entry->second.need);
  }
  // A stream's own work comes after the legacy stream's, or has nothing to do with it.
  std::erase_if(covered, [&](const auto* entry) {
    return stream && entry->first != *stream && entry->first.stream == CU_STREAM_LEGACY && !entry->second.uploading;
  });
  if (covered.empty()) return false;  // it has nothing to wait for
  auto& [key, pending] = *covered[0];
  if (covered.size() > 1 || (stream && key != *stream)) return refuse(wire::Need::other_stream);
  if (debt_ && debt_->stream != key) settle(wire::Need::other_stream);
  if (std::exchange(pending.uploading, false)) {
    if (CU_TRY(cuEventSynchronize, upload_events_.at(key)) != CUDA_SUCCESS) return false;
    count_need(tally, wire::Need::pinned_source);
  }
  debt_ = {key, std::this_thread::get_id(), &tally};
  return true;
}

void Waits::waited(CUcontext context, const std::optional<StreamKey>& stream, uint64_t since) {
  std::erase_if(pending_, [&](const auto& entry) {
    const StreamKey& key = entry.first;
    return entry.second.latest <= since && (stream ? key == *stream : key.context == context || key.context == nullptr);
  });
}

void Waits::forget(CUcontext destroyed) {
  if (debt_ && debt_->stream.context == destroyed) debt_.reset();
  const auto is_its = [&](const auto& entry) { return entry.first.context == destroyed; };
  std::erase_if(pending_, is_its);
  std::erase_if(upload_events_, is_its);
}

}  // namespace cuwhy::probe
