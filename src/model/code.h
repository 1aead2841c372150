#pragma once

#include <cstdint>
#include <string>

namespace cuwhy::model {

// What a cubin says of one kernel, without disassembling it.
struct KernelCode {
  std::string symbol;  // mangled
  std::string arch;    // "sm_90", "sm_90a"
  // Equal for two kernels that execute the same thing: it covers their instructions, callees, constants and
  // relocations, and not their names, line information or neighbours in the file.
  uint64_t identity = 0;
  uint64_t code_bytes = 0;
  uint32_t registers = 0;
  uint32_t stack_bytes = 0;
  uint32_t shared_bytes = 0;    // static
  uint32_t constant_bytes = 0;  // bank 0: the arguments, and what the driver puts before them
  uint32_t max_threads = 0;     // from __launch_bounds__; 0 if there is no bound
  bool debug = false;           // compiled without device optimisation
  std::string compiler;         // its version, such as "13.0.88"; empty if the binary does not record it
  std::string options;          // those of ptxas; likewise

  bool operator==(const KernelCode&) const = default;
};

}  // namespace cuwhy::model
