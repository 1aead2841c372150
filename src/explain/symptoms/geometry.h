#pragma once

// What a kernel's grid and block do to its time.

#include "explain/comparison.h"
#include "explain/symptoms/symptom.h"

namespace cuwhy::explain {

// The busiest multiprocessor's blocks over the average's. It decides the time even where all blocks are resident at
// once, because those on one multiprocessor share its units.
double imbalance(const model::Shape& shape, double multiprocessors);

// Detail::launch_shape
model::Statement shape_change(const KernelGroup& group);

// launch.waves, if the blocks' spread over the multiprocessors accounts for the time.
std::optional<Symptom> wave_symptom(const Comparison& comparison, const KernelGroup& group);

// launch.size, if the time follows the threads or the buffers.
std::optional<Symptom> size_symptom(const Comparison& comparison, const KernelGroup& group);

// launch.shape, whatever changed in it.
Symptom shape_symptom(const Comparison& comparison, const KernelGroup& group);

// The likeliest of the three, or occupancy, once an experiment has shown that the shape carries the time.
Symptom symptom_in_shape(const Comparison& comparison, const KernelGroup& group);

// The logarithm of after / before: for a launch, or for all where several kernels replace several.
double slowdown_of(const KernelGroup& group);

// If the slower side launches too few threads to hide their waits, and the other side many more.
std::optional<Symptom> starved_symptom(const Comparison& comparison, const KernelGroup& group);

}  // namespace cuwhy::explain
