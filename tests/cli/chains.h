// A fixture that compares two forms of standin_chain_app, and explains the recording here to get at its facts.
#pragma once

#include "support/on_standin.h"
#include "unit/reports.h"

namespace cuwhy::test {

inline std::string chain(const std::string& actions) { return shell_join({CUWHY_CHAIN_APP}) + " " + actions; }

class Chains : public OnStandIn {
 protected:
  Chains() { set_machine("real_memory", "1"); }

  model::Report run(const std::string& before, const std::string& after, Words options = {}) {
    options.insert(options.begin(), {"run", "-q", "--max-runs", "2", "-o", "r.cuwhy"});
    options.insert(options.end(), {before, after});
    const Outcome outcome = cuwhy(options);
    if (outcome.status == 2) fail("{}", outcome.err);
    EXPECT_TRUE(fs::is_empty(path("tmp")));
    recording = load("r.cuwhy");
    return checked_report(recording);
  }

  model::Recording recording;
};

}  // namespace cuwhy::test
