// A finding's parts, for people.
#pragma once

#include "model/finding.h"

namespace cuwhy::report {

std::string summary_of(const model::Finding& finding);
std::vector<std::string> details_of(const model::Finding& finding);
std::string advice_of(const model::Finding& finding);  // empty for a gain, which needs no mending

// "train.py:28 in Block.forward, aten::gelu, backward, 6 layers"
std::string place_phrase(const model::Location& location);
// The same, followed by the line's text.
std::string location_phrase(const model::Location& location);
// Its share, for an observation its change, or for advice its saving: "96%", "+1.20 ms", "est. 12%".
std::string size_phrase(const model::Finding& finding);

}  // namespace cuwhy::report
