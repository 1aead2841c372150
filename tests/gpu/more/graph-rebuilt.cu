#include "case.cuh"

__global__ void stage(float* x) { x[thread_index()] += 1.f; }

int main() {
  auto* x = zero_array<float>(1 << 18);
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  cudaGraphExec_t replay = nullptr;
  timed(400, [&](int step) {
    if (AFTER || step == 0) {
      cudaGraph_t graph = nullptr;
      if (replay != nullptr) CHECK(cudaGraphExecDestroy(replay));
      CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      for (int i = 0; i < 20; ++i) stage<<<1024, 256, 0, stream>>>(x);
      CHECK(cudaStreamEndCapture(stream, &graph));
      CHECK(cudaGraphInstantiate(&replay, graph, 0));
      CHECK(cudaGraphDestroy(graph));
    }
    CHECK(cudaGraphLaunch(replay, stream));
  });
}
