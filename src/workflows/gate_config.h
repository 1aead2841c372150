// cuwhy.toml.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explain/binaries/policy.h"
#include "model/fail_on.h"
#include "model/recording.h"
#include "model/report.h"

namespace cuwhy::workflows {

constexpr const char* kConfigName = "cuwhy.toml";

// Each is a benchmark's own, or else the file's. The command line overrides both.
struct BenchmarkSettings {
  std::optional<double> threshold;  // a fraction
  std::optional<double> budget, timeout;
  std::optional<size_t> max_runs;
  std::optional<std::string> range;
  std::optional<std::string> input;  // relative to the file
  std::optional<std::string> prepare;
  std::optional<bool> stop_early;
  std::optional<model::Measure> measure;

  // Takes from `fallback` what is not set.
  BenchmarkSettings over(const BenchmarkSettings& fallback) const;
};

struct Benchmark {
  std::string name, run;
  BenchmarkSettings settings;
};

struct GateConfig {
  std::string base, build;
  std::vector<std::string> binaries;
  std::optional<model::FailOn> fail_on;
  BenchmarkSettings settings;
  std::vector<Benchmark> benchmarks;  // in the order of the file
  explain::StaticPolicy policy;
};

// "step" or "span". Throws Error for any other.
model::Measure measure_named(std::string_view name);

// Throws Error, with `name` and the line, for any mistake. An unknown key is one: it may be a threshold mistyped.
GateConfig parse_config(std::string_view text, const std::string& name);

}  // namespace cuwhy::workflows
