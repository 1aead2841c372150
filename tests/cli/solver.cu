#if AFTER
#define UNALIASED
#else
#define UNALIASED __restrict__
#endif

extern "C" __global__ void solve(const float* UNALIASED rate, float* UNALIASED level, int steps) {
  for (int step = 0; step < steps; ++step) level[threadIdx.x] *= rate[threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(128) in_float(float* x, int steps) {
  float value = x[threadIdx.x];
  for (int step = 0; step < steps; ++step) value = value * 0.9f + 0.1f;
  x[threadIdx.x] = value;
}

extern "C" __global__ void __launch_bounds__(128) in_double(float* x, int steps) {
  float value = x[threadIdx.x];
  for (int step = 0; step < steps; ++step) value = value * 0.9 + 0.1;
  x[threadIdx.x] = value;
}
