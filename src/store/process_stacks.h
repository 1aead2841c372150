#pragma once

#include <map>
#include <unordered_map>

#include "model/run.h"
#include "store/symbols.h"

namespace cuwhy::store {

// The stacks of one process as its log defines them, and their frames once they are asked for.
struct ProcessStacks {
  struct Image {
    uint64_t stack_pointer = 0, program_counter = 0;
    std::vector<uint64_t> words;
  };

  Symbols symbols;
  std::unordered_map<uint32_t, std::vector<uint64_t>> native;
  std::unordered_map<uint32_t, Image> images;
  std::unordered_map<uint32_t, model::Frame> python_frames;
  std::unordered_map<uint32_t, std::vector<uint32_t>> python;

  // The frames that say something to the program's author, innermost first: not CUDA's own, nor the host stub of the
  // launched `kernel`, nor the insides of a library or of the interpreter.
  std::vector<model::Frame> frames_of(uint32_t native_id, uint32_t python_id, const std::string& kernel);
};

model::Frame python_frame(std::string file, std::string function, uint32_t line);

}  // namespace cuwhy::store
