#pragma once

// One side's stretch as it ran in the program, with the launches that followed it.

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "wire/capsule_file.h"

namespace cuwhy::replay {

struct Span {
  uint64_t address = 0, size = 0;

  uint64_t end() const { return address + size; }
  bool holds(uint64_t pointer) const { return pointer - address < size; }
};

// What one launch changed behind one pointer.
struct Written {
  Span span;
  bool consumed = false;  // a later launch of the stretch read it, or wrote over it
  bool paired = false;    // with something of the other side's, or found to be dead
};

// The allocation that holds the address, or null.
const wire::Buffer* allocation_in(const wire::Capsule& capsule, uint64_t address);

// The pointers among the arguments, by their offset there. Each reaches to the next, or to its allocation's end.
std::map<uint32_t, Span> arrays_of(const wire::Capsule& capsule);

class Series {
 public:
  explicit Series(const std::string& stem);
  void unpack();

  std::vector<const wire::Capsule*> stretch, readers;
  std::vector<Written> written;  // in the order of the launches
  bool writes_variables = false;

  std::string_view chunk(const wire::Buffer& buffer, uint64_t index, bool after_launch) const;

  // Each stops at the allocation's end, and is empty for memory that was not saved.
  std::string read(const wire::Capsule& capsule, Span span, bool after_launch) const;
  std::string on_entry(Span span) const;
  std::string on_exit(Span span) const;

  // From the first byte that the launch changed within `array` to the last. Empty if there is none.
  Span changed_in(const wire::Capsule& capsule, Span array) const;

  // How far the stretch wrote from this address on, leaving out temporaries that merely lie behind it.
  uint64_t written_from(uint64_t address) const;

  // Where each array starts that the stretch is given, with all the rest of its allocation.
  std::vector<Span> given() const;

 private:
  void find_written();

  MappedFile bytes_;
  std::deque<wire::CapsuleFile> files_;
  std::map<uint64_t, std::string> chunks_;  // by their offset in the file
};

}  // namespace cuwhy::replay
