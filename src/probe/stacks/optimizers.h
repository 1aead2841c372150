// A program that has made one of PyTorch's optimizers is going to train, whatever loop it runs first.
#pragma once

namespace cuwhy::probe {

// Marks the log once one has been made. It needs Python's lock, and calls no Python code.
void look_for_optimizer();

}  // namespace cuwhy::probe
