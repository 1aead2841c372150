#pragma once

#include <string>

namespace cuwhy::model {

// One line of `cuwhy doctor`.
struct Check {
  std::string name;
  bool ok = false;
  std::string summary;  // what was found; if not ok, also what is lost and how to get it
};

}  // namespace cuwhy::model
