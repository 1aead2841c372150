#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace cuwhy::model {

// Builds one of a run's tables, in which each value stands once and is named by its index.
template <class T>
class Interner {
 public:
  explicit Interner(std::vector<T>& table) : table_(table) {}

  uint32_t operator()(const T& value) {
    const auto [entry, added] = indexes_.try_emplace(value, static_cast<uint32_t>(table_.size()));
    if (added) table_.push_back(value);
    return entry->second;
  }

 private:
  std::vector<T>& table_;
  std::map<T, uint32_t> indexes_;
};

}  // namespace cuwhy::model
