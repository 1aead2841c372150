#include "case.cuh"
constexpr unsigned kCount = 1 << 22, kBlocks = kCount / 256;
constexpr float kRate = 0.01f, kMomentum = 0.9f, kDecay = 0.01f;

__global__ void backward(const float* weight, float* gradient, unsigned step) {
  gradient[thread_index()] = weight[thread_index()] - mix(thread_index() + step * kCount) % 1000 * 1e-3f;
}

__global__ void decay(float* gradient, const float* weight) {
  gradient[thread_index()] += kDecay * weight[thread_index()];
}

__global__ void accumulate(float* momentum, const float* gradient) {
  momentum[thread_index()] = kMomentum * momentum[thread_index()] + gradient[thread_index()];
}

__global__ void apply(float* weight, const float* momentum) {
  weight[thread_index()] -= kRate * momentum[thread_index()];
}

__global__ void descend(float* weight, float* momentum, const float* gradient) {
  const unsigned i = thread_index();
  const float w = weight[i], m = momentum[i];
  momentum[i] = kMomentum * m + gradient[i] + kDecay * w;
  weight[i] = w - kRate * m;
}

int main() {
  auto* weight = random_array<float>(kCount, 1000, 1e-3f);
  auto *gradient = zero_array<float>(kCount), *momentum = zero_array<float>(kCount);
  timed(1000, [&](int step) {
    backward<<<kBlocks, 256>>>(weight, gradient, step);
    if (AFTER) return descend<<<kBlocks, 256>>>(weight, momentum, gradient);
    decay<<<kBlocks, 256>>>(gradient, weight);
    accumulate<<<kBlocks, 256>>>(momentum, gradient);
    apply<<<kBlocks, 256>>>(weight, momentum);
  });
  download(weight, kCount);
}
