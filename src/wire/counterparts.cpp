#include "wire/counterparts.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"

namespace cuwhy::wire {
namespace {

constexpr uint32_t kPointerBytes = sizeof(uint64_t);

// `root` is the first of the buffers that lead to this one.
std::string buffer_name(const Capsule& capsule, const Buffer& buffer, const Buffer* root) {
  const std::string name =
      root->symbol.empty() ? argument_name(capsule, root->parent_offset) : "the variable " + root->symbol;
  return root == &buffer ? name : "a buffer behind " + name;
}

// The bytes that belong to a parameter, and to no pointer.
std::vector<bool> scalar_bytes(const Capsule& capsule) {
  std::vector<bool> scalar(capsule.arguments.size());
  for (const Parameter& parameter : capsule.parameters)
    std::fill_n(scalar.begin() + parameter.offset, parameter.size, true);
  for (const Slot& slot : pointer_slots(capsule)) std::fill_n(scalar.begin() + slot.offset, kPointerBytes, false);
  return scalar;
}

// The values of the parameters that hold no pointer.
std::vector<std::string_view> scalar_parameters(const Capsule& capsule) {
  const std::vector<bool> scalar = scalar_bytes(capsule);
  std::vector<std::string_view> values;
  for (const auto& [offset, size] : capsule.parameters) {
    const auto first = scalar.begin() + offset;
    if (std::find(first, first + size, true) != first + size)
      values.push_back(std::string_view(capsule.arguments).substr(offset, size));
  }
  return values;
}

// Whether one signature has all the other's scalars, with their values and in their order, and some more.
bool gained_scalars(const Capsule& first, const Capsule& second) {
  std::vector<std::string_view> fewer = scalar_parameters(first), more = scalar_parameters(second);
  if (fewer.size() == more.size()) return false;
  if (fewer.size() > more.size()) fewer.swap(more);
  size_t found = 0;
  for (const std::string_view value : more) found += found < fewer.size() && value == fewer[found] ? 1 : 0;
  return found == fewer.size();
}

void pair_slots(const Capsule& first, const Capsule& second, Counterparts& pairs) {
  const std::vector<Slot> ours = pointer_slots(first);
  const std::vector<Slot> theirs = pointer_slots(second);
  for (const Slot& slot : ours) {
    const auto same = std::ranges::find(theirs, slot.offset, &Slot::offset);
    if (same != theirs.end()) pairs.slots.emplace_back(slot, *same);
  }
  // One pointer may be null on a side, or a struct's padding may look like one.
  const size_t unmatched = ours.size() + theirs.size() - 2 * pairs.slots.size();
  // A new scalar may lie in what was padding.
  if (first.arguments.size() == second.arguments.size() && (unmatched != 0 || !gained_scalars(first, second)) &&
      (unmatched == 0 || (unmatched == 1 && !pairs.slots.empty()) ||
       (first.symbol == second.symbol && first.parameters == second.parameters))) {
    pairs.fit = Fit::bytes;
    return;
  }
  pairs.slots.clear();
  if (ours.size() != theirs.size()) return;
  pairs.fit = Fit::pointers;
  for (size_t i = 0; i < ours.size(); ++i) pairs.slots.emplace_back(ours[i], theirs[i]);
}

void pair_buffers(const Capsule& first, const Capsule& second, Counterparts& pairs) {
  std::map<size_t, size_t> paired;
  for (const auto& [ours, theirs] : pairs.slots) paired.emplace(ours.buffer, theirs.buffer);
  std::map<std::tuple<std::string_view, size_t, uint64_t>, size_t> by_origin;
  for (size_t i = 0; i < second.buffers.size(); ++i) {
    const Buffer& buffer = second.buffers[i];
    by_origin.emplace(
        std::tuple<std::string_view, size_t, uint64_t>(buffer.symbol, buffer.parent, buffer.parent_offset), i);
  }
  for (size_t i = 0; i < first.buffers.size(); ++i) {
    const Buffer& buffer = first.buffers[i];
    if (buffer.symbol.empty() && !paired.contains(buffer.parent)) continue;
    const size_t parent = buffer.symbol.empty() ? paired[buffer.parent] : Buffer::kNoParent;
    const auto found = by_origin.find({buffer.symbol, parent, buffer.parent_offset});
    if (found != by_origin.end()) paired.emplace(i, found->second);
  }
  pairs.buffers.assign(paired.begin(), paired.end());
}

}  // namespace

std::string argument_name(const Capsule& capsule, uint64_t offset) {
  for (size_t i = 0; i < capsule.parameters.size(); ++i) {
    const uint64_t inside = offset - capsule.parameters[i].offset;
    if (inside >= capsule.parameters[i].size) continue;
    return capsule.parameters[i].size == kPointerBytes ? fmt::format("argument {}", i + 1)
                                                       : fmt::format("argument {} at byte {}", i + 1, inside);
  }
  return "the arguments";
}

BufferIndex::BufferIndex(const std::vector<Buffer>& buffers) {
  for (size_t i = 0; i < buffers.size(); ++i)
    entries_.push_back({buffers[i].address, buffers[i].address + buffers[i].size, i});
  std::ranges::sort(entries_, {}, &Entry::begin);
}

std::optional<size_t> BufferIndex::find(uint64_t pointer) const {
  if (entries_.empty() || pointer < entries_[0].begin || pointer > entries_.back().end) return {};
  const Entry& entry = *std::prev(std::ranges::upper_bound(entries_, pointer, {}, &Entry::begin));
  return pointer <= entry.end ? std::optional(entry.buffer) : std::nullopt;
}

std::vector<Slot> pointer_slots(const Capsule& capsule) {
  const BufferIndex index(capsule.buffers);
  std::vector<Slot> slots;
  for (uint32_t offset = 0; offset < capsule.arguments.size(); offset += kPointerBytes) {
    const auto pointer = load<uint64_t>(capsule.arguments, offset);
    if (const auto buffer = index.find(pointer))
      slots.push_back({offset, *buffer, pointer - capsule.buffers[*buffer].address});
  }
  return slots;
}

std::vector<Region> regions_of(const Capsule& capsule) {
  std::vector<std::map<uint64_t, Slot>> starts(capsule.buffers.size());
  for (const Slot& slot : pointer_slots(capsule)) {
    if (slot.within < capsule.buffers[slot.buffer].size)
      starts[slot.buffer].emplace(slot.within / kPointerBytes * kPointerBytes, slot);
  }
  std::vector<Region> regions;
  std::vector<const Buffer*> roots;  // kept, since a linked list makes a very long chain
  for (size_t i = 0; i < capsule.buffers.size(); ++i) {
    const Buffer& buffer = capsule.buffers[i];
    roots.push_back(buffer.parent == Buffer::kNoParent ? &buffer : roots[buffer.parent]);
    if (starts[i].empty()) regions.push_back({i, 0, buffer.size, 0, buffer_name(capsule, buffer, roots[i])});
    for (const auto& [start, slot] : starts[i]) {
      const bool first = start == starts[i].begin()->first;
      if (!first) regions.back().end = start;
      regions.push_back({i, first ? 0 : start, buffer.size, slot.within, argument_name(capsule, slot.offset)});
    }
  }
  return regions;
}

Counterparts::Counterparts(const Capsule& first, const Capsule& second) {
  pair_slots(first, second, *this);
  if (fit == Fit::none) return;
  pair_buffers(first, second, *this);
  size_t alike = 0;
  for (const auto& [ours, theirs] : buffers) {
    if (!first.buffers[ours].symbol.empty()) continue;
    alike += first.buffers[ours].size == second.buffers[theirs].size ? 1 : 0;
    if (replayed_place(first.buffers[ours].place) != replayed_place(second.buffers[theirs].place))
      moved.emplace_back(ours, theirs);
  }
  const auto allocations = [](const Capsule& capsule) -> size_t {
    return std::ranges::count(capsule.buffers, "", &Buffer::symbol);
  };
  same_sizes = alike == allocations(first) && alike == allocations(second);
  has_scalars = std::ranges::count(scalar_bytes(first), true) > 0;
  scalars_differ = fit == Fit::bytes ? mixed_arguments(first, second, *this, kScalars) != first.arguments
                                     : !gained_scalars(first, second);
}

std::string mixed_arguments(const Capsule& first, const Capsule& second, const Counterparts& pairs, uint32_t swap) {
  const auto from = [&](Factor factor) -> const Capsule& { return (swap & factor) != 0 ? second : first; };
  std::string arguments = from(kCode).arguments;
  const std::string& pointers = from(kData).arguments;
  if (pairs.fit != Fit::bytes) {
    for (const auto& [ours, theirs] : pairs.slots) {
      arguments.replace(((swap & kCode) != 0 ? theirs : ours).offset, kPointerBytes, pointers,
                        ((swap & kData) != 0 ? theirs : ours).offset, kPointerBytes);
    }
    return arguments;
  }
  const std::vector<bool> ours = scalar_bytes(first);
  const std::vector<bool> theirs = scalar_bytes(second);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (ours[i] && theirs[i]) arguments[i] = from(kScalars).arguments[i];
  }
  for (const Capsule* capsule : {&first, &second}) {
    for (const Slot& slot : pointer_slots(*capsule))
      arguments.replace(slot.offset, kPointerBytes, pointers, slot.offset, kPointerBytes);
  }
  return arguments;
}

}  // namespace cuwhy::wire
