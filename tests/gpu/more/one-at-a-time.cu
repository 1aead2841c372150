#include "case.cuh"
constexpr unsigned kCount = 1 << 25;

__global__ void double_each(const unsigned short* in, unsigned short* out) {
  out[thread_index()] = 2 * in[thread_index()];
}

__global__ void double_eight(const uint4* in, uint4* out) {
  const uint4 values = in[thread_index()];
  out[thread_index()] = {2 * values.x, 2 * values.y, 2 * values.z, 2 * values.w};
}

__attribute__((noinline)) void launch_each(const unsigned short* in, unsigned short* out) {
  double_each<<<kCount / 256, 256>>>(in, out);
}

__attribute__((noinline)) void launch_eight(const unsigned short* in, unsigned short* out) {
  double_eight<<<kCount / 8 / 256, 256>>>(reinterpret_cast<const uint4*>(in), reinterpret_cast<uint4*>(out));
}

int main() {
  auto* in = random_array<unsigned short>(kCount);
  auto* out = zero_array<unsigned short>(kCount);
  timed(1000, [&](int) { (AFTER ? launch_each : launch_eight)(in, out); });
}
