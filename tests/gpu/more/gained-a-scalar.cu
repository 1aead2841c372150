#include "case.cuh"
constexpr unsigned kCount = 1 << 22, kBuckets = 1021;

// A divisor that is no longer a constant takes a real division.
#if AFTER
__global__ void rehash(const unsigned* keys, unsigned buckets, unsigned* slots) {
#else
__global__ void rehash(const unsigned* keys, unsigned* slots) {
  constexpr unsigned buckets = kBuckets;
#endif
  unsigned long long slot = keys[thread_index()];
  for (unsigned round = 0; round < 32; ++round) slot = (slot * 0x9e3779b97f4a7c15ull + round) % buckets;
  slots[thread_index()] = slot;
}

int main() {
  auto *keys = random_array<unsigned>(kCount, 1 << 30), *slots = zero_array<unsigned>(kCount);
  timed(500, [&](int) {
#if AFTER
    rehash<<<kCount / 256, 256>>>(keys, kBuckets, slots);
#else
    rehash<<<kCount / 256, 256>>>(keys, slots);
#endif
  });
}
