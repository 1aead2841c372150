#pragma once

// Finds the stretches that cuwhy asked for in the stream of launches, and saves each with the later launches that read
// what it wrote. wire/stretches.h describes the files. The caller lets only one thread in at a time.

#include "probe/capture/launch.h"

namespace cuwhy::probe {

bool stretches_are_closed();
// Whether some request names this kernel. Any thread may ask.
bool is_in_a_stretch(const std::string& symbol);

// Before a call. Each returns whether it is being saved, and finish_stretch_call() must follow it.
bool offer_to_stretches(const std::string& symbol, const LaunchCall& call);
bool offer_to_stretches(const CopyCall& call);
void finish_stretch_call(CUresult result);

// For work that cannot be saved, such as a graph.
void interrupt_stretches();

}  // namespace cuwhy::probe
