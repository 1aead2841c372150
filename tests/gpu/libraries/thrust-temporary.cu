#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/transform.h>

#include "case.cuh"
constexpr unsigned kCount = 1 << 22;

void negate_twice(thrust::device_vector<float>& x, float* scratch) {
  thrust::transform(thrust::device, x.begin(), x.end(), scratch, thrust::negate<float>());
  thrust::transform(thrust::device, scratch, scratch + kCount, x.begin(), thrust::negate<float>());
}

int main() {
  thrust::device_vector<float> x(kCount, 1.f);
  thrust::device_vector<float> kept(kCount);
  timed(400, [&](int) {
    thrust::device_vector<float> fresh(AFTER ? kCount : 0);
    negate_twice(x, (AFTER ? fresh : kept).data().get());
  });
}
