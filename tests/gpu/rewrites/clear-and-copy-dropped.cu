#include "case.cuh"
constexpr unsigned kCount = 1 << 22, kBlocks = kCount / 256;

__device__ float pull(const float* position) {
  const unsigned i = thread_index();
  return position[(i + 1) % kCount] + position[(i - 1) % kCount] - 2 * position[i];
}

__global__ void clear(float* force) { force[thread_index()] = 0; }
__global__ void add_springs(const float* position, float* force) { force[thread_index()] += pull(position); }
__global__ void set_springs(const float* position, float* force) { force[thread_index()] = pull(position); }
__global__ void kick(float* velocity, const float* force) { velocity[thread_index()] += 0.1f * force[thread_index()]; }
__global__ void copy_back(const float* next, float* position) { position[thread_index()] = next[thread_index()]; }

__global__ void drift(const float* position, const float* velocity, float* next) {
  next[thread_index()] = position[thread_index()] + 0.1f * velocity[thread_index()];
}

int main() {
  auto* position = random_array<float>(kCount, 1000, 1e-3f);
  auto* next = AFTER ? position : zero_array<float>(kCount);
  auto *velocity = zero_array<float>(kCount), *force = zero_array<float>(kCount);
  timed(1000, [&](int) {
    if (AFTER) {
      set_springs<<<kBlocks, 256>>>(position, force);
    } else {
      clear<<<kBlocks, 256>>>(force);
      add_springs<<<kBlocks, 256>>>(position, force);
    }
    kick<<<kBlocks, 256>>>(velocity, force);
    drift<<<kBlocks, 256>>>(position, velocity, next);
    if (!AFTER) copy_back<<<kBlocks, 256>>>(next, position);
  });
  std::printf("last position %.4f\n", download(position, kCount).back());
}
