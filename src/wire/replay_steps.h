// How cuwhy instructs its replay executable:
//
//   cuwhy-replay RESULTS FIRST_CAPSULE SECOND_CAPSULE EXPECTED_NS STEP...
//
// A swap is a number whose bits (wire::Factor) say what is taken from the second capsule. Each step appends lines of
// JSON to RESULTS: {"begin": STEP}, then {"at": POINTER, "value": ...} for each part of a model::Experiment that it
// found, then {"end": STEP} or {"failure": CLAUSE}. A failure, a fault or a hang ends the process, so cuwhy starts
// another for the steps that are left.
//
//   cuwhy-replay --hold PARENT
//
// starts CUDA without a context, closes its standard output, and sleeps for as long as the process PARENT lives.
//
//   cuwhy-replay --trim CAPSULE JOURNAL
//
// adds the trimmed memory to the capsule. If it fails after JOURNAL has grown, the same command goes on from there.
//
//   cuwhy-replay --stretch FIRST_STEM SECOND_STEM
//
// compares two captured stretches (wire/stretches.h). It prints a model::StretchOutcome as a line of JSON each time
// that it knows more, since its last replays may fault.
//
//   cuwhy-replay --arrays
//
// compares arrays on its standard input, and needs no GPU. Each follows a line "ROLE TYPE BYTES". One with the role
// "reference" is kept; for one with the role "other" it prints a model::Difference from that, as a line of JSON.
//
//   cuwhy-replay --counters CHIP
//
// prints the counters that CUPTI has for a chip such as GB202, as JSON. It needs no GPU.
#pragma once

#include <array>

namespace cuwhy::wire {

constexpr const char* kHoldOption = "--hold";
constexpr const char* kTrimOption = "--trim";
constexpr const char* kStretchOption = "--stretch";
constexpr const char* kArraysOption = "--arrays";
constexpr const char* kCountersOption = "--counters";

constexpr const char* kTryStep = "try";          // :SWAP runs it once, and compares the output with the program's
constexpr const char* kTimeStep = "time";        // :SWAP,... times them in turns; they share data and placement
constexpr const char* kColdStep = "cold";        // :SWAP,... likewise, with L2 flushed before each launch
constexpr const char* kInputsStep = "inputs";    // compares the two capsules' memory before their launches
constexpr const char* kWritesStep = "writes";    // :SWAP finds what it and the plain replay overwrite, with poison
constexpr const char* kScalarsStep = "scalars";  // :SWAP finds if the scalars decide what it, or the plain one, writes
constexpr const char* kCoversStep = "covers";    // :PLAIN,SWAP finds if SWAP leaves out words that PLAIN overwrites
constexpr const char* kNudgeStep = "nudge";      // :SWAP,TYPE if its output differs: how far rounding moves it
constexpr const char* kCountStep = "count";      // :SWAP,... counts each instruction's executions
constexpr const char* kCountersStep = "counters";  // :SWAP,... reads hardware counters
constexpr const char* kStallsStep = "stalls";      // :SWAP,... samples why warps wait

// The numbers of the types that kNudgeStep takes.
constexpr std::array<const char*, 4> kNudgedTypes{"bf16", "f16", "f32", "f64"};

constexpr const char* kNoPermission = "this user may not read the GPU's counters";

}  // namespace cuwhy::wire
