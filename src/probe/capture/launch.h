#pragma once

#include <cuda.h>

#include <memory>
#include <optional>

#include "probe/capture/handles.h"
#include "probe/capture/memory.h"
#include "probe/capture/requests.h"

namespace cuwhy::probe {

// A launch as the driver is given it.
struct LaunchCall {
  CUfunction function = nullptr;
  wire::LaunchShape shape;
  void** parameters = nullptr;
  void** extra = nullptr;
  uint64_t window_address = 0;

  void apply(const CUlaunchAttribute& attribute);
};

// A linear copy from memory on the device.
struct CopyCall {
  uint64_t target = 0, source = 0, bytes = 0;
  bool to_host = false;
};

// One capsule in the making. Make it just before the call: it waits for the GPU. It throws Error.
class CallSaver {
 public:
  CallSaver(wire::CapsuleWriter& writer, uint64_t most_bytes, const std::string& symbol, const LaunchCall& call);
  CallSaver(wire::CapsuleWriter& writer, uint64_t most_bytes, const CopyCall& call);

  // So far it holds the buffers that the arguments point into.
  wire::Capsule& capsule() { return capsule_; }
  void save_input() { memory_.save_input(); }
  // Just after the call, with the driver's answer. Returns where the capsule ends in its file.
  uint64_t finish(CUresult result);

 private:
  void follow_arguments();
  void add_variables(bool with_values);
  void describe_context();

  wire::CapsuleWriter& writer_;
  wire::Capsule capsule_;
  std::optional<KernelHandle> kernel_;
  ReachableMemory memory_;
};

// Fills in the capsule's arguments and parameters.
void read_arguments(const KernelHandle& kernel, const LaunchCall& call, wire::Capsule& capsule);

// Saves a claimed launch. It throws nothing: whatever goes wrong becomes the claim's refusal.
class LaunchCapture {
 public:
  LaunchCapture(Claim claim, const std::string& symbol, const LaunchCall& call);
  void finish(CUresult launched);

 private:
  void give_up(const std::string& reason);

  Claim claim_;
  std::optional<wire::CapsuleWriter> writer_;
  std::optional<CallSaver> saver_;
};

}  // namespace cuwhy::probe
