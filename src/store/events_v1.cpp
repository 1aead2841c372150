#include "store/events_v1.h"

#include <span>

#include "base/bytes.h"
#include "base/compress.h"

namespace cuwhy::store {
namespace {

constexpr size_t kEventsInAV1Block = 1 << 18, kMostBytesOfAV1Event = 64;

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

uint64_t read_v1_count(ByteReader& reader) {
  const uint64_t count = reader.varint();
  if (count > std::min(kEventsInAV1Block, reader.left()) || reader.left() > count * kMostBytesOfAV1Event)
    fail("a block of events has a wrong count");
  return count;
}

}  // namespace

uint64_t count_in_v1_block(std::string_view block) {
  const std::string bytes = zstd_decompress(block, kEventsInAV1Block * kMostBytesOfAV1Event);
  ByteReader reader(bytes);
  return read_v1_count(reader);
}

template <class Event>
std::vector<Event> unpack_v1_block(std::string_view block) {
  const std::string bytes = zstd_decompress(block, kEventsInAV1Block * kMostBytesOfAV1Event);
  ByteReader reader(bytes);
  std::vector<Event> events(read_v1_count(reader));
  fields_of(events.data(), [&](auto field, Base base) {
    for (size_t i = 0; i < events.size(); ++i) {
      const uint64_t folded = reader.varint();  // the sign is in the lowest bit
      auto& value = events[i].*field;
      value = static_cast<std::remove_reference_t<decltype(value)>>(base_of(std::span(events), i, field, base) +
                                                                    (folded >> 1 ^ (0 - (folded & 1))));
    }
  });
  return events;
}

template std::vector<model::Op> unpack_v1_block(std::string_view);
template std::vector<model::Call> unpack_v1_block(std::string_view);
template std::vector<model::Sample> unpack_v1_block(std::string_view);
template std::vector<model::Phase> unpack_v1_block(std::string_view);

}  // namespace cuwhy::store
