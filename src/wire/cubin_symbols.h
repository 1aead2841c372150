// The names in a cubin that the driver can look up. The probe needs these and no more of the ELF format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuwhy::wire {

struct CubinSymbols {
  std::vector<std::string> functions;
  std::vector<std::string> variables;  // __device__ and __constant__, without virtual tables, which point into code
};

// Throws Error if the bytes are damaged.
CubinSymbols cubin_symbols(std::string_view cubin);

// A function's instructions. Empty if the cubin lacks it.
std::string_view instructions_of(std::string_view cubin, const std::string& symbol);

}  // namespace cuwhy::wire
