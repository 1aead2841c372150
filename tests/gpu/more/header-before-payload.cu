#include <cstdint>

#include "case.cuh"
constexpr unsigned kCount = 1 << 21, kHeader = AFTER ? 1 : 32;

// Like a library's routine, it moves four values at once where it may.
__global__ void unpack(const float* in, float* out) {
  const unsigned i = 4 * thread_index();
  if ((reinterpret_cast<uintptr_t>(in) | reinterpret_cast<uintptr_t>(out)) % sizeof(float4) == 0) {
    *reinterpret_cast<float4*>(out + i) = *reinterpret_cast<const float4*>(in + i);
    return;
  }
  for (unsigned k = 0; k < 4; ++k) out[i + k] = in[i + k];
}

int main() {
  auto* in = random_array<float>(kCount + 32);
  auto* out = zero_array<float>(kCount + 32);
  timed(3000, [&](int) { unpack<<<kCount / 4 / 256, 256>>>(in + kHeader, out + kHeader); });
}
