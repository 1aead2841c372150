// Each run is a process, and each lane a track in it. All spans start at the same moment.
#include "report/perfetto/perfetto.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "report/html/lanes.h"
#include "report/html/packing.h"
#include "report/wording/findings.h"
#include "report/wording/phrases.h"

namespace cuwhy::report {
namespace {

// A Protocol Buffers message.
class Proto {
 public:
  Proto& number(uint32_t field, uint64_t value) {
    append_varint(bytes, field << 3);
    append_varint(bytes, value);
    return *this;
  }
  Proto& fixed64(uint32_t field, uint64_t value) {
    append_varint(bytes, field << 3 | 1);
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(value >> shift);
    return *this;
  }
  Proto& text(uint32_t field, std::string_view value) { return raw(field, printable(value)); }
  Proto& message(uint32_t field, const Proto& value) { return raw(field, value.bytes); }

  std::string bytes;

 private:
  Proto& raw(uint32_t field, std::string_view value) {
    append_varint(bytes, field << 3 | 2);
    append_varint(bytes, value.size());
    bytes += value;
    return *this;
  }
};

// Field numbers, from perfetto_trace.proto.
constexpr uint32_t kTracePacket = 1;
constexpr uint32_t kPacketTime = 8, kPacketSequence = 10, kPacketEvent = 11, kPacketInterned = 12, kPacketFlags = 13,
                   kPacketTrack = 60;
constexpr uint32_t kTrackUuid = 1, kTrackName = 2, kTrackProcess = 3, kTrackParent = 5;
constexpr uint32_t kProcessPid = 1, kProcessName = 6;
constexpr uint32_t kEventCategory = 3, kEventArgument = 4, kEventType = 9, kEventName = 10, kEventTrack = 11,
                   kEventFlow = 47;
constexpr uint32_t kArgumentName = 1, kArgumentNumber = 3, kArgumentText = 17;
constexpr uint32_t kInternedCategory = 1, kInternedName = 2, kInternedArgumentName = 3, kInternedText = 29;
constexpr uint32_t kEntryId = 1, kEntryText = 2;
// And values.
constexpr uint64_t kSliceBegin = 1, kSliceEnd = 2, kStateCleared = 1, kNeedsState = 2;

using Arguments = std::vector<std::pair<std::string, std::string>>;

class TraceWriter {
 public:
  explicit TraceWriter(model::Ns zero) : zero_(zero) { add_packet(Proto().number(kPacketFlags, kStateCleared)); }

  uint64_t process(const std::string& name) {
    return add_track(
        Proto().message(kTrackProcess, Proto().number(kProcessPid, ++processes_).text(kProcessName, name)));
  }
  uint64_t track(uint64_t process, const std::string& name) {
    return add_track(Proto().number(kTrackParent, process).text(kTrackName, name));
  }

  // The part of an event that many share. Its texts stand in the trace once.
  Proto event(const std::string& category, const std::string& name, const Arguments& arguments) {
    Proto made;
    made.number(kEventCategory, intern(kInternedCategory, category)).number(kEventName, intern(kInternedName, name));
    for (const auto& [key, value] : arguments) {
      if (!value.empty())
        made.message(kEventArgument, argument(key).number(kArgumentText, intern(kInternedText, value)));
    }
    return made;
  }
  Proto argument(const std::string& key) { return Proto().number(kArgumentName, intern(kInternedArgumentName, key)); }

  void slice(uint64_t track, model::Window time, Proto event) {
    add_event(time.start, event.number(kEventType, kSliceBegin).number(kEventTrack, track));
    add_event(time.end, Proto().number(kEventType, kSliceEnd).number(kEventTrack, track));
  }

  std::string done() { return std::move(trace_.bytes); }

 private:
  void add_packet(Proto& packet) { trace_.message(kTracePacket, packet.number(kPacketSequence, 1)); }

  void add_event(model::Ns time, const Proto& event) {
    add_packet(
        Proto().number(kPacketTime, zero_ + time).number(kPacketFlags, kNeedsState).message(kPacketEvent, event));
  }

  uint64_t add_track(Proto& track) {
    add_packet(Proto().message(kPacketTrack, track.number(kTrackUuid, ++tracks_)));
    return tracks_;
  }

  uint64_t intern(uint32_t table, const std::string& text) {
    const auto [entry, added] = interned_.try_emplace({table, text}, interned_.size() + 1);
    if (added) {
      add_packet(Proto()
                     .number(kPacketFlags, kNeedsState)
                     .message(kPacketInterned,
                              Proto().message(table, Proto().number(kEntryId, entry->second).text(kEntryText, text))));
    }
    return entry->second;
  }

  model::Ns zero_;
  Proto trace_;
  uint64_t processes_ = 0, tracks_ = 0;
  std::map<std::pair<uint32_t, std::string>, uint64_t> interned_;
};

// A flow leads from each call to the first operation that it issued.
void add_slices(TraceWriter& writer, uint64_t process, const model::Run& run, const Lanes& all) {
  std::vector<Proto> events;
  events.reserve(all.labels.size());
  for (const SliceLabel& label : all.labels) {
    events.push_back(
        writer.event(std::string(name_of(label.kind)), label.title, {{"name", label.name}, {"detail", label.detail}}));
  }
  std::vector<uint32_t> first_op(run.calls.size(), model::kNone);
  for (uint32_t index = 0; const model::Op& op : run.ops) {
    if (op.call != model::kNone && first_op[op.call] == model::kNone) first_op[op.call] = index;
    ++index;
  }
  model::Events<model::Op>::Reader ops(run.ops);
  for (const Lane& lane : all.lanes) {
    const uint64_t track = writer.track(process, lane.name);
    for (const Slice& slice : lane.slices) {
      Proto event = events[slice.label];
      const auto op = lane.on_gpu ? std::optional(ops[slice.source]) : std::nullopt;
      if (op && op->bytes > 0)
        event.message(kEventArgument, writer.argument("bytes").number(kArgumentNumber, op->bytes));
      const uint32_t call = op ? op->call : slice.source;
      if (call != model::kNone && (op ? first_op[call] == slice.source : first_op[call] != model::kNone))
        event.fixed64(kEventFlow, process << 32 | call);
      writer.slice(track, {slice.start, slice.end}, std::move(event));
    }
  }
}

// `facts` become the arguments of each span, beside the side's command.
std::string trace_of(const std::vector<model::Timeline>& timelines, const std::vector<model::SideSummary>& sides,
                     const Arguments& facts) {
  if (timelines.empty()) refuse_trace();
  std::vector<Lanes> runs;
  model::Ns earliest = 0;
  for (const model::Timeline& timeline : timelines) {
    for (const Lane& lane : runs.emplace_back(lanes_of(timeline)).lanes)
      earliest = std::min(earliest, lane.slices[0].start);
  }
  TraceWriter writer(-earliest);
  for (size_t i = 0; i < runs.size(); ++i) {
    const model::Timeline& timeline = timelines[i];
    const model::SideSummary& side = sides.at(timeline.side);
    const bool detail = timeline.run->pass == model::Pass::detail && side.format.empty();
    const char* name = sides.size() == 1 ? "run" : timeline.side == 0 ? "before" : "after";
    const uint64_t process = writer.process(fmt::format("{}{}", name, detail ? ", with host calls" : ""));
    Arguments arguments = facts;
    arguments.insert(arguments.end(), {{"command", side.command}, {"devices", listed(side.devices, SIZE_MAX)}});
    const Proto span = writer.event("span", "span", arguments);
    const uint64_t track = writer.track(process, "span");
    for (const model::Window& window : runs[i].windows) writer.slice(track, window, span);
    add_slices(writer, process, *timeline.run, runs[i]);
  }
  return writer.done();
}

Arguments finding_arguments(const std::vector<model::Finding>& findings) {
  Arguments arguments;
  for (const model::Finding& finding : findings) {
    arguments.emplace_back(fmt::format("finding_{}", arguments.size() + 1),
                           fmt::format("{} [{}]", summary_of(finding), name_of(finding.cause)));
  }
  return arguments;
}

}  // namespace

void refuse_trace() {
  fail(
      "--perfetto needs to know when each operation ran, which binaries, capsules, summaries and untraced runs do not "
      "say. Give cuwhy recordings or traces");
}

std::string to_perfetto(const model::Report& report) {
  Arguments facts = finding_arguments(report.findings);
  if (report.timed) facts.emplace_back("verdict", fmt::format("{} {}", name_of(report.verdict), ratio_phrase(report)));
  return trace_of(report.timelines, {report.before, report.after}, facts);
}

std::string to_perfetto(const model::BisectReport& report) { return to_perfetto(report.report); }

std::string to_perfetto(const model::GateReport& report) {
  return to_perfetto(report.entries.at(report.worst).report.value());
}

std::string to_perfetto(const model::Overview& overview) {
  return trace_of(overview.timelines, overview.sides, finding_arguments(overview.findings));
}

std::string to_perfetto(const model::AdviceReport& report) {
  return trace_of(report.timelines, {report.side}, finding_arguments(report.findings));
}

}  // namespace cuwhy::report
