#include "store/process_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/text.h"
#include "model/api.h"
#include "model/names.h"
#include "store/graph_nodes.h"
#include "store/log_reader.h"
#include "store/lost_launches.h"
#include "store/process_scopes.h"
#include "store/process_stacks.h"
#include "store/step_marks.h"
#include "wire/node.h"

namespace cuwhy::store {
namespace {

using model::kNone;
using model::Ns;

constexpr size_t kMostRangeNames = 10'000;  // programs number their steps

// The wire's enumerations are in the model's order.
template <class To, class From>
To same_in_order(From value, To last, int shift = 0) {
  if (static_cast<uint64_t>(value) + shift > static_cast<uint64_t>(last)) fail("it holds an unknown kind of record");
  return static_cast<To>(static_cast<int>(value) + shift);
}

std::string uuid_text(const std::array<uint8_t, 16>& id) {
  const std::string hex = fmt::format("{:02x}", fmt::join(id, ""));
  return fmt::format("GPU-{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                     hex.substr(20));
}

// After a survey, reads a log three times: definitions, then host events, then the GPU's, each of which refers to those
// before.
class ProcessFolder {
 public:
  explicit ProcessFolder(RunBuilder& builder) : builder_(builder), run_(builder.run) {}

  void fold(const MappedFile& file) {
    const auto visit = [this](const auto& record, std::string_view tail) { add(record, tail); };
    survey(file);
    read_log<wire::Mark, wire::Problem, wire::Text, wire::Setting, wire::Device, wire::Module, wire::NativeStack,
             wire::StackImage, wire::PythonFrame, wire::PythonStack, wire::Operator, wire::Scope, wire::Lost>(file,
                                                                                                              visit);
    read_log<wire::Call, wire::Sample, wire::Range, wire::Interval, wire::GraphNode>(file, visit);
    if (!std::ranges::is_sorted(correlations_)) std::ranges::sort(correlations_);
    read_log<wire::Kernel, wire::Copy, wire::Allocation, wire::Paging>(file, visit);

    add_step_marks(file, time(0), rank_, builder_);
    if (closed_) {
      exit_ = closed_;
      run_.trace_closed = true;
    }
    count_losses();
    run_.stream_ranks.resize(builder_.streams, rank_);
    run_.thread_ranks.resize(builder_.threads, rank_);
    if (!context_) return;
    if (rank_ != model::kNoRank)
      add_to_rank({rank_, *context_, std::max(*context_, exit_.value_or(run_.process_time))});
    ++run_.processes;
    run_.complete = run_.complete && complete_;
    builder_.first_context = std::min(builder_.first_context, *context_);
    builder_.last_exit = std::max(builder_.last_exit, exit_.value_or(run_.process_time));
  }

 private:
  void count_losses() {
    // What was under way when the trace was closed is not lost.
    if (closed_) {
      run_.lost_records += lost_;
      return;
    }
    std::vector<UntimedOp> untimed;
    for (auto [op, stream] : untimed_) {
      op.overtaken = op.correlation < last_timed_[stream];
      untimed.push_back(op);
    }
    std::ranges::sort(untimed);
    for (const UntimedOp& op : untimed) run_.unfinished.push_back(op.type);
    if (complete_ && exit_) lost_ = std::max(lost_, count_lost_launches(run_, first_call_, first_op_, untimed, *exit_));
    run_.lost_records += lost_;
  }

  // Finds the clock, which all times need, and makes room for the events, so that they are not copied as they grow.
  void survey(const MappedFile& file) {
    size_t calls = 0;
    size_t ops = 0;
    read_log<wire::Member, wire::Call, wire::Kernel, wire::Copy>(
        file, [&]<class Record>(const Record& record, std::string_view tail) {
          if constexpr (std::is_same_v<Record, wire::Member>) {
            add(record, tail);
          } else {
            ++(std::is_same_v<Record, wire::Call> ? calls : ops);
          }
        });
    const auto make_room = [](auto& list, size_t more) {
      if (list.size() + more > list.capacity()) list.reserve(std::max(list.size() + more, 2 * list.size()));
    };
    make_room(run_.calls.edit(), calls);
    make_room(correlations_, calls);
    make_room(run_.ops.edit(), ops);
  }

  Ns time(int64_t logged) const { return logged + clock_shift_ - builder_.request.started; }

  void add_to_rank(const model::Rank& process) {
    auto rank = std::ranges::lower_bound(run_.ranks, process.number, {}, &model::Rank::number);
    if (rank == run_.ranks.end() || rank->number != process.number) rank = run_.ranks.insert(rank, process);
    *rank = {rank->number, std::min(rank->start, process.start), std::max(rank->end, process.end)};
  }

  void add(const wire::Member& member, std::string_view /*tail*/) {
    rank_ = member.rank;
    run_.expected_ranks = std::max<uint32_t>(run_.expected_ranks, member.ranks);
    if (member.node != wire::node_id()) clock_shift_ = member.clock_origin - wire::clock_origin();
  }

  void add(const wire::Mark& mark, std::string_view /*tail*/) {
    if (mark.kind == wire::Mark::cuda_started) builder_.folded.cuda_started = true;
    if (mark.kind == wire::Mark::context_created) context_ = time(mark.time);
    if (mark.kind == wire::Mark::exit_started) exit_ = time(mark.time);
    if (mark.kind == wire::Mark::trace_closed) closed_ = time(mark.time);
    if (mark.kind == wire::Mark::stopped) exit_ = time(mark.time);
    if (mark.kind == wire::Mark::log_complete || mark.kind == wire::Mark::stopped) complete_ = true;
    if (mark.kind == wire::Mark::paging_watched) run_.paging.watched = true;
    if (mark.kind == wire::Mark::optimizer_made) run_.has_optimizer = true;
  }

  void add(const wire::Problem& problem, std::string_view sentence) {
    if (problem.fatal != 0) builder_.folded.fatal = sentence;
    if (!run_.has_problem(sentence)) run_.problems.emplace_back(sentence);
  }

  void add(const wire::Text& text, std::string_view tail) { texts_[text.id] = tail; }
  void add(const wire::Lost& lost, std::string_view /*tail*/) { lost_ += lost.records; }

  void add(const wire::Setting& setting, std::string_view /*tail*/) {
    // The driver reads its variables at the start; a setting made through the API holds from then on.
    const std::string& name = texts_[setting.name];
    if (name.starts_with("cuda") || !run_.settings.contains(name)) run_.settings[name] = texts_[setting.value];
  }

  void add(const wire::Device& device, std::string_view name) {
    const std::string uuid = uuid_text(device.uuid);
    const size_t index = std::ranges::find(run_.devices, uuid, &model::Device::uuid) - run_.devices.begin();
    devices_[device.ordinal] = static_cast<uint32_t>(index);
    if (index < run_.devices.size()) return;
    run_.devices.push_back({std::string(name), uuid, device.driver_version, device.major, device.minor,
                            device.multiprocessors, device.threads_per_multiprocessor,
                            device.registers_per_multiprocessor, device.shared_per_multiprocessor,
                            device.threads_per_block, device.registers_per_block, device.shared_per_block,
                            device.shared_per_block_optin, device.shared_reserved_per_block});
  }

  void add(const wire::Module& module, std::string_view path) {
    if (builder_.request.glance) return;
    stacks_.symbols.add_module(std::string(path), module.bias, module.code_start, module.code_end);
    model::Library library{std::string(model::library_of_file(path)), std::string(file_name(path))};
    if (library.name.empty()) return;
    std::error_code gone;
    if (const uint64_t bytes = fs::file_size(path, gone); !gone) library.bytes = bytes;
    if (std::ranges::find(run_.libraries, library) == run_.libraries.end()) run_.libraries.push_back(library);
  }

  void add(const wire::NativeStack& stack, std::string_view tail) {
    stacks_.native[stack.id] = numbers_in<uint64_t>(tail);
  }
  void add(const wire::PythonStack& stack, std::string_view tail) {
    stacks_.python[stack.id] = numbers_in<uint32_t>(tail);
  }

  void add(const wire::StackImage& image, std::string_view tail) {
    stacks_.images[image.id] = {image.stack_pointer, image.program_counter, numbers_in<uint64_t>(tail)};
  }

  void add(const wire::PythonFrame& frame, std::string_view /*tail*/) {
    stacks_.python_frames[frame.id] = python_frame(texts_[frame.file], texts_[frame.function], frame.line);
  }

  void add(const wire::Operator& operation, std::string_view tail) { scopes_.add(operation, tail); }
  void add(const wire::Scope& scope, std::string_view tail) { scopes_.add(scope, tail, texts_[scope.layer]); }

  uint32_t stack_of(uint32_t native, uint32_t python, const std::string& kernel) {
    const auto [known, added] = stack_indexes_.try_emplace({native, python, kernel});
    if (!added) return known->second;
    if (builder_.request.glance) return kNone;
    model::Stack stack;
    for (const model::Frame& frame : stacks_.frames_of(native, python, kernel)) stack.push_back(builder_.frame(frame));
    return known->second = stack.empty() ? kNone : builder_.stack(stack);
  }

  struct Thread {
    uint32_t number = 0;
    int32_t driver_result = 0;  // of a call nested in the one that is under way
    uint64_t looked_up = 0;     // the host stub of the kernel that the last call looked up
  };

  Thread& thread_of(uint32_t id) {
    const auto [entry, added] = threads_.try_emplace(id);
    if (added) entry->second.number = builder_.threads++;
    return entry->second;
  }

  // A launch that fails in the runtime never gets a name, but its host stub has the kernel's.
  std::string kernel_of(const wire::Call& call, const Thread& thread) {
    if (!texts_[call.kernel].empty() || call.result == 0) return texts_[call.kernel];
    const std::string symbol = stacks_.symbols.symbol_starting_at(call.function);
    return symbol.empty() ? stacks_.symbols.symbol_starting_at(thread.looked_up) : symbol;
  }

  void add(const wire::Call& call, std::string_view /*tail*/) {
    Thread& thread = thread_of(call.thread);
    if (call.nested != 0) {
      thread.driver_result = call.result;
      return;
    }
    const int32_t driver_result = std::exchange(thread.driver_result, 0);
    const auto [site, added] = sites_.try_emplace({call.api, call.native_stack, call.python_stack, call.scope,
                                                   call.kernel, call.result, driver_result, call.function});
    if (added) {
      const std::string api = model::api_name(texts_[call.api]);
      const std::string kernel = model::kind_of_call(api) == model::CallKind::launch ? kernel_of(call, thread) : "";
      site->second = builder_.site({api, stack_of(call.native_stack, call.python_stack, kernel), call.result,
                                    driver_result, kernel, scopes_.index_of(call.scope)});
    }
    thread.looked_up = call.function;
    if (call.result == 0) last_success_ = std::max(last_success_.value_or(0), call.correlation);
    correlations_.emplace_back(call.correlation, static_cast<uint32_t>(run_.calls.size()));
    run_.calls.push_back({time(call.start), time(call.end), site->second, thread.number});
  }

  void add(const wire::Sample& sample, std::string_view /*tail*/) {
    const uint32_t stack = stack_of(sample.native_stack, sample.python_stack, "");
    run_.samples.push_back(
        {time(sample.time), sample.weight, thread_of(sample.thread).number, stack, sample.blocked != 0});
  }

  void add(const wire::Range& range, std::string_view tail) {
    const std::string name(tail);
    if (name == builder_.request.range) builder_.range_windows.push_back({time(range.start), time(range.end)});
    if (run_.ranges.size() >= kMostRangeNames && !run_.ranges.contains(name)) return;
    model::RangeTotal& total = run_.ranges[name];
    ++total.count;
    total.time += range.end - range.start;
  }

  void add_phase(model::PhaseKind kind, int64_t start, int64_t end) {
    if (start != 0 && end > start) run_.phases.push_back({time(start), time(end), kind});
  }

  void add(const wire::Interval& interval, std::string_view /*tail*/) {
    add_phase(same_in_order(interval.kind, model::PhaseKind::tracing), interval.start, interval.end);
  }

  // Where the driver numbers a nested call anew, its work belongs to the last call before it.
  uint32_t call_of(uint32_t correlation) const {
    const auto next = std::ranges::upper_bound(correlations_, std::pair(correlation, kNone));
    return next == correlations_.begin() ? kNone : next[-1].second;
  }

  // When a trace is closed, successful calls stop being logged a moment before CUPTI stops recording their work.
  bool is_past_the_trace(uint32_t correlation) const {
    return closed_ && last_success_ && correlation > *last_success_;
  }

  void add(const wire::GraphNode& node, std::string_view /*tail*/) { nodes_.add(node); }

  // The driver makes nodes of its own when it instantiates a graph, and an update may give a node another kernel.
  uint32_t site_that_made(uint64_t node, const std::string& symbol) const {
    const uint32_t correlation = nodes_.correlation_of(node);
    const uint32_t call = correlation != 0 ? call_of(correlation) : kNone;
    if (call == kNone) return kNone;
    const uint32_t index = run_.calls[call].site;
    const model::Site& site = run_.sites[index];
    const bool by_driver = contains_any(site.api, {"GraphInstantiate", "GraphClone", "GraphExec", "GraphLaunch"});
    return by_driver || (!site.kernel.empty() && site.kernel != symbol) ? kNone : index;
  }

  // `describe` makes the operation's type. It is called once for records that differ only in what Op holds.
  template <class Record, class Describe>
  void add_op(const Record& record, Record common, uint64_t bytes, Describe describe) {
    if (is_past_the_trace(record.correlation)) return;
    common.start = common.end = common.correlation = common.stream = 0;
    const auto [type, added] = op_types_.try_emplace(op_key_.assign(reinterpret_cast<char*>(&common), sizeof common));
    if (added) {
      model::OpType described = describe();
      described.in_graph = record.in_graph != 0;
      if (described.in_graph) described.captured_at = site_that_made(record.node, described.symbol);
      if (const auto device = devices_.find(record.device); device != devices_.end()) described.device = device->second;
      type->second = builder_.op_type(described);
    }
    if (record.start == 0 || record.end < record.start) {
      untimed_.emplace_back(UntimedOp{record.correlation, type->second, call_of(record.correlation)},
                            std::pair(record.context, record.stream));
      return;
    }
    uint32_t& last_timed = last_timed_[{record.context, record.stream}];
    last_timed = std::max(last_timed, record.correlation);
    const auto [stream, first] = streams_.try_emplace({record.context, record.stream}, builder_.streams);
    if (first) ++builder_.streams;
    run_.ops.push_back(
        {time(record.start), time(record.end), bytes, type->second, stream->second, call_of(record.correlation)});
  }

  void add(const wire::Kernel& kernel, std::string_view /*tail*/) {
    add_op(kernel, kernel, 0, [&] {
      return model::OpType{.symbol = texts_[kernel.name],
                           .shape = {kernel.grid, kernel.block, kernel.cluster, kernel.registers, kernel.static_shared,
                                     kernel.dynamic_shared, kernel.local_bytes, kernel.carveout}};
    });
  }

  void add(const wire::Copy& copy, std::string_view /*tail*/) {
    wire::Copy common = copy;
    common.bytes = 0;
    add_op(copy, common, copy.bytes, [&] {
      return model::OpType{.kind = same_in_order(copy.kind, model::OpKind::memset, 1),
                           .source = same_in_order(copy.source, model::Memory::managed),
                           .target = same_in_order(copy.target, model::Memory::managed)};
    });
  }

  void add(const wire::Allocation& allocation, std::string_view /*tail*/) {
    if (is_past_the_trace(allocation.correlation)) return;
    const uint32_t call = call_of(allocation.correlation);
    const model::Allocations none{same_in_order(allocation.memory, model::Memory::managed),
                                  call != kNone ? run_.calls[call].site : kNone};
    const auto [entry, added] = allocations_.try_emplace({none.memory, none.site}, run_.allocations.size());
    if (added) run_.allocations.push_back(none);
    ++run_.allocations[entry->second].count;
    run_.allocations[entry->second].bytes += allocation.bytes;
  }

  void add(const wire::Paging& event, std::string_view /*tail*/) {
    model::Paging& paging = run_.paging;
    if (event.kind == wire::Paging::cpu_fault) paging.cpu_faults += event.amount;
    if (event.kind == wire::Paging::to_device) paging.bytes_to_device += event.amount;
    if (event.kind == wire::Paging::to_host) paging.bytes_to_host += event.amount;
    if (event.kind != wire::Paging::gpu_faults) return;
    paging.gpu_faults += event.amount;
    add_phase(model::PhaseKind::gpu_page_faults, event.start, event.end);
  }

  RunBuilder& builder_;
  model::Run& run_;
  std::optional<Ns> context_, exit_, closed_;
  std::optional<uint32_t> last_success_;  // a call's correlation
  const uint32_t first_call_ = run_.calls.size();
  const size_t first_op_ = run_.ops.size();
  uint64_t lost_ = 0;
  bool complete_ = false;
  int32_t rank_ = model::kNoRank;
  Ns clock_shift_ = 0;
  ProcessStacks stacks_;
  ProcessScopes scopes_{builder_};
  GraphNodes nodes_;

  // From this process's ids to the run's.
  std::unordered_map<uint32_t, std::string> texts_;
  std::map<uint32_t, uint32_t> devices_;
  std::map<uint32_t, Thread> threads_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> streams_;
  std::map<std::tuple<uint32_t, uint32_t, std::string>, uint32_t> stack_indexes_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, int32_t, int32_t, uint64_t>, uint32_t> sites_;
  std::unordered_map<std::string, uint32_t> op_types_;
  std::string op_key_;  // kept, so that a look-up allocates nothing
  std::map<std::pair<model::Memory, uint32_t>, size_t> allocations_;
  std::vector<std::pair<uint32_t, uint32_t>> correlations_;
  std::vector<std::pair<UntimedOp, std::pair<uint32_t, uint32_t>>> untimed_;  // with their streams
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> last_timed_;              // the correlation, by stream
};

}  // namespace

void fold_process_log(const fs::path& path, RunBuilder& builder) {
  const MappedFile file(path);
  try {
    ProcessFolder(builder).fold(file);
  } catch (const Error& error) {
    fail("cannot read the probe's log {}: {}", path.string(), error.what());
  }
}

}  // namespace cuwhy::store
