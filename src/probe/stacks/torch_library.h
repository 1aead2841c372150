// The PyTorch that the program has loaded. The probe is built without its headers and serves many versions, so it
// learns where PyTorch keeps things from an operator of known inputs, and uses nothing that it has not found there.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace cuwhy::probe {

// An at::RecordFunction: one call of an operator or of an autograd node.
struct TorchRecord;

// Autograd numbers the nodes that each thread makes.
struct NodeNumber {
  uint64_t thread = 0, sequence = 0;
};

struct TorchObserver {
  std::unique_ptr<int> (*start)(const TorchRecord&);  // must return null
  void (*end)(const TorchRecord&, void*);
};

// The path of libtorch_cpu if the program has loaded it since the last call, or else nothing.
std::string newly_loaded_torch();

class Torch {
 public:
  // Nothing unless the library passes the self-test. That runs an operator on the CPU, so call it on a thread of the
  // probe's own, where none of the program's modes or profilers sees it.
  static std::optional<Torch> tested(const std::string& path);

  // On every thread.
  using Observation = std::array<uint64_t, 2>;
  Observation observe(TorchObserver operators, TorchObserver nodes) const;
  void stop_observing(Observation observation) const;

  const char* name(const TorchRecord& record) const { return name_(record); }
  // Only while an operator starts. wire::Operator describes the result.
  void append_inputs(const TorchRecord& record, std::string& bytes) const;
  NodeNumber number_of_node(const TorchRecord& record) const;

  // Of the calling thread.
  uint64_t thread() const { return thread_(); }
  uint64_t next_sequence() const { return next_sequence_(); }

 private:
  struct Callback;
  class SelfTest;

  void append_tensor(uintptr_t tensor, std::string& bytes) const;

  uint64_t (*add_callback_)(Callback) = nullptr;
  void (*remove_callback_)(uint64_t) = nullptr;
  const char* (*name_)(const TorchRecord&) = nullptr;
  uint64_t (*thread_)() = nullptr;
  uint64_t (*next_sequence_)() = nullptr;

  // Byte offsets: in a RecordFunction, of the first field of a reference-counted object, and in a TensorImpl.
  size_t inputs_ = 0, forward_thread_ = 0, first_field_ = 0, rank_ = 0;
  uint32_t tensor_tag_ = 0, list_tag_ = 0;  // of an IValue
};

}  // namespace cuwhy::probe
