#pragma once

// The other side's kernels, to be launched in place of the program's own.

#include <cuda.h>

#include <istream>
#include <map>
#include <string>

namespace cuwhy::probe {

class OtherKernels {
 public:
  // Lines of "SYMBOL PATH_OF_CUBIN".
  void read(std::istream& lines);

  // Null if there is none, or it cannot be launched so.
  CUfunction in_place_of(std::string_view symbol, CUcontext context, unsigned dynamic_shared);
  void forget(CUcontext destroyed);

 private:
  struct Kernel {
    std::string cubin;
    std::map<CUcontext, CUfunction> loaded;
  };
  std::map<std::string, Kernel, std::less<>> by_symbol_;
};

}  // namespace cuwhy::probe
