#include "probe/capture/stretches.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <list>
#include <set>

#include "base/descriptor.h"
#include "base/error.h"
#include "probe/core/probe.h"
#include "wire/counterparts.h"
#include "wire/log.h"
#include "wire/stretches.h"

namespace cuwhy::probe {
namespace {

// A launch that only looks like a stretch's first costs a capture.
constexpr int kMostFalseStarts = 12;
// These are saved whatever they touch, since the other side's stretch may have written what they read.
constexpr uint64_t kAnchorsAlwaysSaved = 2;
constexpr uint64_t kLaunchesInLimit = 4;        // one launch may reach this part of a request's bytes
constexpr int64_t kMostSaving = 5'000'000'000;  // nanoseconds, for all the stretches of a process

uint64_t token_of(const std::string& symbol, uint64_t blocks) {
  return mix_hash(std::hash<std::string>()(symbol), blocks);
}

struct ExpectedLaunch {
  uint64_t token;
  bool anchor;
};

using RecentLaunches = std::deque<uint64_t>;  // the latest last

class StretchRequest {
 public:
  StretchRequest(std::string stem, std::istream& file, std::set<std::string>& symbols) : stem_(std::move(stem)) {
    size_t count = 0;
    file >> most_bytes_ >> skip_ >> context_ >> length_ >> count;
    std::string symbol;
    uint64_t blocks = 0;
    for (bool anchor = false; count-- > 0 && file >> anchor >> blocks && std::getline(file >> std::ws, symbol);) {
      launches_.push_back({token_of(symbol, blocks), anchor});
      symbols.insert(symbol);
    }
  }

  bool closed() const { return closed_; }
  bool saving() const { return saver_.has_value(); }
  size_t pattern_size() const { return std::min(context_ + length_ + 1, launches_.size()); }

  void offer(const RecentLaunches& recent, const std::string& symbol, const LaunchCall& call) {
    // The launch that completes one occurrence may begin the next, unless the stretch is empty and it is the same.
    const bool passed_over = skip_ > 0 && ends_with(recent, pattern_size());
    skip_ -= passed_over ? 1 : 0;
    if (passed_over && length_ == 0) return;
    if (writer_ && (next_ == launches_.size() || launches_[next_].token != recent.back())) interrupt();
    if (!closed_ && !writer_ && skip_ == 0 && ends_with(recent, context_ + 1)) begin();
    if (!writer_) return;
    const bool in_stretch = next_ < context_ + length_, anchor = launches_[next_].anchor;
    ++next_;
    if (!in_stretch) publish();
    if (in_stretch || (anchor && anchors_ < kAnchorsAlwaysSaved)) {
      save(in_stretch, symbol, call);
    } else if (touches_written(call) && anchor) {
      save(false, symbol, call);
    }
    anchors_ += !in_stretch && anchor ? 1 : 0;
  }

  // One on the device belongs to the stretch until a launch has followed that.
  void offer(const CopyCall& call) {
    if (!writer_) return;
    const bool in_stretch = !call.to_host && next_ <= context_ + length_;
    if (in_stretch || anchors_ < kAnchorsAlwaysSaved || written_.contains(call.source)) save(in_stretch, call);
  }

  void finish(CUresult result) {
    ends_ += std::to_string(saver_->finish(result)) + "\n";
    const wire::Capsule& capsule = saver_->capsule();
    for (const wire::Slot& slot : wire::pointer_slots(capsule)) {
      const wire::Buffer& buffer = capsule.buffers[slot.buffer];
      const bool changed = std::ranges::any_of(buffer.output, &wire::Chunk::packed_bytes);
      if (capsule.launch == 0 && changed) written_.insert(buffer.address + slot.within);
      if (capsule.launch != 0) written_.erase(buffer.address + slot.within);
    }
    saver_.reset();
    if (is_whole()) publish();
    if (anchors_ >= kAnchorsAlwaysSaved && written_.empty()) close();
  }

  void interrupt() {
    if (!writer_) return;
    if (is_whole()) return close();
    writer_.reset();
    if (++false_starts_ == kMostFalseStarts) give_up("its launches did not come as they did in the trace");
  }

  // What follows a whole stretch is optional.
  void give_up(const std::string& reason) {
    saver_.reset();
    if (!writer_ || !is_whole() || ends_.empty()) {
      for (const char* suffix : {wire::kSeriesSuffix, wire::kEndsSuffix}) ::unlink((stem_ + suffix).c_str());
      writer_.reset();
      Claim{stem_}.refuse(reason);
    }
    close();
  }

 private:
  bool ends_with(const RecentLaunches& recent, size_t count) const {
    return count <= std::min(recent.size(), launches_.size()) &&
           std::ranges::equal(recent.end() - count, recent.end(), launches_.begin(), launches_.begin() + count, {}, {},
                              &ExpectedLaunch::token);
  }

  bool is_whole() const { return next_ >= pattern_size() && (next_ > context_ + length_ || !saver_); }

  void begin() {
    if (false_starts_ == 0 &&
        !Descriptor(::open((stem_ + wire::kClaimSuffix).c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0600))) {
      closed_ = true;  // another process has it
      return;
    }
    writer_.emplace(stem_ + wire::kSeriesSuffix, wire::CapsuleWriter::kSeries);
    next_ = context_;
    bytes_ = 0;
    ends_.clear();
    written_.clear();
  }

  void publish() const { std::ofstream(stem_ + wire::kEndsSuffix) << ends_; }

  void close() {
    closed_ = true;
    writer_.reset();
    std::ofstream(stem_ + wire::kClosedSuffix).flush();
  }

  // Only the first launch to be given such a pointer tells what becomes of the array.
  bool touches_written(const LaunchCall& call) {
    wire::Capsule given;
    read_arguments(KernelHandle(call.function), call, given);
    size_t touched = 0;
    for (size_t at = 0; at < given.arguments.size(); at += sizeof(uint64_t))
      touched += written_.erase(field_at<uint64_t>(reinterpret_cast<uintptr_t>(&given.arguments[at])));
    return touched > 0;
  }

  template <class... Call>
  void save(bool in_stretch, const Call&... call) {
    wire::Capsule& capsule = saver_.emplace(*writer_, most_bytes_ / kLaunchesInLimit, call...).capsule();
    capsule.launch = in_stretch ? 0 : anchors_ + 1;
    for (const wire::Buffer& buffer : capsule.buffers) bytes_ += buffer.partial ? most_bytes_ : buffer.size;
    if (bytes_ >= most_bytes_)
      fail("its launches reach more memory than the limit of {} MiB, which --max-size raises", most_bytes_ >> 20);
    saver_->save_input();
  }

  std::string stem_;
  uint64_t most_bytes_ = 0, skip_ = 0;
  size_t context_ = 0, length_ = 0;
  std::vector<ExpectedLaunch> launches_;
  bool closed_ = false;
  int false_starts_ = 0;

  std::optional<wire::CapsuleWriter> writer_;  // from the stretch's first launch on
  std::optional<CallSaver> saver_;
  size_t next_ = 0;  // of launches_
  uint64_t anchors_ = 0, bytes_ = 0;
  std::string ends_;
  std::set<uint64_t> written_;  // pointers into what the stretch changed, which no later launch has been given yet
};

struct StretchRequests {
  std::list<StretchRequest> all;
  std::set<std::string> symbols;
  RecentLaunches recent;
  size_t longest = 0;
  int64_t saving = 0;

  StretchRequests() {
    const std::string folder = std::getenv(wire::kFolderVariable);
    for (std::ifstream file(folder + "/" + wire::kStretchFile); (file >> std::ws).good();)
      longest =
          std::max(longest, all.emplace_back(wire::stretch_stem(folder, all.size()), file, symbols).pattern_size());
  }

  // Returns whether one of them is saving the call.
  template <class Action>
  bool for_each_open(Action action) {
    for (StretchRequest& request : all) {
      if (request.closed()) continue;
      const int64_t start = now();
      const bool was_saving = request.saving();
      try {
        if (saving > kMostSaving && !was_saving) fail("the stretches before it took all the time");
        action(request);
      } catch (const std::exception& error) {
        request.give_up(error.what());
      }
      if (was_saving || request.saving()) saving += now() - start;
    }
    return std::ranges::any_of(all, &StretchRequest::saving);
  }
};

}  // namespace

bool stretches_are_closed() { return std::ranges::all_of(immortal<StretchRequests>().all, &StretchRequest::closed); }

bool is_in_a_stretch(const std::string& symbol) { return immortal<StretchRequests>().symbols.contains(symbol); }

bool offer_to_stretches(const std::string& symbol, const LaunchCall& call) {
  auto& requests = immortal<StretchRequests>();
  const wire::Extents& grid = call.shape.grid;
  requests.recent.push_back(token_of(symbol, uint64_t{grid[0]} * grid[1] * grid[2]));
  if (requests.recent.size() > requests.longest + 1) requests.recent.pop_front();
  return requests.for_each_open([&](StretchRequest& request) { request.offer(requests.recent, symbol, call); });
}

bool offer_to_stretches(const CopyCall& call) {
  return immortal<StretchRequests>().for_each_open([&](StretchRequest& request) { request.offer(call); });
}

void finish_stretch_call(CUresult result) {
  immortal<StretchRequests>().for_each_open([&](StretchRequest& request) {
    if (request.saving()) request.finish(result);
  });
}

void interrupt_stretches() { immortal<StretchRequests>().for_each_open(std::mem_fn(&StretchRequest::interrupt)); }

}  // namespace cuwhy::probe
