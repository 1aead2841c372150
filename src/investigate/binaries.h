#pragma once

#include "base/files.h"
#include "explain/focus.h"
#include "model/report.h"

namespace cuwhy::investigate {

// Given one file twice, it compares only the pairs that `focus` names.
model::Report diff_binaries(const InputFile& before, const InputFile& after, const explain::Focus& focus);

model::BinaryOverview show_binary(const InputFile& file, const explain::Focus& focus);

}  // namespace cuwhy::investigate
