// A program's loop may pass through phases that do different work, of which none stands for the others.
#pragma once

#include "explain/steps/loops.h"

namespace cuwhy::explain {

// Whether the loop goes through a few launch shapes in turn, as a benchmark's sweep over sizes does, or its kernels
// take ever more or ever less time. Leaving out its first iterations as warm-up, or its last, would change the answer.
bool is_sweep(const Sequence& sequence, const Loop& loop);

// On the GPU: a trace that is being written shows calls before their work.
bool has_backward_pass(const model::Run& run);

// A training job may evaluate its model first, with many of the training step's kernels. This is a moment shortly
// before its first step, or INT64_MIN if little precedes that. `sequence` must hold the backward pass's thread.
model::Ns start_of_training(const model::Run& run, const Sequence& sequence);

}  // namespace cuwhy::explain
