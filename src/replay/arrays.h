#pragma once

namespace cuwhy::replay {

// For `cuwhy.compare`, until the standard input ends. wire/replay_steps.h describes it.
void compare_arrays();

}  // namespace cuwhy::replay
