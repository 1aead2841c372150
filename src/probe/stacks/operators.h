// Follows the PyTorch operators under way on each thread, through a global RecordFunction callback.
//
// Most operators make no CUDA call, so an operator's start only copies its name and inputs. Python's frames are read
// when a CUDA call or a new autograd node needs them, and once for all that one line's operator does.
#pragma once

#include <cstdint>

#include "probe/stacks/scopes.h"

namespace cuwhy::probe {

// Starts to follow them, for good, if the program has loaded PyTorch by now. Until then they cost nothing. Any thread
// may call it at any time; operators under way and autograd nodes made by then stay unknown. Cheap after the first
// time.
void watch_operators();
// The interpreter is about to free its threads' frames.
void stop_watching_operators();

// For a process that goes on untraced: in between, PyTorch has no callback to slow it.
void pause_operators();
void resume_operators();

// Where the calling thread stands. In backward work, the stack is that of the forward operator.
Place current_place(uintptr_t python);

}  // namespace cuwhy::probe
