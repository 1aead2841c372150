// The kernels of standin_chain_app, which it chains as a program chains its operators. Each takes two inputs, an
// output and a count. links.cu builds them for a GPU, and the stand-in driver runs them as host code.
#pragma once

#include <vector_types.h>  // for __device__, which means nothing to a host compiler

#include <cmath>
#include <cstring>

// Each is a kernel named LINK_f32, and one named LINK_bf16.
#define STANDIN_LINKS(each)                                                                               \
  each(produce) each(consume) each(copy) each(clamp) each(scale) each(add) each(square) each(scale_add)   \
      each(scale_add_gaps) each(scale_add_half) each(square_add) each(square_add_wrong) each(mean_square) \
          each(normalize) each(rms_norm) each(rms_norm_short) each(scale_backwards) each(add_backwards) each(tuned)

namespace standin {

#define STANDIN_ENUMERATOR(link) link,
enum class Link { STANDIN_LINKS(STANDIN_ENUMERATOR) };

constexpr unsigned kRowWidth = 1280, kDroppedColumns = 32;
constexpr unsigned kGapEvery = 64, kGapWidth = 2;

// The upper half of a float, rounded to the nearest.
struct Brain {
  unsigned short bits;

  __device__ Brain(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    unsigned whole = 0;
    memcpy(&whole, &value, sizeof whole);
    bits = (whole + 0x7fff + (whole >> 16 & 1)) >> 16;
#endif
  }
  __device__ operator float() const {
    const unsigned whole = unsigned{bits} << 16;
    float value = 0;
    memcpy(&value, &whole, sizeof value);
    return value;
  }
};

// The first thread of each row does all of it.
template <class T>
__device__ void norm_row(Link link, const T* a, T* out) {
  float sum = 0;
  for (unsigned left = kRowWidth - (link == Link::rms_norm_short ? kDroppedColumns : 0); left > 0; --left)
    sum += a[left - 1] * a[left - 1];
  for (unsigned i = 0; i < kRowWidth; ++i)
    out[i] = link == Link::mean_square ? sum / kRowWidth : a[i] / sqrtf(sum / kRowWidth);
}

// `flawed` is the build in which `tuned` is wrong.
template <class T>
__device__ void run_link(Link link, bool flawed, unsigned i, const T* a, const T* b, T* out, unsigned count) {
  if (i >= count) return;
  switch (link) {
    case Link::produce: out[i] = 0.75F * a[i] + 0.5F * b[(i + 1) % count]; break;
    case Link::consume: out[i] = 0.25F * a[i] + 0.125F * b[i]; break;
    case Link::copy: out[i] = a[i]; break;
    case Link::clamp: out[i] = fminf(a[i], 0.5F); break;
    case Link::scale: out[i] = 1.1F * a[i]; break;
    case Link::add: out[i] = a[i] + b[i]; break;
    case Link::square: out[i] = a[i] * a[i]; break;
    case Link::scale_add: out[i] = fmaf(1.1F, a[i], b[i]); break;
    case Link::scale_add_gaps: out[i] = 1.1F * a[i] + (i % kGapEvery < kGapEvery - kGapWidth ? +b[i] : 0); break;
    case Link::scale_add_half:
      if (i < count / 2) out[i] = fmaf(1.1F, a[i], b[i]);
      break;
    case Link::square_add: out[i] = fmaf(a[i], a[i], b[i]); break;
    case Link::square_add_wrong: out[i] = a[i] * (a[i] + b[i]); break;
    case Link::normalize: out[i] = a[i] / sqrtf(b[i]); break;
    case Link::mean_square:
    case Link::rms_norm:
    case Link::rms_norm_short:
      if (i % kRowWidth == 0) norm_row(link, a + i, out + i);
      break;
    case Link::scale_backwards: out[count - 1 - i] = 1.1F * a[i]; break;
    case Link::add_backwards: out[i] = a[count - 1 - i] + b[i]; break;
    case Link::tuned: out[i] = 0.5F * a[i] + (flawed ? 0.25F : 0.5F) * b[i]; break;
  }
}

}  // namespace standin
