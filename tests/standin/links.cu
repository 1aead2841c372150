// Built as it is, and with each of SLOW, FLAWED and GAINED. The stand-in tells the builds by the kernel that marks
// them.
#include "links.h"

#ifdef SLOW
extern "C" __global__ void built_slow() {}
constexpr int kDawdles = 500;
#else
constexpr int kDawdles = 0;
#endif

#ifdef FLAWED
extern "C" __global__ void built_flawed() {}
constexpr bool kFlawed = true;
#else
constexpr bool kFlawed = false;
#endif

// Each kernel then takes the number of its dawdles too, after its inputs.
#ifdef GAINED
extern "C" __global__ void built_gained() {}
#define GAINED_PARAMETER int gained,
#else
#define GAINED_PARAMETER
constexpr int gained = 0;
#endif

#define DEFINE_LINK(link, suffix, Type)                                                                \
  extern "C" __global__ void link##_##suffix(const Type* a, const Type* b, GAINED_PARAMETER Type* out, \
                                             unsigned count) {                                         \
    for (int i = 0; i < kDawdles + gained; ++i) asm volatile("pmevent 0;");                            \
    standin::run_link(standin::Link::link, kFlawed&& standin::Link::link == standin::Link::tuned,      \
                      blockIdx.x * blockDim.x + threadIdx.x, a, b, out, count);                        \
  }
#define DEFINE_LINKS(link) DEFINE_LINK(link, f32, float) DEFINE_LINK(link, bf16, standin::Brain)
STANDIN_LINKS(DEFINE_LINKS)
