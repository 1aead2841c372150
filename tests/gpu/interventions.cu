// Programs for interventions.py. Usage: app CASE fast|slow|careless FILE
//
// Each appends a checksum to FILE, which is the same for its fast and its slow form. The careless form is the slow one
// as an intervention that checks nothing would leave it, and gives another checksum.
#include <sys/mman.h>

#include <atomic>
#include <fstream>
#include <map>
#include <numeric>
#include <string>
#include <thread>

#include "case.cuh"

namespace {

constexpr unsigned kThreads = 256, kSteps = 400;
constexpr long long kCycles = 250'000;  // about 150 us
constexpr size_t kStampEvery = 1024, kBufferWords = kThreads * kStampEvery * 2;
constexpr size_t kBufferBytes = kBufferWords * sizeof(unsigned);

bool fast = false, slow = false, careless = false;
unsigned* state = nullptr;
cudaStream_t stream = nullptr, other_stream = nullptr;

__device__ void linger(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

// It writes late, so whoever does not wait for it sees the old values.
__global__ void advance(unsigned* values, unsigned salt, unsigned* first) {
  linger(kCycles);
  values[threadIdx.x] = mix(values[threadIdx.x] + salt);
  if (first != nullptr && threadIdx.x == 0) *first = values[0];
}

__global__ void absorb(unsigned* values, const unsigned* more, size_t stride, long long cycles) {
  values[threadIdx.x] = mix(values[threadIdx.x] + more[threadIdx.x * stride]);
  linger(cycles);
}

// It overlaps the GPU's work, unless the program waits.
void prepare_next_step() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (std::chrono::steady_clock::now() < end) {
  }
}

unsigned* pinned_words(size_t words) {
  unsigned* host = nullptr;
  CHECK(cudaMallocHost(&host, words * sizeof(unsigned)));
  return host;
}

unsigned* stamp(unsigned* host, int step) {
  for (size_t at = 0; at < kBufferWords; at += kStampEvery) host[at] = mix(at + step % 2);
  return host;
}

// The fast forms copy from two pinned buffers that are never rewritten.
const unsigned* ready_stamped(int step) {
  static const std::vector<unsigned*> buffers{stamp(pinned_words(kBufferWords), 0),
                                              stamp(pinned_words(kBufferWords), 1)};
  return buffers[step % 2];
}

void upload_and_absorb(const unsigned* host, long long cycles) {
  static auto* const uploaded = zero_array<unsigned>(kBufferWords);
  CHECK(cudaMemcpyAsync(uploaded, host, kBufferBytes, cudaMemcpyHostToDevice, stream));
  absorb<<<1, kThreads, 0, stream>>>(state, uploaded, 2 * kStampEvery, cycles);
}

unsigned* map_pages(void* at) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | (at != nullptr ? MAP_FIXED : 0);
  void* pages = mmap(at, kBufferBytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED) std::abort();
  return static_cast<unsigned*>(pages);
}

void wait_for_nothing(bool whole_device) {
  timed(kSteps, [&](int step) {
    prepare_next_step();
    advance<<<1, kThreads, 0, stream>>>(state, step, nullptr);
    if (slow && whole_device) CHECK(cudaDeviceSynchronize());
    if (slow && !whole_device) CHECK(cudaStreamSynchronize(stream));
  });
}

// Each step's salt is the last step's result, which the fast form works out for itself.
void use_result(bool mapped) {
  unsigned* result = pinned_words(1);
  unsigned salt = *result = 0, first = 0;
  timed(kSteps, [&](int step) {
    prepare_next_step();
    advance<<<1, kThreads, 0, stream>>>(state, salt + step, mapped ? result : nullptr);
    if (!mapped) CHECK(cudaMemcpyAsync(result, state, sizeof *result, cudaMemcpyDeviceToHost, stream));
    if (slow) CHECK(cudaStreamSynchronize(stream));
    first = mix(first + salt + step);
    salt = fast ? first : *static_cast<volatile unsigned*>(result);
  });
}

void copy_pageable(bool remapped) {
  unsigned* host = stamp(map_pages(nullptr), 0);
  ready_stamped(0);
  if (careless) CHECK(cudaHostRegister(host, kBufferBytes, cudaHostRegisterDefault));
  timed(kSteps, [&](int step) {
    upload_and_absorb(fast ? ready_stamped(step) : host, 0);
    if (remapped && step % 40 == 39) map_pages(host);  // by then it has been pinned
    stamp(host, step + 1);
  });
}

void rewrite_pinned() {
  unsigned* host = pinned_words(kBufferWords);
  ready_stamped(0);
  timed(kSteps, [&](int step) {
    prepare_next_step();
    stamp(host, step);
    upload_and_absorb(fast ? ready_stamped(step) : host, kCycles);
    if (slow) CHECK(cudaStreamSynchronize(stream));
  });
}

void allocate_pinned() {
  unsigned* kept = pinned_words(kBufferWords);
  ready_stamped(0);
  timed(kSteps / 2, [&](int step) {
    unsigned* host = stamp(slow ? pinned_words(kBufferWords) : kept, step);
    upload_and_absorb(fast ? ready_stamped(step) : host, kCycles / 4);
    if (slow) CHECK(cudaFreeHost(host));
  });
}

// Only the wait inside the free orders the two streams.
void free_between_streams() {
  auto *made = zero_array<unsigned>(size_t{kSteps} * kThreads), *kept = zero_array<unsigned>(kBufferWords);
  timed(kSteps / 2, [&](int step) {
    unsigned* scratch = kept;
    if (slow) CHECK(cudaMalloc(&scratch, 16 * kBufferBytes));
    advance<<<1, kThreads, 0, stream>>>(made + step * kThreads, step + 1, scratch);
    if (slow) CHECK(cudaFree(scratch));
    if (fast) CHECK(cudaDeviceSynchronize());
    absorb<<<1, kThreads, 0, other_stream>>>(state, made + step * kThreads, 1, 0);
  });
}

// The second thread reads what the first has waited for. In the fast form they share a stream instead.
void hand_to_thread() {
  auto* made = zero_array<unsigned>(size_t{kSteps} * kThreads);
  std::atomic<unsigned> offered = 0, taken = 0;
  std::thread reader([&] {
    for (unsigned step = 0; step < kSteps; taken = ++step) {
      while (offered == step) std::this_thread::yield();
      absorb<<<1, kThreads, 0, fast ? stream : other_stream>>>(state, made + step * kThreads, 1, 0);
    }
  });
  timed(kSteps, [&](int step) {
    prepare_next_step();
    advance<<<1, kThreads, 0, stream>>>(made + step * kThreads, step + 1, nullptr);
    if (slow) CHECK(cudaStreamSynchronize(stream));
    ++offered;
    while (taken != offered) std::this_thread::yield();
  });
  reader.join();
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> programs{
      {"device-wait", [] { wait_for_nothing(true); }},
      {"stream-wait", [] { wait_for_nothing(false); }},
      {"read-back", [] { use_result(false); }},
      {"mapped-memory", [] { use_result(true); }},
      {"pageable-rewritten", [] { copy_pageable(false); }},
      {"pageable-remapped", [] { copy_pageable(true); }},
      {"pinned-rewritten", rewrite_pinned},
      {"pinned-allocated", allocate_pinned},
      {"free-between-streams", free_between_streams},
      {"second-thread", hand_to_thread},
  };
  const auto program = count == 4 ? programs.find(arguments[1]) : programs.end();
  if (program == programs.end()) return 2;
  const std::string form = arguments[2];
  fast = form == "fast";
  slow = form == "slow";
  careless = form == "careless";
  state = zero_array<unsigned>(kThreads);
  for (cudaStream_t* made : {&stream, &other_stream}) CHECK(cudaStreamCreateWithFlags(made, cudaStreamNonBlocking));
  program->second();
  const std::vector<unsigned> values = download(state, kThreads);
  std::ofstream(arguments[3], std::ios::app) << std::accumulate(values.begin(), values.end(), 0ULL) << "\n";
}
