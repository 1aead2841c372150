// Compares the results that two sides print.
//
// Lines correspond if their words do, and their numbers are then compared in order. So are "passed" and "failed".
// These are no results:
//  - what varies between one side's own runs, but for the last digits of a value whose label says it is a result;
//  - what its label or unit shows to be a time, a rate, a date, an address or a setting;
//  - a path, and what each side only repeats from its own command;
//  - a value of few digits, with no label that tells, that moved as the span did: a coarse timer repeats itself too.
#pragma once

#include "model/printed.h"
#include "model/recording.h"

namespace cuwhy::explain {

// The error of a long sum in float32, as for buffers.
constexpr double kPrintedTolerance = 1e-3;

// That tolerance is relative, and is that of a narrower type where checked outputs round in one. Values may also differ
// by one in their last printed digit, and integers must be equal. Of a redacted recording it returns what was found
// before that.
model::PrintedComparison compare_printed(const model::Recording& recording);

}  // namespace cuwhy::explain
