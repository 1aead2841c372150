// A block of events is one zstd frame, which docs/formats.md describes. Each field is a column, and each byte of a
// column's numbers is a plane with its own entropy code: loops and high bytes cost almost nothing, noise costs its
// entropy, and unpacking takes no branch that depends on an event.
#include <bit>
#include <limits>
#include <tuple>

#include "base/bytes.h"
#include "base/compress.h"
#include "model/run.h"

namespace cuwhy::model {
namespace {

template <class Event>
constexpr auto kFields = std::tuple();
template <>
constexpr auto kFields<Op> = std::tuple(&Op::start, &Op::end, &Op::bytes, &Op::type, &Op::stream, &Op::call);
template <>
constexpr auto kFields<Call> = std::tuple(&Call::start, &Call::end, &Call::site, &Call::thread);
template <>
constexpr auto kFields<Sample> =
    std::tuple(&Sample::time, &Sample::weight, &Sample::thread, &Sample::stack, &Sample::blocked);
template <>
constexpr auto kFields<Phase> = std::tuple(&Phase::start, &Phase::end, &Phase::kind);

template <class Event>
constexpr size_t kFieldCount = std::tuple_size_v<decltype(kFields<Event>)>;

// These wrap around, so that any number comes back.
Ns wrapped_sum(Ns first, Ns second) { return static_cast<uint64_t>(first) + static_cast<uint64_t>(second); }
Ns wrapped_difference(Ns first, Ns second) { return static_cast<uint64_t>(first) - static_cast<uint64_t>(second); }

// What is stored: the gap since the event before, the length, and the step in the issuing call's number.
template <class Event>
Event as_step(Event event, const Event& previous) {
  if constexpr (std::is_same_v<Event, Sample>) {
    event.time = wrapped_difference(event.time, previous.time);
  } else {
    event.end = wrapped_difference(event.end, event.start);
    event.start = wrapped_difference(event.start, previous.end);
  }
  if constexpr (std::is_same_v<Event, Op>) event.call -= previous.call;
  return event;
}

// `time` and `call` are those of the event before, and become those of the last.
template <class Event>
void add_up_steps(std::span<Event> events, Ns& time, uint32_t& call) {
  Ns now = time;
  uint32_t issuer = call;
  for (Event& event : events) {
    if constexpr (std::is_same_v<Event, Sample>) {
      now = event.time = wrapped_sum(now, event.time);
    } else {
      event.start = wrapped_sum(now, event.start);
      now = event.end = wrapped_sum(event.start, event.end);
    }
    if constexpr (std::is_same_v<Event, Op>) issuer = event.call += issuer;
  }
  time = now;
  call = issuer;
}

constexpr size_t kWidestColumn = 8;

// Each number of a column is `least` + (its `width` bytes << `shift`).
struct Column {
  uint64_t least = 0;
  uint8_t shift = 0, width = 0;
  const uint8_t* planes = nullptr;
};

template <class Field>
int64_t as_signed(Field value) {
  if constexpr (std::is_same_v<Field, uint32_t>) return static_cast<int32_t>(value);  // kNone, and steps back
  return static_cast<int64_t>(value);
}

template <class Event, class Field>
void add_column(const std::vector<Event>& steps, Field Event::* field, std::vector<std::string>& parts) {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Event& step : steps) least = std::min(least, as_signed(step.*field));
  std::vector<uint64_t> numbers(steps.size());
  uint64_t bits = 0;
  for (size_t i = 0; i < steps.size(); ++i) bits |= numbers[i] = wrapped_difference(as_signed(steps[i].*field), least);
  const int shift = bits == 0 ? 0 : std::countr_zero(bits);
  const int width = (std::bit_width(bits >> shift) + 7) / 8;
  parts[0].append(reinterpret_cast<const char*>(&least), sizeof least);
  parts[0] += {static_cast<char>(shift), static_cast<char>(width)};
  for (int byte = 0; byte < width; ++byte) {
    std::string& plane = parts.emplace_back(numbers.size(), '\0');
    std::ranges::transform(numbers, plane.begin(), [&](uint64_t number) { return number >> (shift + 8 * byte); });
  }
}

// `events` are those from number `first` of `count`.
template <class Event, class Field, size_t... Byte>
void fill_field(const Column& column, size_t first, [[maybe_unused]] size_t count, std::span<Event> events,
                Field Event::* field, std::index_sequence<Byte...> /*width*/) {
  const auto [least, shift, width, planes] = column;
  [[maybe_unused]] const uint8_t* bytes = planes + (width > 0 ? first : 0);
  const size_t size = events.size();
#pragma GCC unroll 4
  for (size_t i = 0; i < size; ++i) {
    const auto number = (uint64_t{0} | ... | (uint64_t{bytes[Byte * count + i]} << 8 * Byte));
    events[i].*field = static_cast<Field>(least + (number << shift));
  }
}

template <size_t Width = 0, class... Arguments>
void fill_field_of_its_width(const Column& column, Arguments... arguments) {
  if (column.width == Width) {
    fill_field(column, arguments..., std::make_index_sequence<Width>());
  } else if constexpr (Width < kWidestColumn) {
    fill_field_of_its_width<Width + 1>(column, arguments...);
  }
}

// Fills all but the first.
template <class Event>
void read_steps(ByteReader& reader, std::span<Event> events) {
  const std::span<Event> steps = events.subspan(1);
  std::array<Column, kFieldCount<Event>> columns;
  for (Column& column : columns) column = {reader.read<uint64_t>(), reader.read<uint8_t>(), reader.read<uint8_t>()};
  for (Column& column : columns) {
    if (column.shift >= 64 || column.width > kWidestColumn) fail("a block of events has too wide a column");
    column.planes = reinterpret_cast<const uint8_t*>(reader.take(column.width * steps.size()).data());
  }
  if (!reader.done()) fail("a block of events is longer than its columns");

  Ns time = 0;
  uint32_t call = 0;
  if constexpr (std::is_same_v<Event, Sample>) {
    time = events[0].time;
  } else {
    time = events[0].end;
  }
  if constexpr (std::is_same_v<Event, Op>) call = events[0].call;
  constexpr size_t kAtOnce = 512;  // events that stay in the first cache while each field is filled
  for (size_t first = 0; first < steps.size(); first += kAtOnce) {
    const std::span<Event> some = steps.subspan(first, std::min(kAtOnce, steps.size() - first));
    const Column* column = columns.data();
    std::apply([&](auto... field) { (fill_field_of_its_width(*column++, first, steps.size(), some, field), ...); },
               kFields<Event>);
    add_up_steps(some, time, call);
  }
}

}  // namespace

template <class Event>
std::string pack_block(std::span<const Event> events) {
  std::vector<Event> steps(events.size() - 1);
  for (size_t i = 0; i < steps.size(); ++i) steps[i] = as_step(events[i + 1], events[i]);
  std::vector<std::string> parts(1);  // the head holds the first event, which would widen the columns
  const auto add_number = [&](int64_t number) { parts[0].append(reinterpret_cast<char*>(&number), sizeof number); };
  add_number(std::ssize(events));
  std::apply([&](auto... field) { (add_number(as_signed(events[0].*field)), ...); }, kFields<Event>);
  std::apply([&](auto... field) { (add_column(steps, field, parts), ...); }, kFields<Event>);
  return zstd_compress_parts(parts);
}

template <class Event>
void unpack_block(std::string_view block, std::span<Event> events) {
  constexpr size_t kMostHeadBytes = 128;
  const std::string bytes = zstd_decompress(block, kMostHeadBytes + events.size() * kFieldCount<Event> * 8);
  ByteReader reader(bytes);
  if (events.empty() || reader.read<uint64_t>() != events.size()) fail("a block of events has a wrong count");
  const auto read_first = [&]<class Field>(Field Event::* field) {
    events[0].*field = static_cast<Field>(reader.read<uint64_t>());
  };
  std::apply([&](auto... field) { (read_first(field), ...); }, kFields<Event>);
  read_steps(reader, events);
}

template std::string pack_block(std::span<const Op>);
template std::string pack_block(std::span<const Call>);
template std::string pack_block(std::span<const Sample>);
template std::string pack_block(std::span<const Phase>);
template void unpack_block(std::string_view, std::span<Op>);
template void unpack_block(std::string_view, std::span<Call>);
template void unpack_block(std::string_view, std::span<Sample>);
template void unpack_block(std::string_view, std::span<Phase>);

}  // namespace cuwhy::model
