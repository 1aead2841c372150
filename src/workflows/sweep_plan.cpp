#include "workflows/sweep_plan.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "workflows/sweep_curves.h"

namespace cuwhy::workflows {
namespace {

// An item that does not start with a number and two dots is no range: it may be a path.
void add_item(const std::string& option, const std::string& item, std::vector<std::string>& values) {
  const size_t dots = item.find("..");
  const auto from = dots != std::string::npos ? number_in(item.substr(0, dots)) : std::nullopt;
  if (!from) return values.push_back(item);
  const size_t colon = item.find(':', dots);
  const auto to = number_in(item.substr(dots + 2, colon - dots - 2));
  const auto step = colon != std::string::npos ? number_in(item.substr(colon + 1)) : 1;
  if (!to || !step || *step <= 0 || *to < *from)
    fail("--vary {}: {} is no range. Write FROM..TO:STEP, upwards and with a step above zero", option, item);
  const double last = std::floor((*to - *from) / *step + 1e-9);
  if (last >= kMostVariants) fail("--vary {} makes more than {} variants. Take larger steps", option, kMostVariants);
  for (int i = 0; i <= last; ++i) values.push_back(fmt::format("{:.15g}", *from + i * *step));
}

std::vector<std::string> values_of(const std::string& option, std::string_view list) {
  std::vector<std::string> values;
  std::string item;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || list[i] == ',') {
      add_item(option, item, values);
      item.clear();
    } else {
      item += list[list.substr(i).starts_with("\\,") ? ++i : i];
    }
  }
  return values;
}

// Where `{name}` stands at `at`. `${name}` is the shell's.
bool placeholder_at(const std::string& command, size_t at, const std::string& name) {
  return command.compare(at, name.size() + 2, "{" + name + "}") == 0 && (at == 0 || command[at - 1] != '$');
}

bool uses_name(const std::string& command, const std::string& name) {
  for (size_t at = 0; at < command.size(); ++at) {
    if (placeholder_at(command, at, name)) return true;
  }
  return false;
}

// In one pass, so that a value is never taken for a placeholder.
std::string filled_in(const std::string& command, const std::vector<std::string>& names,
                      const std::vector<std::string>& values) {
  std::string text;
  for (size_t at = 0; at < command.size(); ++at) {
    const auto name = std::ranges::find_if(names, [&](const auto& each) { return placeholder_at(command, at, each); });
    if (name == names.end()) {
      text += command[at];
    } else {
      text += values[name - names.begin()];
      at += name->size() + 1;
    }
  }
  return text;
}

}  // namespace

SweepPlan plan_sweep(const std::vector<std::string>& varied, const std::string& build, const std::string& run) {
  if (trim(run).empty()) fail("--run is empty. Give the command to measure");
  SweepPlan plan{.variants = {{}}};
  for (const std::string& option : varied) {
    const size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    if (equals == std::string::npos || name.empty() || !std::ranges::all_of(name, plain))
      fail("--vary {} is not NAME=A,B,... with a name of letters, digits, _ and -", option);
    if (std::ranges::count(plan.names, name) > 0) fail("--vary names {} twice. Give all its values at once", name);
    if (!uses_name(build, name) && !uses_name(run, name))
      fail("--vary {0} has no effect: neither --build nor --run holds {{{0}}}. Write it where the value belongs", name);
    const std::vector<std::string> values = values_of(option, std::string_view(option).substr(equals + 1));
    if (values.size() * plan.variants.size() > kMostVariants)
      fail("--vary {} makes more than {} variants. Give fewer values", option, kMostVariants);
    plan.names.push_back(name);
    std::vector<SweepPlan::Variant> crossed;
    for (const SweepPlan::Variant& variant : plan.variants) {
      for (const std::string& value : values) crossed.emplace_back(variant).values.push_back(value);
    }
    plan.variants = std::move(crossed);
  }
  if (plan.variants.size() < 2) fail("--vary makes one variant, so there is nothing to rank. Give two values or more");
  for (SweepPlan::Variant& variant : plan.variants) {
    variant.build = filled_in(build, plan.names, variant.values);
    variant.run = filled_in(run, plan.names, variant.values);
  }
  return plan;
}

}  // namespace cuwhy::workflows
