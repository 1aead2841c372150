#pragma once

#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/files.h"
#include "wire/log.h"

namespace cuwhy::store {

template <class T>
std::vector<T> numbers_in(std::string_view tail) {
  std::vector<T> numbers(tail.size() / sizeof(T));
  tail.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(T));
  return numbers;
}

// Calls visit(record, tail) for each record of the listed types. It stops quietly where the log is cut short.
template <class... Records, class Visitor>
void read_log(const MappedFile& file, Visitor&& visit) {
  constexpr size_t kReleasedAtOnce = 16 << 20;  // a log may take gigabytes
  std::string_view held = file.bytes();
  ByteReader reader(held);
  if (reader.left() < sizeof(wire::FileHeader)) return;
  const auto header = reader.read<wire::FileHeader>();
  if (header.magic != wire::kLogMagic) fail("it is not an event log");
  if (header.version != wire::kLogVersion) {
    fail("it has format version {}, and this cuwhy reads {}. Install cuwhy and its probe from one build",
         header.version, wire::kLogVersion);
  }
  while (reader.left() >= sizeof(wire::RecordHeader)) {
    if (held.size() - reader.left() >= kReleasedAtOnce) {
      file.release(held.substr(0, kReleasedAtOnce));
      held.remove_prefix(kReleasedAtOnce);
    }
    const auto next = reader.read<wire::RecordHeader>();
    if (next.size > reader.left()) return;
    const std::string_view body = reader.take(next.size);
    const auto offer = [&]<class Record>() {
      if (next.type != Record::kType) return false;
      const auto record = load<Record>(body);
      visit(record, body.substr(sizeof record));
      return true;
    };
    (offer.template operator()<Records>() || ...);
  }
}

}  // namespace cuwhy::store
