// What a GPU can do at best.
#pragma once

#include <array>
#include <cmath>
#include <string_view>

#include "model/recording.h"

namespace cuwhy::explain::advice {

enum class Arithmetic { f32, f64, tensor_f16, tensor_tf32, tensor_fp8 };
constexpr std::array<std::string_view, 5> kArithmeticNames{"f32", "f64", "tensor f16", "tensor tf32", "tensor fp8"};

// Rates are for a nanosecond. What is not known is NaN.
struct Card {
  explicit Card(const model::Side& side);

  double peak(Arithmetic type) const { return cycles * operations_a_cycle.at(static_cast<size_t>(type)); }

  std::string name;
  double multiprocessors = NAN;
  double cycles = NAN;  // of all multiprocessors together
  double memory_bytes = NAN;
  std::array<double, kArithmeticNames.size()> operations_a_cycle{NAN, NAN, NAN, NAN, NAN};
};

}  // namespace cuwhy::explain::advice
