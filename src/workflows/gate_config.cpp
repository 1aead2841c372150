#include "workflows/gate_config.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "workflows/sweep_curves.h"

namespace cuwhy::workflows {
namespace {

constexpr std::string_view kSettingKeys =
    "threshold, range, measure, input, prepare, stop_early, max_runs, budget and timeout";

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& name) : name_(name) {}

  GateConfig read(const toml::table& file) const {
    GateConfig config;
    for (const auto& [key, node] : file) {
      if (key == "base") {
        config.base = text(key, node);
      } else if (key == "build") {
        config.build = text(key, node);
      } else if (key == "binaries") {
        config.binaries = texts(key, node);
      } else if (key == "fail_on") {
        config.fail_on = failing(key, node);
      } else if (key == "benchmarks") {
        config.benchmarks = benchmarks(node);
      } else if (key == "static") {
        config.policy = policy(node);
      } else if (!read_setting(key, node, config.settings)) {
        refuse(node,
               fmt::format("{} is no setting. Choose among base, build, binaries, fail_on, benchmarks, static, {}",
                           key.str(), kSettingKeys));
      }
    }
    if (config.benchmarks.empty() && config.binaries.empty() && !file.contains("static"))
      fail("{}:1: there is no benchmark. Add a table [benchmarks.NAME] with run = \"COMMAND\"", name_);
    return config;
  }

 private:
  [[noreturn]] void refuse(const toml::node& node, const std::string& problem) const {
    fail("{}:{}: {}", name_, node.source().begin.line, problem);
  }

  std::string text(std::string_view key, const toml::node& node) const {
    const auto value = node.value_exact<std::string>();
    if (!value || trim(*value).empty() || value->find('\0') != std::string::npos)
      refuse(node, fmt::format("{} must be text in quotes, and not empty", key));
    return *value;
  }

  std::vector<std::string> texts(std::string_view key, const toml::node& node) const {
    if (!node.is_array()) refuse(node, fmt::format(R"({} must be a list, as in ["a", "b"])", key));
    std::vector<std::string> values;
    for (const toml::node& item : *node.as_array()) values.push_back(text(fmt::format("each of {}", key), item));
    return values;
  }

  model::FailOn failing(std::string_view key, const toml::node& node) const {
    model::FailOn values;
    for (const std::string& name : texts(key, node)) {
      if (!values.add(name)) {
        refuse(node, fmt::format("{} is no verdict. Choose among {} and unchecked", name,
                                 fmt::join(model::kVerdictNames, ", ")));
      }
    }
    return values;
  }

  double positive(std::string_view key, const toml::node& node) const {
    const auto value = node.is_number() ? node.value<double>() : std::nullopt;
    if (!value || !(*value > 0) || *value >= 1e9) refuse(node, fmt::format("{} must be a number above zero", key));
    return *value;
  }

  double fraction(const toml::node& node) const {
    auto percent = node.is_number() ? node.value<double>() : std::nullopt;
    if (const auto written = node.value_exact<std::string>())
      percent = number_in(written->substr(0, written->size() - (written->ends_with('%') ? 1 : 0)));
    if (!percent || !(*percent >= 0) || *percent > 1000)
      refuse(node, "threshold is not a percentage. Write 5 or \"5%\" for five percent");
    return *percent / 100;
  }

  bool read_setting(std::string_view key, const toml::node& node, BenchmarkSettings& settings) const {
    if (key == "threshold") {
      settings.threshold = fraction(node);
    } else if (key == "range" || key == "input") {
      (key == "range" ? settings.range : settings.input) = text(key, node);
    } else if (key == "prepare") {
      settings.prepare = text(key, node);
    } else if (key == "stop_early") {
      if (!node.is_boolean()) refuse(node, "stop_early must be true or false");
      settings.stop_early = node.value<bool>();
    } else if (key == "measure") {
      if (!is_one_of(text(key, node), {"step", "span"})) refuse(node, R"(measure must be "step" or "span")");
      settings.measure = measure_named(text(key, node));
    } else if (key == "max_runs") {
      if (!node.is_integer()) refuse(node, "max_runs must be a whole number");
      settings.max_runs = static_cast<size_t>(positive(key, node));
    } else if (key == "budget" || key == "timeout") {
      (key == "budget" ? settings.budget : settings.timeout) = positive(key, node);
    } else {
      return false;
    }
    return true;
  }

  std::vector<Benchmark> benchmarks(const toml::node& all) const {
    const char* const form = "each benchmark is a table, as in [benchmarks.NAME]";
    if (!all.is_table()) refuse(all, form);
    std::multimap<uint32_t, Benchmark> by_line;
    for (const auto& [name, table] : *all.as_table()) {
      if (!table.is_table()) refuse(table, form);
      Benchmark benchmark{std::string(name.str())};
      for (const auto& [key, node] : *table.as_table()) {
        if (key == "run") {
          benchmark.run = text(key, node);
        } else if (!read_setting(key, node, benchmark.settings)) {
          refuse(node, fmt::format("{} is no setting of a benchmark. Choose among run, {}", key.str(), kSettingKeys));
        }
      }
      if (benchmark.run.empty())
        refuse(table, fmt::format("the benchmark {} has no command. Add run = \"COMMAND\"", benchmark.name));
      by_line.emplace(table.source().begin.line, std::move(benchmark));
    }
    std::vector<Benchmark> ordered;
    for (auto& [line, benchmark] : by_line) ordered.push_back(std::move(benchmark));
    return ordered;
  }

  Pattern expression(const std::string& written, const toml::node& node) const {
    if (trim(written).empty()) refuse(node, "an expression for kernels is empty. Write . for all of them");
    try {
      return Pattern(written);
    } catch (const Error& error) {
      refuse(node, error.what());
    }
  }

  model::Cause static_cause(std::string_view key, const toml::node& node) const {
    const std::string name = text(key, node);
    std::vector<std::string_view> known;
    for (const model::Cause cause : explain::kStaticCauses) {
      if (name_of(cause) == name) return cause;
      known.push_back(name_of(cause));
    }
    refuse(node, fmt::format("{} is no cause that machine code shows. Choose among {}", name, fmt::join(known, ", ")));
  }

  std::vector<explain::StaticPolicy::BlockSize> block_sizes(const toml::node& all) const {
    constexpr int64_t kLargestBlock = 1024;
    if (!all.is_table()) refuse(all, "threads must be a table, as in [static.threads]");
    std::vector<explain::StaticPolicy::BlockSize> sizes;
    for (const auto& [key, node] : *all.as_table()) {
      const int64_t threads = node.value_exact<int64_t>().value_or(0);
      if (threads < 1 || threads > kLargestBlock)
        refuse(node, fmt::format("the block size of {} must be a whole number from 1 to {}", key.str(), kLargestBlock));
      sizes.push_back(
          {expression(std::string(key.str()), node), static_cast<uint32_t>(threads), node.source().begin.line});
    }
    std::ranges::stable_sort(sizes, {}, &explain::StaticPolicy::BlockSize::line);
    return sizes;
  }

  std::vector<explain::StaticPolicy::Waiver> waivers(const toml::node& all) const {
    const char* const form = "each waiver is a table under [[static.allow]], with two pairs of brackets";
    if (!all.is_array()) refuse(all, form);
    std::vector<explain::StaticPolicy::Waiver> found;
    for (const toml::node& table : *all.as_array()) {
      if (!table.is_table()) refuse(table, form);
      explain::StaticPolicy::Waiver waiver{.line = table.source().begin.line};
      for (const auto& [key, node] : *table.as_table()) {
        if (key == "kernel") {
          waiver.kernel = expression(text(key, node), node);
        } else if (key == "cause") {
          waiver.cause = static_cause(key, node);
        } else if (key == "reason") {
          waiver.reason = text(key, node);
        } else {
          refuse(node, fmt::format("{} is no setting of a waiver. Choose among kernel, cause and reason", key.str()));
        }
      }
      if (waiver.reason.empty()) refuse(table, R"(this waiver has no reason. Add reason = "WHY")");
      if (!waiver.kernel.given() && !waiver.cause)
        refuse(table, "this waiver would cover everything. Add a kernel or a cause");
      found.push_back(std::move(waiver));
    }
    return found;
  }

  explain::StaticPolicy policy(const toml::node& table) const {
    if (!table.is_table()) refuse(table, "static must be a table, as in [static]");
    explain::StaticPolicy found;
    for (const auto& [key, node] : *table.as_table()) {
      if (key == "fail_on") {
        if (!node.is_array()) refuse(node, R"(fail_on must be a list, as in ["code.local-memory"])");
        found.fail_on.emplace();
        for (const toml::node& item : *node.as_array()) found.fail_on->push_back(static_cause("each of fail_on", item));
      } else if (key == "threads") {
        found.block_sizes = block_sizes(node);
      } else if (key == "allow") {
        found.waivers = waivers(node);
      } else {
        refuse(node, fmt::format("{} is no setting of [static]. Choose among fail_on, threads and allow, or move it "
                                 "above that table",
                                 key.str()));
      }
    }
    return found;
  }

  const std::string& name_;
};

}  // namespace

BenchmarkSettings BenchmarkSettings::over(const BenchmarkSettings& fallback) const {
  const auto either = [&](auto field) { return this->*field ? this->*field : fallback.*field; };
  return {either(&BenchmarkSettings::threshold), either(&BenchmarkSettings::budget),
          either(&BenchmarkSettings::timeout),   either(&BenchmarkSettings::max_runs),
          either(&BenchmarkSettings::range),     either(&BenchmarkSettings::input),
          either(&BenchmarkSettings::prepare),   either(&BenchmarkSettings::stop_early),
          either(&BenchmarkSettings::measure)};
}

model::Measure measure_named(std::string_view name) {
  if (!is_one_of(name, {"step", "span"})) fail("--measure {} is no measure. Choose step or span", name);
  return name == "step" ? model::Measure::step : model::Measure::span;
}

GateConfig parse_config(std::string_view text, const std::string& name) {
  // The parser recurses once for each part of a dotted key.
  constexpr size_t kMostBytes = 1 << 20;
  constexpr ptrdiff_t kMostDots = 1000;
  if (text.size() > kMostBytes)
    fail("{} is larger than {}. Check that it is the file meant", name, byte_size(kMostBytes));
  for (size_t number = 1; const std::string_view line : split(text, '\n')) {
    if (std::ranges::count(line, '.') > kMostDots)
      fail("{}:{}: the line has over {} dots. Split it", name, number, kMostDots);
    ++number;
  }
  try {
    return ConfigReader(name).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    fail("{}:{}: this is not TOML. {}", name, error.source().begin.line, error.description());
  }
}

}  // namespace cuwhy::workflows
