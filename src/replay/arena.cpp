#include "replay/arena.h"

#include <algorithm>
#include <numeric>

namespace cuwhy::replay {
namespace {

constexpr uint64_t kPageBytes = 2 << 20;
constexpr uint64_t kReservationBytes = 32 << 20;  // the driver honours a wish for an address only in such pieces

uint64_t round_down(uint64_t address, uint64_t unit) { return address / unit * unit; }
uint64_t round_up(uint64_t address, uint64_t unit) { return round_down(address + unit - 1, unit); }

CUmemLocation location_of(wire::Place place) {
  if (place == wire::Place::host) return {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
  if (place != wire::Place::peer) return {CU_MEM_LOCATION_TYPE_DEVICE, gpu().device};
  int count = 0;
  CU(cuDeviceGetCount, &count);
  for (CUdevice other = 0; other < count; ++other) {
    int reachable = 0;
    if (other != gpu().device) CU(cuDeviceCanAccessPeer, &reachable, gpu().device, other);
    if (reachable != 0) return {CU_MEM_LOCATION_TYPE_DEVICE, other};
  }
  fail("a buffer belongs on a second GPU, and none can be reached from this one");
}

}  // namespace

AddressSpace::AddressSpace(const std::vector<const wire::Capsule*>& capsules) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  for (const wire::Capsule* capsule : capsules) {
    for (const wire::Buffer& buffer : capsule->buffers) {
      if (!buffer.symbol.empty()) continue;
      ranges.emplace_back(round_down(buffer.address, kReservationBytes),
                          round_up(buffer.address + buffer.size, kReservationBytes));
    }
  }
  std::ranges::sort(ranges);
  for (size_t i = 0; i < ranges.size();) {
    auto [begin, end] = ranges[i];
    for (++i; i < ranges.size() && ranges[i].first < end; ++i) end = std::max(end, ranges[i].second);
    CUdeviceptr home = 0;
    if (CU_TRY(cuMemAddressReserve, &home, end - begin, 0, begin, 0) != CUDA_SUCCESS)
      CU(cuMemAddressReserve, &home, end - begin, 0, 0, 0);
    homes_[begin] = home;
  }
}

uint64_t AddressSpace::home_of(uint64_t address) const {
  const auto& [begin, home] = *std::prev(homes_.upper_bound(address));
  return home + (address - begin);
}

Arena::Arena(const AddressSpace& space, const wire::Capsule& capsule, const std::vector<wire::Place>& places)
    : addresses_(capsule.buffers.size()) {
  // Buffers that keep their place have the first claim to their pages.
  std::vector<size_t> order(capsule.buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t i) { return places[i] == capsule.buffers[i].place; });
  std::map<uint64_t, wire::Place> pages;
  for (const size_t i : order) {
    const wire::Buffer& buffer = capsule.buffers[i];
    if (!buffer.symbol.empty()) continue;
    addresses_[i] = space.home_of(buffer.address);
    const uint64_t begin = round_down(addresses_[i], kPageBytes);
    const uint64_t end = round_up(addresses_[i] + buffer.size, kPageBytes);
    const auto elsewhere = [&](const auto& page) { return page.second != places[i]; };
    if (std::any_of(pages.lower_bound(begin), pages.lower_bound(end), elsewhere)) {
      CUdeviceptr own = 0;
      CU(cuMemAddressReserve, &own, end - begin, 0, 0, 0);
      reserved_[own] = end - begin;
      map(own, end - begin, places[i]);
      addresses_[i] += own - begin;
    } else {
      // Only its first and last page can be a neighbour's too.
      const uint64_t first = begin + (pages.contains(begin) ? kPageBytes : 0);
      const uint64_t last = end - (pages.contains(end - kPageBytes) ? kPageBytes : 0);
      if (first < last) map(first, last - first, places[i]);
      pages[begin] = pages[end - kPageBytes] = places[i];
    }
    if (capsule.fixed_addresses && addresses_[i] != buffer.address)
      fail("its tensor maps need a buffer at an address that could not be had");
  }
}

void Arena::map(uint64_t address, uint64_t size, wire::Place place) {
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location_of(place)};
  CUmemGenericAllocationHandle memory = 0;
  CU(cuMemCreate, &memory, size, &properties, 0);
  CU(cuMemMap, address, size, 0, memory, 0);
  mapped_[address] = size;
  CU(cuMemRelease, memory);
  const CUmemAccessDesc by_kernel{location_of(wire::Place::device), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const CUmemAccessDesc by_owner{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CU(cuMemSetAccess, address, size, &by_kernel, 1);
  if (place != wire::Place::device) CU(cuMemSetAccess, address, size, &by_owner, 1);
}

Arena::~Arena() {
  for (const auto& [address, size] : mapped_) CU_TRY(cuMemUnmap, address, size);
  for (const auto& [address, size] : reserved_) CU_TRY(cuMemAddressFree, address, size);
}

}  // namespace cuwhy::replay
