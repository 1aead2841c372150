#include <cufft.h>

#include "case.cuh"
constexpr int kLength = AFTER ? 4093 : 4096, kBatch = 2048;

int main() {
  auto* in = reinterpret_cast<cufftComplex*>(random_array<float>(size_t{2} * kLength * kBatch, 1000, 1e-3f));
  auto* out = zero_array<cufftComplex>(size_t{kLength} * kBatch);
  cufftHandle plan = 0;
  if (cufftPlan1d(&plan, kLength, CUFFT_C2C, kBatch) != CUFFT_SUCCESS) return 1;
  timed(600, [&](int) { cufftExecC2C(plan, in, out, CUFFT_FORWARD); });
}
