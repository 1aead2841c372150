#include "store/events.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "base/bytes.h"
#include "base/compress.h"

namespace cuwhy::store {
namespace {

constexpr size_t kEventsInABlock = 1 << 18;
constexpr uint64_t kMostBlockBytes = kEventsInABlock * 64;
constexpr size_t kMostEventsOfAKind = 400'000'000;

// A field is stored less its base: nothing, the same field of the event before, or this event's start.
enum class Base { zero, previous, start };

template <class Visit>
void fields_of(const model::Op* /*tag*/, Visit visit) {
  visit(&model::Op::start, Base::previous);
  visit(&model::Op::end, Base::start);
  visit(&model::Op::bytes, Base::zero);
  visit(&model::Op::type, Base::zero);
  visit(&model::Op::stream, Base::zero);
  visit(&model::Op::call, Base::previous);
}

template <class Visit>
void fields_of(const model::Call* /*tag*/, Visit visit) {
  visit(&model::Call::start, Base::previous);
  visit(&model::Call::end, Base::start);
  visit(&model::Call::site, Base::zero);
  visit(&model::Call::thread, Base::zero);
}

template <class Visit>
void fields_of(const model::Sample* /*tag*/, Visit visit) {
  visit(&model::Sample::time, Base::previous);
  visit(&model::Sample::weight, Base::zero);
  visit(&model::Sample::thread, Base::zero);
  visit(&model::Sample::stack, Base::zero);
  visit(&model::Sample::blocked, Base::zero);
}

template <class Visit>
void fields_of(const model::Phase* /*tag*/, Visit visit) {
  visit(&model::Phase::start, Base::previous);
  visit(&model::Phase::end, Base::start);
  visit(&model::Phase::kind, Base::zero);
}

template <class Event, class Field>
uint64_t base_of(std::span<Event> events, size_t index, Field field, Base base) {
  if constexpr (requires { events[index].start; }) {
    if (base == Base::start) return events[index].start;
  }
  return base == Base::previous && index > 0 ? static_cast<uint64_t>(events[index - 1].*field) : 0;
}

template <class Event>
std::string pack_block(std::span<const Event> events) {
  std::string bytes;
  append_varint(bytes, events.size());
  fields_of(events.data(), [&](auto field, Base base) {
    for (size_t i = 0; i < events.size(); ++i) {
      const uint64_t step = static_cast<uint64_t>(events[i].*field) - base_of(events, i, field, base);
      append_varint(bytes, step << 1 ^ (0 - (step >> 63)));  // the sign goes to the lowest bit
    }
  });
  return zstd_compress(bytes);
}

template <class Event>
void unpack_block(std::string_view block, std::vector<Event>& all) {
  const std::string bytes = zstd_decompress(block, kMostBlockBytes);
  ByteReader reader(bytes);
  const uint64_t count = reader.varint();
  if (count > std::min(kEventsInABlock, reader.left())) fail("a block of events has a wrong count");
  if (all.size() + count > kMostEventsOfAKind)
    fail("a run is past the limit of {} events of a kind", kMostEventsOfAKind);
  all.resize(all.size() + count);
  const std::span<Event> events = std::span(all).last(count);
  fields_of(events.data(), [&](auto field, Base base) {
    for (size_t i = 0; i < events.size(); ++i) {
      const uint64_t folded = reader.varint();
      auto& value = events[i].*field;
      value = static_cast<std::remove_reference_t<decltype(value)>>(base_of(events, i, field, base) +
                                                                    (folded >> 1 ^ (0 - (folded & 1))));
    }
  });
}

template <class RunType, class Visit>
void kinds_of_events(RunType& run, Visit visit) {
  visit("ops", run.ops);
  visit("calls", run.calls);
  visit("samples", run.samples);
  visit("phases", run.phases);
}

}  // namespace

void pack_events(const model::Run& run, const std::function<void(std::string_view, const std::string&)>& emit) {
  kinds_of_events(run, [&](std::string_view kind, const auto& events) {
    for (size_t at = 0; at < events.size(); at += kEventsInABlock) {
      emit(kind, pack_block(std::span(events).subspan(at, std::min(kEventsInABlock, events.size() - at))));
    }
  });
}

void unpack_events(std::string_view kind, std::string_view block, model::Run& run) {
  kinds_of_events(run, [&](std::string_view name, auto& events) {
    if (name == kind) unpack_block(block, events);
  });
}

}  // namespace cuwhy::store
