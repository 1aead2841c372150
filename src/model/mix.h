#pragma once

#include <map>
#include <string>

namespace cuwhy::model {

// How many of each instruction, by mnemonic with its modifiers: "LDG.E.128.CONSTANT".
using Mix = std::map<std::string, double>;

}  // namespace cuwhy::model
