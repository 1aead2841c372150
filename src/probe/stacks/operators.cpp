#include "probe/stacks/operators.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "probe/core/log.h"
#include "probe/core/per_thread.h"
#include "probe/core/probe.h"
#include "probe/stacks/layers.h"
#include "probe/stacks/python.h"

namespace cuwhy::probe {
namespace {

// The self-test takes milliseconds, unless it needs a lock that the waiting thread holds, such as the loader's.
constexpr std::chrono::seconds kLongestWaitForSelfTest{1};
constexpr size_t kMostOpenOperators = 256;

// The engine's range around a node, which also holds the node's hooks and the summing of its gradients.
constexpr std::string_view kEvaluatePrefix = "autograd::engine::evaluate_function: ";

Torch torch;  // set once, before any callback
std::atomic<bool> operators_watched = false;
std::optional<Torch::Observation> observation;  // set once PyTorch has passed the self-test

struct PythonCaller {
  uint32_t stack = 0, layer = 0;
  uintptr_t layer_frame = 0;
};

class OperatorStack {
 public:
  void start_operator(const TorchRecord& record) {
    note_new_nodes();
    std::string_view name = torch.name(record);
    const bool is_node = name.starts_with(kEvaluatePrefix);
    if (is_node) name.remove_prefix(kEvaluatePrefix.size());
    if (push(record, name, is_node)) torch.append_inputs(record, bytes_);
  }

  void start_node(const TorchRecord& record) {
    note_new_nodes();
    const std::string_view name = torch.name(record);
    const bool announced = !open_.empty() && open_.back().is_node && name == &bytes_[open_.back().begin];
    if (announced || push(record, name, true)) open_.back().made_at = place_of_node(torch.number_of_node(record));
  }

  void end(const TorchRecord& record) {
    note_new_nodes();
    const auto ended = std::ranges::find(open_.rbegin(), open_.rend(), &record, &Open::record);
    if (ended == open_.rend()) return;
    bytes_.resize(ended->begin);
    open_.erase(ended.base() - 1, open_.end());
  }

  Place current_place(uintptr_t python) {
    note_new_nodes();
    return place_in(python, innermost_python_frame(python));
  }

 private:
  struct Open {
    const TorchRecord* record;
    uintptr_t frame;  // the Python frame that called it
    size_t begin;     // of its name and inputs, in bytes_
    bool is_node;
    bool recorded = false;  // autograd made a node within it
    Place made_at;
    std::optional<PythonCaller> caller;
  };

  bool push(const TorchRecord& record, std::string_view name, bool is_node) {
    if (open_.size() >= kMostOpenOperators) return false;
    const size_t begin = bytes_.size();
    bytes_.append(name).push_back('\0');
    open_.push_back({&record, innermost_python_frame(python_thread()), begin, is_node});
    return true;
  }

  // Nodes that have appeared since the last start or end are the innermost operator's.
  void note_new_nodes() {
    const uint64_t first = std::exchange(next_sequence_, torch.next_sequence());
    if (first == next_sequence_ || open_.empty()) return;
    for (Open& each : open_) each.recorded = true;
    const Place place = place_in(python_thread(), open_.back().frame);
    if (place.python_stack == 0 || place.scope == 0) return;
    for (uint64_t sequence = first; sequence < next_sequence_; ++sequence) remember_node({thread_, sequence}, place);
  }

  // A frame stands still while an operator that it called is under way.
  PythonCaller caller_at(uintptr_t python, uintptr_t frame) {
    if (frame == 0) return {};
    const auto called = std::ranges::find(open_, frame, &Open::frame);
    if (called != open_.end() && called->caller) return *called->caller;
    const PythonStack stack = python_stack_from(python, frame);
    const PythonCaller caller{stack.id, stack.module != 0 ? layer_name(stack.module) : 0, stack.module_frame};
    if (called != open_.end()) called->caller = caller;
    return caller;
  }

  // What lies outside the innermost node only ran the autograd engine. A module that runs inside a node is being
  // recomputed, and has a place of its own.
  Place place_in(uintptr_t python, uintptr_t frame) {
    const auto innermost = std::ranges::find(open_.rbegin(), open_.rend(), true, &Open::is_node);
    const Open* node = innermost != open_.rend() ? &*innermost : nullptr;
    const size_t first = node != nullptr ? node - open_.data() : 0;
    PythonCaller caller = caller_at(python, frame);
    if (node != nullptr && caller.layer != 0 && caller.layer_frame == caller_at(python, node->frame).layer_frame)
      caller.layer = 0;
    wire::Scope scope{.layer = caller.layer};
    if (node != nullptr) {
      scope.direction = wire::Scope::backward_pass;
      if (caller.layer == 0 && node->made_at.scope != 0) {
        scope.forward = node->made_at.scope;
        caller.stack = node->made_at.python_stack;
      }
    } else if (caller.layer != 0 || (!open_.empty() && open_.front().recorded)) {
      scope.direction = wire::Scope::forward_pass;
    } else if (open_.empty()) {
      return {caller.stack, 0};
    }
    described_.clear();
    for (size_t index = first; index < open_.size(); ++index) {
      const size_t end = index + 1 < open_.size() ? open_[index + 1].begin : bytes_.size();
      described_.emplace_back(&bytes_[open_[index].begin], end - open_[index].begin);
    }
    return {caller.stack, scope_id(scope, described_)};
  }

  std::vector<Open> open_;  // outermost first
  std::string bytes_;
  std::vector<std::string_view> described_;  // kept, so that a look-up allocates nothing
  const uint64_t thread_ = torch.thread();
  uint64_t next_sequence_ = torch.next_sequence();
};

template <void (OperatorStack::*Handler)(const TorchRecord&)>
void on_record(const TorchRecord& record) {
  if (operators_watched.load(std::memory_order_acquire) && log_is_open())
    guarded([&] { (of_this_thread<OperatorStack>().*Handler)(record); });
}

template <void (OperatorStack::*Start)(const TorchRecord&)>
constexpr TorchObserver kObserver{[](const TorchRecord& record) {
                                    on_record<Start>(record);
                                    return std::unique_ptr<int>();
                                  },
                                  [](const TorchRecord& record, void*) { on_record<&OperatorStack::end>(record); }};

void observe_torch() {
  observation = torch.observe(kObserver<&OperatorStack::start_operator>, kObserver<&OperatorStack::start_node>);
  operators_watched = true;
}

void test_and_observe(const std::string& path) {
  const std::optional<Torch> tested = Torch::tested(path);
  if (!tested) return log_problem("Operators are not named: this build of PyTorch does not pass cuwhy's self-test.");
  torch = *tested;
  observe_torch();
}

}  // namespace

void watch_operators() {
  static std::atomic<bool> found = false;
  if (found) return;
  const std::string path = newly_loaded_torch();
  if (path.empty() || found.exchange(true)) return;
  const auto test = std::make_shared<std::packaged_task<void()>>([path] { test_and_observe(path); });
  const std::future<void> done = test->get_future();
  run_in_background([test] { (*test)(); });
  done.wait_for(kLongestWaitForSelfTest);
}

void stop_watching_operators() { operators_watched = false; }

void pause_operators() {
  if (operators_watched.exchange(false)) torch.stop_observing(*observation);
}

void resume_operators() {
  if (!operators_watched && observation) observe_torch();
  watch_operators();
}

Place current_place(uintptr_t python) {
  if (operators_watched.load(std::memory_order_acquire)) return of_this_thread<OperatorStack>().current_place(python);
  return {python_stack_from(python, innermost_python_frame(python)).id, 0};
}

}  // namespace cuwhy::probe
