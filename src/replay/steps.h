// The steps that wire/replay_steps.h lists. Each throws Error if it fails.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

#include "replay/stage.h"

namespace cuwhy::replay {

using Json = nlohmann::json;
using Swaps = std::vector<Swap>;

// Puts a value at a JSON pointer into the model::Experiment. store/facts.cpp lists its fields.
using Put = std::function<void(const std::string& pointer, const Json& value)>;

void try_swap(Stage& stage, const Swaps& swaps, const Put& put);
void time_swaps(Stage& stage, const Swaps& swaps, const Put& put);
void time_swaps_cold(Stage& stage, const Swaps& swaps, const Put& put);
void compare_inputs(Stage& stage, const Swaps& swaps, const Put& put);
void find_writes(Stage& stage, const Swaps& swaps, const Put& put);
void probe_scalars(Stage& stage, const Swaps& swaps, const Put& put);
void check_cover(Stage& stage, const Swaps& swaps, const Put& put);
void nudge_input(Stage& stage, const Swaps& swaps, const Put& put);
void count_instructions(Stage& stage, const Swaps& swaps, const Put& put);
void read_counters(Stage& stage, const Swaps& swaps, const Put& put);
void sample_stalls(Stage& stage, const Swaps& swaps, const Put& put);

// Makes CUPTI take note of the context, which is older than its first use. Without that it patches no code.
void attach_cupti();
// Starts CUPTI's profiler, and gives the chip's name.
const char* start_profiler();
void stop_profiler();

}  // namespace cuwhy::replay
