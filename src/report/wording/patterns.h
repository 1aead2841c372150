// The sentence for each topic, as a pattern over the statement's values:
//
//   {0}        the value. A change reads "1 -> 2", and an amount for one step ends in "a step"
//   {0#call}   a count with its noun: "1 call", "2 -> 400 calls"
//   {0?a|b}    by the value's case; false is the first
//   {0=none}   the value, or that text if it is empty
//   {0^}       the value, with a capital
//   {+a|b}     for a finding that gains time, and for one that loses it
//   {k}        the finding's kernel, which {0k} sets to a value
//   [...]      left out if a value in it is empty
//
// A pattern starts in lower case and has no full stop, so that one statement can stand inside another.
#pragma once

#include <string_view>

#include "model/topics.h"

namespace cuwhy::report {

std::string_view pattern_of(model::Headline topic);
std::string_view pattern_of(model::Detail topic);
std::string_view pattern_of(model::Advice topic);
std::string_view pattern_of(model::Doubt topic);
std::string_view pattern_of(model::Note topic);
std::string_view pattern_of(model::WorkFact topic);
std::string_view pattern_of(model::ProofFact topic);
std::string_view pattern_of(model::CallFact topic);
std::string_view pattern_of(model::SavingFact topic);

}  // namespace cuwhy::report
