#pragma once

// A stretch is captured as a series of capsules in one file. They share their chunks, and each is a whole capsule up
// to where it ends. Series are temporary.
//
// In the capture pass the logs' folder may hold kStretchFile. A request in it is a line
//
//   MOST_BYTES SKIP CONTEXT LENGTH COUNT
//
// and COUNT lines "ANCHOR BLOCKS SYMBOL": the CONTEXT launches before the stretch, its LENGTH launches, and those that
// follow it. ANCHOR is 1 for a launch that both sides make. The pattern ends with the first that follows, and its
// first SKIP occurrences are passed over.

#include <string>

namespace cuwhy::wire {

constexpr const char* kStretchFile = "stretches";

// The files of request N have this stem, and these suffixes or those of wire/capsule.h.
inline std::string stretch_stem(const std::string& folder, size_t request) {
  return folder + "/stretch" + std::to_string(request);
}
constexpr const char* kSeriesSuffix = ".series";
constexpr const char* kEndsSuffix = ".ends";      // where each capsule ends, one a line. Only a whole stretch has it
constexpr const char* kClosedSuffix = ".closed";  // nothing more will be added

// Capsule::launch is 0 in the stretch. After it, it is one more than the number of anchors that have followed.
//
// Copies stand as capsules with these symbols. Their arguments are the target, the source and the size.
constexpr const char* kCopySymbol = "[copy]";
constexpr const char* kReadBackSymbol = "[read-back]";

}  // namespace cuwhy::wire
