// Names for a kernel's change in time, from its code and its shape.
#pragma once

#include "explain/code_causes.h"
#include "explain/comparison.h"

namespace cuwhy::explain {

// The likeliest mechanism, once an experiment has shown that the code, or the shape, carries the time.
CodeCause cause_in_code(const Comparison& comparison, const KernelGroup& group);
CodeCause cause_in_shape(const Comparison& comparison, const KernelGroup& group);

}  // namespace cuwhy::explain
