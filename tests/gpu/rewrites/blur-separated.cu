#include <cuda_fp16.h>

#include "case.cuh"
constexpr unsigned kWidth = 2048, kCount = kWidth * kWidth;

__device__ float weight(int offset) { return (offset == 0 ? 6.f : abs(offset) == 1 ? 4.f : 1.f) / 16; }

__device__ float pixel(const __half* image, int right, int down) {
  const unsigned x = (thread_index() + right) % kWidth, y = (thread_index() / kWidth + down) % kWidth;
  return __half2float(image[y * kWidth + x]);
}

__global__ void expose(__half* frame, unsigned step) {
  frame[thread_index()] = __float2half(mix(thread_index() + step * kCount) % 1000 * 1e-3f);
}

__global__ void blur(const __half* frame, __half* soft) {
  float sum = 0;
  for (int down = -2; down <= 2; ++down)
    for (int right = -2; right <= 2; ++right) sum += weight(down) * weight(right) * pixel(frame, right, down);
  soft[thread_index()] = __float2half(sum);
}

template <bool kRows>
__global__ void blur_along(const __half* in, __half* out) {
  float sum = 0;
  for (int by = -2; by <= 2; ++by) sum += weight(by) * pixel(in, kRows ? by : 0, kRows ? 0 : by);
  out[thread_index()] = __float2half(sum);
}

__global__ void sharpen(const __half* frame, const __half* soft, float* average) {
  const float sharp = 2 * pixel(frame, 0, 0) - pixel(soft, 0, 0);
  average[thread_index()] += 0.05f * (sharp - average[thread_index()]);
}

int main() {
  auto* rows = AFTER ? zero_array<__half>(kCount) : nullptr;
  auto *frame = zero_array<__half>(kCount), *soft = zero_array<__half>(kCount);
  auto* average = zero_array<float>(kCount);
  timed(1000, [&](int step) {
    expose<<<kCount / 256, 256>>>(frame, step);
    if (AFTER) {
      blur_along<true><<<kCount / 256, 256>>>(frame, rows);
      blur_along<false><<<kCount / 256, 256>>>(rows, soft);
    } else {
      blur<<<kCount / 256, 256>>>(frame, soft);
    }
    sharpen<<<kCount / 256, 256>>>(frame, soft, average);
  });
  double sum = 0;
  for (const float value : download(average, kCount)) sum += value;
  std::printf("brightness %.3f\n", sum / kCount);
}
