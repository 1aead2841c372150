// The private channel through which the driver and the runtime report to CUPTI.
#pragma once

#include <cupti.h>

#include <atomic>
#include <chrono>
#include <cstdint>

// A CUcontext points to one of these.
struct CUctx_st {
  uint32_t device = 0, resets = 0;
  uint32_t id() const { return device + 1 + 8 * resets; }
};

namespace standin {

inline uint64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

constexpr uint64_t kNever = UINT64_MAX;

struct Tracer {
  void (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  // The record is incomplete until the moment `done`.
  void (*activity)(const CUpti_Activity* record, size_t size, uint64_t done);
};

// What CUPTI may know of the driver.
struct Tracing {
  std::atomic<const Tracer*> tracer = nullptr;
  std::atomic<bool> initialised = false;  // cuInit has done its work
  std::atomic<bool> has_context = false;
};

}  // namespace standin

extern "C" standin::Tracing* standinTracing();
