// Reads what `nvdisasm -c -gi` prints.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/listing.h"

namespace cuwhy::sass {

// The text must outlive this.
class NvdisasmText {
 public:
  explicit NvdisasmText(std::string_view text);

  // A function and all that it calls, with labels turned into offsets. None if the text lacks its instructions.
  std::optional<model::Listing> listing(std::string_view symbol) const;

 private:
  struct Line {
    std::string_view text, file;
    uint32_t offset = 0, line = 0;
  };
  struct Label {
    size_t section = 0, index = 0;
  };

  const Label* find(std::string_view label) const;
  std::string without_labels(std::string_view text) const;

  std::vector<std::vector<Line>> sections_;
  std::map<std::string_view, Label> labels_;
};

}  // namespace cuwhy::sass
