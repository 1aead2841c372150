// What a report must not say when a side was seen only in part.
#pragma once

#include <string>

#include "explain/causes.h"

namespace cuwhy::explain {

// Whether the side's own traces lack some of what it did. Other profilers' files have rules of their own.
bool traced_in_part(const SideView& side);

// Why the spans allow no such verdict, or nothing.
std::string why_no_verdict(const model::Recording& recording, model::Verdict verdict);

// Drops the causes that a gap in a trace would feign, and lets the other observed ones be only suspected.
void drop_unfounded(const Comparison& comparison, Findings& findings);

}  // namespace cuwhy::explain
