// What replays of one kernel's captured launches showed. Pairs are (before, after), or (reference, other).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/counters.h"

namespace cuwhy::model {

// A swap is the set of factors that a replay takes from the after side. `kData` is the contents of all memory, and the
// offsets at which the arguments point into it.
enum Factor : uint32_t { kCode = 1, kShape = 2, kScalars = 4, kData = 8, kPlacement = 16 };
using Swap = uint32_t;

inline std::vector<std::string> factor_names(Swap swap) {
  constexpr std::array kNames{"code", "shape", "scalars", "data", "placement"};
  std::vector<std::string> names;
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((swap >> bit & 1) != 0) names.emplace_back(kNames[bit]);
  }
  return names;
}

// A difference, if the memory holds this type.
struct Reading {
  std::string type;                   // "f64", "f32", "f16" or "bf16"
  double error = 0;                   // the largest, relative to the value or to the buffer's scale
  std::array<uint64_t, 2> invalid{};  // NaNs and infinities that only this one has

  // Of the elements that were written, relative to their root mean square.
  uint64_t elements = 0;
  double rms = 0;
  double bias = 0;     // the factor, less one, that takes the reference closest to the other
  double moments = 0;  // how far their means and root mean squares lie apart, which no reordering changes

  // The elements with a quarter of the largest error or more: their first run, and how far on the second begins.
  uint64_t far = 0, first = 0, run = 0, period = 0;
};

// Between two versions of one region of memory. Counts are of 4-byte words.
struct Difference {
  uint32_t region = 0;
  std::string name;      // "argument 2"
  uint64_t written = 0;  // changed by either
  uint64_t differing = 0;
  std::array<uint64_t, 2> left{};  // of the differing: this one left them as they were
  bool permuted = false;           // the same words in another order
  std::vector<Reading> readings;   // as each type that the values could have, likeliest first
  std::string nudged_as;           // of a floor: the type by whose last place the input was moved, if it was
};

// A replay's output, against that of the program whose data it had.
struct Trial {
  Swap swap = 0;
  std::vector<Difference> differences;
};

struct Timing {
  Swap swap = 0;
  std::vector<double> times;
};

// A region that either side's launch writes, as poison shows.
struct Writes {
  uint32_t region = 0;
  std::string name;
  std::array<uint64_t, 2> touched{};
  std::array<uint64_t, 2> missing{};        // the other overwrites them, and this one leaves them
  std::array<uint64_t, 2> missing_zeros{};  // of those, the other writes zero
};

// Exact, for one launch.
struct InstructionCount {
  uint32_t offset = 0;
  bool in_callee = false;
  uint64_t warps = 0, threads = 0;
  uint64_t sectors = 0, ideal_sectors = 0, wavefronts = 0, ideal_wavefronts = 0, local_sectors = 0;
};
struct InstructionCounts {
  Swap swap = 0;
  std::vector<InstructionCount> instructions;  // the kernel's own come first, by offset
};

struct CounterSet {
  Swap swap = 0;
  Counters values;
};

struct StallSample {
  uint32_t offset = 0;
  bool in_callee = false;
  std::string reason;  // "long_scoreboard"
  uint64_t samples = 0;
};
struct StallSamples {
  Swap swap = 0;
  std::vector<StallSample> samples;
};

// What a kernel's instructions say about its results. Unlike the listing, it outlives --redact.
struct CodeTraits {
  bool known = false;
  std::vector<std::string> types;  // that it computes in: a Reading's, "tf32" or "fp8"
  bool atomics = false;
  std::vector<uint32_t> exits;  // the offsets of conditional exits that no loaded value decides
};

struct MovedBuffer {
  std::string name;
  uint64_t bytes = 0;
  std::array<std::string, 2> places;  // "device", "host", "peer" or "managed"
};

struct FailedStep {
  std::string step;  // "try:5"
  std::string reason;
};

struct Experiment {
  std::array<std::string, 2> symbols;
  std::array<uint64_t, 2> launches{};     // which of the kernel's, from 0
  std::array<double, 2> program_times{};  // of those launches
  std::string refusal;                    // why nothing could be replayed, as a clause
  std::string device;
  bool of_first_launches = false;  // a second look at a kernel whose inputs had drifted apart
  bool cold = false;               // it was timed with L2 flushed, as it is in its program
  bool interchangeable = false;    // either code could run in the other's program

  std::vector<Swap> units;  // the factors that differ; those that can only be swapped together are one unit
  bool has_scalars = false, same_sizes = false, unsaved_variables = false;
  std::array<uint32_t, 2> alignments{};  // that all pointer arguments have, up to 128
  std::vector<MovedBuffer> moved;
  std::array<CodeTraits, 2> traits;

  std::vector<Trial> trials;
  std::vector<Timing> timings;
  bool inputs_compared = false, writes_found = false;
  bool scalars_idle = false;       // either side writes as much with the other's scalars
  std::vector<Swap> short_swaps;   // mixes of the two launches that leave out words which the program's own writes
  std::vector<Difference> inputs;  // between the two sides' memory before their launches
  std::vector<Writes> writes;
  std::vector<Difference> nudged;  // how each side's output moves when its input moves by one last place
  std::vector<InstructionCounts> counts;
  std::vector<CounterSet> counters;
  std::vector<StallSamples> stalls;
  std::vector<FailedStep> failures;

  Swap all() const {
    Swap swap = 0;
    for (const Swap unit : units) swap |= unit;
    return swap;
  }
  // How many words of a region each side's launch writes, whether or not that changes them. Zero if it is not known.
  std::array<uint64_t, 2> touched(uint32_t region) const {
    const auto found = std::ranges::find(writes, region, &Writes::region);
    return found != writes.end() ? found->touched : std::array<uint64_t, 2>{};
  }
  // Whether the swap takes code, shape and scalars from different sides, as far as they are apart from the data.
  bool mixes_launches(Swap swap) const { return (swap & other_launch()) != 0 && (~swap & other_launch()) != 0; }
  // The after side's launch on the before side's memory, as far as that can be run.
  Swap other_launch() const {
    Swap swap = 0;
    for (const Swap unit : units) swap |= (unit & (kData | kPlacement)) == 0 ? unit : 0;
    return swap;
  }
};

// The entry for a swap in one of an experiment's lists, or null.
template <class Entry>
const Entry* entry_for(const std::vector<Entry>& entries, Swap swap) {
  const auto found = std::ranges::find(entries, swap, &Entry::swap);
  return found != entries.end() ? &*found : nullptr;
}

}  // namespace cuwhy::model
