#include "replay/stretch/series.h"

#include <algorithm>
#include <fstream>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "wire/counterparts.h"
#include "wire/stretches.h"

namespace cuwhy::replay {
namespace {

// The end of an array may hold what it held before, and padding lies between the parts of one.
constexpr uint64_t kLargestHole = 4096;

// With those that only tables of pointers lead to.
std::vector<Span> all_arrays_of(const wire::Capsule& capsule) {
  std::vector<Span> arrays;
  for (const wire::Region& region : wire::regions_of(capsule)) {
    const wire::Buffer& buffer = capsule.buffers[region.buffer];
    if (buffer.symbol.empty() && region.end > region.anchor)
      arrays.push_back({buffer.address + region.anchor, region.end - region.anchor});
  }
  return arrays;
}

}  // namespace

const wire::Buffer* allocation_in(const wire::Capsule& capsule, uint64_t address) {
  const auto found = std::ranges::find_if(
      capsule.buffers, [&](const wire::Buffer& buffer) { return buffer.symbol.empty() && buffer.holds(address); });
  return found != capsule.buffers.end() ? &*found : nullptr;
}

std::map<uint32_t, Span> arrays_of(const wire::Capsule& capsule) {
  const std::vector<wire::Slot> slots = wire::pointer_slots(capsule);
  std::map<uint32_t, Span> arrays;
  for (const wire::Slot& slot : slots) {
    const wire::Buffer& buffer = capsule.buffers[slot.buffer];
    uint64_t end = buffer.size;
    for (const wire::Slot& other : slots) {
      if (other.buffer == slot.buffer && other.within > slot.within) end = std::min(end, other.within);
    }
    if (buffer.symbol.empty() && end > slot.within)
      arrays[slot.offset] = {buffer.address + slot.within, end - slot.within};
  }
  return arrays;
}

Series::Series(const std::string& stem) : bytes_(stem + wire::kSeriesSuffix) {
  std::ifstream ends(stem + wire::kEndsSuffix);
  for (uint64_t end = 0; ends >> end;) {
    const wire::Capsule& capsule = files_.emplace_back(bytes_.bytes().substr(0, end), stem).capsule();
    (capsule.launch == 0 ? stretch : readers).push_back(&capsule);
  }
}

void Series::unpack() {
  std::vector<std::pair<const wire::Chunk*, uint64_t>> jobs;
  for (const wire::CapsuleFile& file : files_) {
    for (const wire::Buffer& buffer : file.capsule().buffers) {
      for (uint64_t index = 0; index < buffer.input.size(); ++index) {
        for (const wire::Chunk* chunk : {&buffer.input[index], &buffer.output[index]}) {
          if (chunk->packed_bytes > 0 && chunks_.try_emplace(chunk->file_offset).second)
            jobs.emplace_back(chunk, buffer.chunk_bytes(index));
        }
      }
    }
  }
  parallel_for(jobs.size(), [&](size_t i) {
    std::string& bytes = chunks_.at(jobs[i].first->file_offset);
    bytes.resize(jobs[i].second);
    files_.back().unpack(*jobs[i].first, bytes);
  });
  find_written();
}

void Series::find_written() {
  for (const wire::Capsule* launch : stretch) {
    std::vector<Written> fresh;
    for (const Span& array : all_arrays_of(*launch)) {
      const Span changed = changed_in(*launch, array);
      if (changed.size > 0) fresh.push_back({{array.address, changed.end() - array.address}});
      for (Written& earlier : written) {
        const bool overwritten = changed.address < earlier.span.end() && earlier.span.address < changed.end();
        const bool continues = changed.size > 0 && changed.address >= earlier.span.end();  // as when rows are split
        if (overwritten || (earlier.span.holds(array.address) && !continues)) earlier.consumed = true;
      }
    }
    std::ranges::copy(fresh, std::back_inserter(written));
    for (const wire::Buffer& buffer : launch->buffers)
      writes_variables |= !buffer.symbol.empty() && std::ranges::any_of(buffer.output, &wire::Chunk::packed_bytes);
  }
}

std::string_view Series::chunk(const wire::Buffer& buffer, uint64_t index, bool after_launch) const {
  const bool changed = after_launch && buffer.output[index].packed_bytes > 0;
  return chunks_.at((changed ? buffer.output : buffer.input)[index].file_offset);
}

std::string Series::read(const wire::Capsule& capsule, Span span, bool after_launch) const {
  const wire::Buffer* buffer = allocation_in(capsule, span.address);
  std::string bytes;
  if (buffer == nullptr) return bytes;
  const uint64_t begin = span.address - buffer->address, size = std::min(span.size, buffer->size - begin);
  bytes.reserve(size);
  while (bytes.size() < size) {
    const uint64_t at = begin + bytes.size();
    bytes += chunk(*buffer, at / wire::kChunkBytes, after_launch).substr(at % wire::kChunkBytes, size - bytes.size());
  }
  return bytes;
}

std::string Series::on_entry(Span span) const {
  for (const wire::Capsule* launch : stretch) {
    if (allocation_in(*launch, span.address) != nullptr) return read(*launch, span, false);
  }
  return {};
}

std::string Series::on_exit(Span span) const {
  for (size_t index = stretch.size(); index-- > 0;) {
    if (allocation_in(*stretch[index], span.address) != nullptr) return read(*stretch[index], span, true);
  }
  return {};
}

Span Series::changed_in(const wire::Capsule& capsule, Span array) const {
  const wire::Buffer& buffer = *allocation_in(capsule, array.address);
  const uint64_t begin = array.address - buffer.address, end = begin + array.size;
  uint64_t first = end, last = begin;
  for (uint64_t index = begin / wire::kChunkBytes; index * wire::kChunkBytes < end; ++index) {
    if (buffer.output[index].packed_bytes == 0) continue;
    const uint64_t start = index * wire::kChunkBytes, from = std::max(begin, start) - start;
    const std::string_view before = chunk(buffer, index, false).substr(from, end - start - from);
    const std::string_view after = chunk(buffer, index, true).substr(from, before.size());
    if (before == after) continue;
    first = std::min<uint64_t>(first, start + from + (std::ranges::mismatch(before, after).in1 - before.begin()));
    last = start + from + (before.rend() - std::mismatch(before.rbegin(), before.rend(), after.rbegin()).first);
  }
  if (first >= last) return {};
  last = std::min(end, begin + (last - begin + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t));
  return {buffer.address + first, last - first};
}

uint64_t Series::written_from(uint64_t address) const {
  const auto holds_it = [&](const Written& each) { return each.span.holds(address); };
  const auto latest = std::ranges::find_if(written.rbegin(), written.rend(), holds_it);
  if (latest == written.rend()) return 0;
  uint64_t end = latest->span.end();
  for (uint64_t earlier = 0; std::exchange(earlier, end) != end;) {
    for (const Written& each : written) {
      if (!each.consumed && each.span.address <= end + kLargestHole && each.span.end() > address)
        end = std::max(end, each.span.end());
    }
  }
  return end - address;
}

std::vector<Span> Series::given() const {
  std::vector<Span> arrays;
  std::set<uint64_t> seen;
  for (const wire::Capsule* launch : stretch) {
    for (const Span& array : all_arrays_of(*launch)) {
      const wire::Buffer& buffer = *allocation_in(*launch, array.address);
      if (seen.insert(array.address).second)
        arrays.push_back({array.address, buffer.address + buffer.size - array.address});
    }
  }
  return arrays;
}

}  // namespace cuwhy::replay
