#include <type_traits>

#include "case.cuh"
using Real = std::conditional_t<AFTER, float, double>;
constexpr unsigned kCount = 1 << 24;

__global__ void damp(Real* field) {
  Real value = field[thread_index()];
  for (int i = 0; i < 8; ++i) value = value * Real(0.5) + 1;
  field[thread_index()] = value;
}

int main() {
  auto* field = zero_array<Real>(kCount);
  timed(800, [&](int) { damp<<<kCount / 256, 256>>>(field); });
}
