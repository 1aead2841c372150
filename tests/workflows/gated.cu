// Each macro plants one thing that `check --static` or `sweep` must tell from the rest.
#ifndef GAIN
#define GAIN 0.5f
#endif
#ifndef SHARED
#define SHARED 256
#endif
#ifndef SWEEPS
#define SWEEPS 100
#endif

constexpr int kCells = 26;

extern "C" __global__ void relax(float* field, int sweeps) {
  __shared__ float edge[SHARED];
  float cell[kCells];
#pragma unroll
  for (int k = 0; k < kCells; ++k) cell[k] = field[k * 256 + threadIdx.x];
#pragma unroll 1
  for (int sweep = 0; sweep < sweeps; ++sweep) {
#pragma unroll
    for (int k = 0; k < kCells; ++k) cell[k] = 0.5f * cell[k] + cell[(k + 7) % kCells];
  }
  edge[threadIdx.x] = cell[0];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kCells; ++k) field[k * 256 + threadIdx.x] = cell[k] + edge[sweeps];
}

extern "C" __global__ void damp(float* x) { x[threadIdx.x] = GAIN * x[threadIdx.x]; }

void launch(float* field) { relax<<<1, 256>>>(field, SWEEPS); }
