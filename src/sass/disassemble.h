#pragma once

#include <string_view>
#include <vector>

#include "base/files.h"
#include "model/code.h"
#include "model/listing.h"

namespace cuwhy::sass {

// Runs nvdisasm on these kernels of the cubin: one listing for each, in order. Safe to call from several threads.
// Throws Error if nvdisasm does not know the architecture, fails or hangs.
std::vector<model::Listing> disassemble(const fs::path& nvdisasm, std::string_view cubin,
                                        const std::vector<model::KernelCode>& kernels);

}  // namespace cuwhy::sass
