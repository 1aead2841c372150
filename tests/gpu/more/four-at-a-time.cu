#include "case.cuh"
constexpr unsigned kCount = 1 << 24;

__global__ void invert(const unsigned char* in, unsigned char* out) {
  const unsigned i = thread_index();
  if (AFTER) {
    reinterpret_cast<unsigned*>(out)[i] = ~reinterpret_cast<const unsigned*>(in)[i];
  } else {
    out[i] = ~in[i];
  }
}

int main() {
  auto* in = random_array<unsigned char>(kCount, 256);
  auto* out = zero_array<unsigned char>(kCount);
  timed(1000, [&](int) { invert<<<kCount / (AFTER ? 4 : 1) / 256, 256>>>(in, out); });
}
