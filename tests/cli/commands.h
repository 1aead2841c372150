#pragma once

#include <nlohmann/json.hpp>

#include "support/on_standin.h"

namespace cuwhy::test {

using Json = nlohmann::json;
using testing::HasSubstr;

// Bad input gets exit status 2, no report, and one message that holds each of `parts`.
inline testing::AssertionResult refused(const Outcome& outcome, const Words& parts) {
  const bool one_message = outcome.err.starts_with("cuwhy: ") && !contains(outcome.err, "\ncuwhy: ");
  if (outcome.status != 2 || !outcome.out.empty() || !one_message || contains(outcome.err, "internal error")) {
    return testing::AssertionFailure() << outcome;
  }
  for (const std::string& part : parts) {
    if (!contains(outcome.err, part)) return testing::AssertionFailure() << "no \"" << part << "\" in " << outcome;
  }
  return testing::AssertionSuccess();
}

}  // namespace cuwhy::test
