#include "replay/trim.h"

#include <cstring>
#include <fstream>

#include "base/bytes.h"
#include "replay/difference.h"
#include "replay/stage.h"

namespace cuwhy::replay {
namespace {

constexpr uint64_t kWordBytes = sizeof(uint64_t);
// Each piece costs a few launches. Past this many, as in a linked list, only the arguments start pieces, and an
// allocation too small to be a pool stays whole.
constexpr size_t kMostPieces = 256;
constexpr uint64_t kGapProbeBytes = 512, kGapProbes = 8;  // PyTorch's smallest block
// Restoring an output evicts the cache, which costs up to a quarter (docs/replay.md), and events add microseconds.
constexpr double kMostTimeRatio = 1.5, kEventNoiseNs = 20e3;
// For a piece that is known to decide the time. Cutting it up to the wider limit would change the time by that much.
constexpr double kCloseTimeRatio = 1.05, kCloseNoiseNs = 2e3;
constexpr int kTimings = 5, kPlainRuns = 3;
// Atomics round in another order each time. A few runs show only a part of that spread.
constexpr double kBeyondSpread = 8, kMostSpread = 0.01;
constexpr double kFirstGuessNs = 0.3e9;

// What became of clearing a stretch, as the journal has it.
enum Trial : char { kOtherOutput = '0', kCleared = '1', kOtherTime = '2' };

struct Stretch {
  size_t buffer;
  uint64_t begin, end;
};

// How one buffer's output varies between runs on the same input.
struct Spread {
  bool permuted = false;
  std::map<std::string, double> errors;  // by type

  void widen(const nlohmann::json& difference) {
    permuted = permuted || difference["permuted"];
    for (const nlohmann::json& reading : difference["readings"]) {
      double& error = errors[reading["type"]];
      error = std::max<double>(error, reading["error"]);
    }
  }

  // It must be small as each type that the buffer could hold.
  bool covers(const nlohmann::json& difference) const {
    if (permuted && difference["permuted"]) return true;
    bool judged = false;
    for (const nlohmann::json& reading : difference["readings"]) {
      const auto known = errors.find(reading["type"]);
      if (known == errors.end() || known->second > kMostSpread) continue;
      if (reading["error"] > kBeyondSpread * known->second || reading["invalid"] != nlohmann::json{0, 0}) return false;
      judged = true;
    }
    return judged;
  }
};

class Trimmer {
 public:
  Trimmer(Source& source, const fs::path& journal)
      : source_(source), stage_(source, source, kFirstGuessNs), past_(read_file(journal)), journal_(journal) {
    stage_.set(0);
    for (int i = 0; i < kPlainRuns; ++i) {
      expected_ = stage_.run();
      for (const auto& [buffer, difference] : differences(source_.output(), expected_)) {
        spreads_[buffer].widen(difference);
        if (!spreads_[buffer].covers(difference)) fail("its replay does not give the program's output");
      }
    }
    for (int i = 0; i < kTimings; ++i) time_ = std::min(time_, stage_.time_launch());
    stage_.expect(time_);
  }

  void trim() {
    for (const Stretch& piece : pieces()) {
      decides_time_ = false;
      const Trial whole = try_clearing(piece);
      decides_time_ = whole == kOtherTime;
      if (whole != kCleared) trim_piece(piece, true);
    }
  }

  void save(const fs::path& path) {
    wire::Capsule capsule = source_.capsule();
    wire::CapsuleWriter writer(path, wire::CapsuleWriter::kAmend);
    for (size_t i = 0; i < capsule.buffers.size(); ++i) {
      wire::Buffer& buffer = capsule.buffers[i];
      for (uint64_t chunk = 0; chunk < buffer.input.size(); ++chunk) {
        if (trimmed_.contains({i, chunk})) {
          writer.add(source_.input(i, chunk), buffer.trimmed_input);
          if (expected_.contains({i, chunk})) writer.add(expected_.at({i, chunk}), buffer.trimmed_output);
          buffer.trimmed_output.resize(chunk + 1);
        } else {
          buffer.trimmed_input.push_back(buffer.input[chunk]);
          buffer.trimmed_output.push_back(buffer.output[chunk]);
        }
      }
    }
    capsule.trimmed = true;
    writer.finish(capsule);
  }

 private:
  // Each buffer, cut wherever a pointer leads into it.
  std::vector<Stretch> pieces() {
    const std::vector<wire::Buffer>& buffers = source_.capsule().buffers;
    std::set<std::pair<size_t, uint64_t>> starts;
    for (size_t i = 0; i < buffers.size(); ++i) {
      for (uint64_t chunk = 0; buffers[i].holds_pointers && chunk < buffers[i].input.size(); ++chunk) {
        const std::string_view bytes = source_.input(i, chunk);
        for (size_t at = 0; at + kWordBytes <= bytes.size() && starts.size() <= kMostPieces; at += kWordBytes) {
          const auto word = load<uint64_t>(bytes, at);
          if (const auto target = source_.index().find(word))
            starts.emplace(*target, (word - buffers[*target].address) / kWordBytes * kWordBytes);
        }
      }
    }
    const bool many = starts.size() > kMostPieces;
    if (many) starts.clear();
    for (const wire::Slot& slot : wire::pointer_slots(source_.capsule()))
      starts.emplace(slot.buffer, slot.within / kWordBytes * kWordBytes);
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (!many || buffers[i].size >= wire::kSmallestPool) starts.emplace(i, 0);
    }
    std::vector<Stretch> found;
    for (const auto& [buffer, start] : starts) {
      if (buffers[buffer].input.empty() || start >= buffers[buffer].size) continue;
      if (!found.empty() && found.back().buffer == buffer) found.back().end = start;
      found.push_back({buffer, start, buffers[buffer].size});
    }
    return found;
  }

  // Clears both ends of the piece as far as they go. What is left may be two arrays with others between them, as when
  // the next pointer's array starts before it.
  void trim_piece(Stretch piece, bool may_have_gap) {
    const auto halfway = [](uint64_t low, uint64_t high) { return (low + high) / 2 / kWordBytes * kWordBytes; };
    // Most arrays fill their allocation, so the outermost word is tried first.
    for (uint64_t needed = piece.begin, cut = (piece.end - 1) / kWordBytes * kWordBytes; cut > needed;
         cut = halfway(needed, piece.end))
      (clears({piece.buffer, cut, piece.end}) ? piece.end : needed) = cut;
    for (uint64_t needed = piece.end, cut = piece.begin + kWordBytes; cut > piece.begin && cut < needed;
         cut = halfway(piece.begin, needed))
      (clears({piece.buffer, piece.begin, cut}) ? piece.begin : needed) = cut;
    uint64_t probe = piece.begin;
    for (uint64_t i = 0; may_have_gap && i < kGapProbes; ++i) {
      probe = halfway(probe, piece.end);
      if (probe + kGapProbeBytes >= piece.end) return;
      if (!clears({piece.buffer, probe, probe + kGapProbeBytes})) continue;
      for (const Stretch& part :
           {Stretch{piece.buffer, piece.begin, probe}, {piece.buffer, probe + kGapProbeBytes, piece.end}}) {
        if (!clears(part)) trim_piece(part, false);
      }
      return;
    }
  }

  // The chunks that change if the stretch is cleared. Pointers stay: they tell nothing, and a null one would fault.
  Changes cleared(const Stretch& stretch) {
    const bool holds_pointers = source_.capsule().buffers[stretch.buffer].holds_pointers;
    Changes changes;
    source_.for_each_piece({stretch.buffer, stretch.begin, stretch.end},
                           [&](uint64_t chunk, uint64_t begin, uint64_t end) {
                             const std::string_view input = source_.input(stretch.buffer, chunk);
                             std::string bytes(input);
                             std::memset(&bytes[begin], 0, end - begin);
                             for (uint64_t at = begin; holds_pointers && at + kWordBytes <= end; at += kWordBytes) {
                               if (source_.index().find(load<uint64_t>(input, at)))
                                 std::memcpy(&bytes[at], &input[at], kWordBytes);
                             }
                             if (bytes != input) changes[{stretch.buffer, chunk}] = std::move(bytes);
                           });
    return changes;
  }

  // Clears the stretch for good if the launch does not need it.
  Trial try_clearing(const Stretch& stretch) {
    Changes input = cleared(stretch);
    if (input.empty()) return kCleared;
    const size_t trial = trials_++;
    const bool known = trial < past_.size();
    if (known && past_[trial] != kCleared) return static_cast<Trial>(past_[trial]);
    if (!known) note(trial, kOtherOutput);
    stage_.exchange_input(input);  // which now holds the earlier one
    Changes output = stage_.run();
    const Trial outcome = known                             ? kCleared
                          : !writes_the_same(input, output) ? kOtherOutput
                          : takes_as_long()                 ? kCleared
                                                            : kOtherTime;
    note(trial, outcome);
    if (outcome != kCleared) {
      stage_.exchange_input(input);
      return outcome;
    }
    expected_ = std::move(output);
    for (const auto& [place, bytes] : input) trimmed_.insert(place);
    return kCleared;
  }

  bool clears(const Stretch& stretch) { return try_clearing(stretch) == kCleared; }

  void note(size_t trial, Trial outcome) {
    if (!journal_.seekp(static_cast<std::streamoff>(trial)).put(outcome).flush()) fail("its journal cannot be written");
  }

  // A byte that neither launch changed is no output. It gets its earlier value back for the comparison.
  bool writes_the_same(const Changes& earlier_input, const Changes& output) {
    Changes wanted = expected_, found = output;
    for (const auto& [place, earlier] : earlier_input) {
      const std::string_view input = source_.input(place.first, place.second);
      const std::string& theirs = wanted.try_emplace(place, earlier).first->second;
      std::string& ours = found.try_emplace(place, input).first->second;
      if (ours == input && theirs == earlier) ours = earlier;
      for (size_t at = 0, end = ours == theirs ? 0 : ours.size(); at < end; ++at) {
        if (ours[at] == input[at] && theirs[at] == earlier[at]) ours[at] = earlier[at];
      }
    }
    if (spreads_.empty()) return wanted == found;
    return std::ranges::all_of(differences(wanted, found),
                               [&](const auto& each) { return spreads_[each.first].covers(each.second); });
  }

  // Noise only adds time, so the fastest launch counts. A single one may hide that the kernel has become quicker.
  bool takes_as_long() {
    const double ratio = decides_time_ ? kCloseTimeRatio : kMostTimeRatio;
    const double noise = decides_time_ ? kCloseNoiseNs : kEventNoiseNs;
    const int fewest = decides_time_ ? kTimings : 2;
    double time = INFINITY;
    for (int made = 1; made <= kTimings; ++made) {
      time = std::min(time, stage_.time_launch());
      if (time_ >= ratio * time + noise) return false;
      if (made >= fewest && time < ratio * time_ + noise) return true;
    }
    return false;
  }

  // By buffer.
  std::map<size_t, nlohmann::json> differences(const Changes& reference, const Changes& other) {
    std::set<std::pair<size_t, uint64_t>> places;
    for (const Changes* changes : {&reference, &other}) {
      for (const auto& [place, bytes] : *changes) places.insert(place);
    }
    std::map<size_t, std::vector<Piece>> chunks;
    for (const auto& [buffer, chunk] : places) {
      const Piece piece{source_.input(buffer, chunk), source_.chunk(reference, buffer, chunk),
                        source_.chunk(other, buffer, chunk)};
      if (piece.reference != piece.other) chunks[buffer].push_back(piece);
    }
    std::map<size_t, nlohmann::json> found;
    for (const auto& [buffer, differing] : chunks) found[buffer] = difference_of(differing);
    return found;
  }

  Source& source_;
  Stage stage_;
  std::string past_;  // a Trial for each that earlier processes made
  std::fstream journal_;
  size_t trials_ = 0;
  Changes expected_;
  std::map<size_t, Spread> spreads_;  // empty if every run gives the same bits
  double time_ = INFINITY;
  bool decides_time_ = false;  // of the piece at hand
  std::set<std::pair<size_t, uint64_t>> trimmed_;
};

}  // namespace

void trim_capsule(const fs::path& capsule, const fs::path& journal) {
  Source source(capsule);
  open_gpu(source.capsule().device_uuid, source.capsule().stack_bytes);
  Trimmer trimmer(source, journal);
  trimmer.trim();
  trimmer.save(capsule);
}

}  // namespace cuwhy::replay
